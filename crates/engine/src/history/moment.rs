//! The state of things at a snapshot, or before an action or run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use backstep_files::{Priority, Scope};
use backstep_git::Staged;
use backstep_model::{Action, File, Id, Link, Meta, Node, RawPath, Stamp, Timestamp};
use backstep_store::tree::{self, Finder};

use crate::paths::{self, PathSet};
use crate::{Engine, Error, Progress, Result};

pub(crate) struct Moment {
    pub id: String,
    pub project: PathBuf,
    pub tree: Node,
    /// What was scanned then. The tree holds more, but only as last seen.
    pub covered: Vec<PathBuf>,
    pub unseen: Vec<PathBuf>,
    pub included: Vec<RawPath>,
}

/// What was scanned for an action.
pub(crate) fn covered(action: &Action) -> impl Iterator<Item = PathBuf> {
    let claims = action.watch.claims.iter().filter(|claim| !claim.shallow).map(|claim| &claim.path);
    action.watch.roots.iter().chain(claims).map(|path| path.to_path_buf())
}

impl Engine {
    pub(crate) fn moment(&self, id: &str) -> Result<Moment> {
        let (content, key) = (&self.store.content, Id(id.to_owned()));
        let mut actions = match self.store.journal.run(&key)? {
            Some(_) => self.store.journal.actions_of_run(&key)?,
            None => vec![self.action(&key)?],
        };
        actions.retain(|action| action.before.is_some());
        let Some(newest) = actions.last() else {
            return Err(Error::Refused(format!("nothing was saved at {id}; `backstep show {id}` says why")));
        };
        // Each path is as it was before the first action that looked at it.
        let mut moment = Moment {
            id: id.to_owned(),
            project: actions[0].project.to_path_buf(),
            tree: tree::root(newest.before),
            included: actions.iter().flat_map(|action| action.watch.included.clone()).collect(),
            covered: paths::outermost(actions.iter().flat_map(covered)),
            unseen: actions
                .iter()
                .flat_map(|action| &action.watch.unseen)
                .map(|path| path.to_path_buf())
                .collect(),
        };
        let mut finder = Finder::new(content);
        for action in actions.iter().rev().skip(1) {
            let mut edits = Vec::new();
            for path in paths::outermost(covered(action)) {
                edits.extend(finder.edits_for(&tree::root(action.before), &path)?);
            }
            moment.tree = tree::graft(content, &moment.tree, edits)?;
        }
        Ok(moment)
    }

    /// The same paths as in `like`, as they are now.
    pub(super) fn present(
        &self,
        like: &Moment,
        paths: &[PathBuf],
        progress: &dyn Progress,
    ) -> Result<Moment> {
        let watch = backstep_model::Watch {
            roots: paths.iter().cloned().map(Into::into).collect(),
            ..Default::default()
        };
        let occasion = crate::capture::Occasion::Other;
        let mut scopes = self.scopes(&watch, &[]);
        let wanted: PathSet = paths.iter().collect();
        scopes.extend(like.included.iter().filter(|path| wanted.overlaps(path)).map(|path| Scope {
            path: path.to_path_buf(),
            priority: Priority::Doomed,
            thorough: true,
            shallow: false,
        }));
        let look = crate::capture::Look { scopes, start: None, occasion, progress };
        self.observe(look, |seen| {
            let unseen =
                seen.skipped.iter().filter(|skip| skip.unseen).map(|skip| skip.path.clone()).collect();
            let (id, project) = ("the present".into(), like.project.clone());
            let (covered, included) = (paths.to_vec(), Vec::new());
            Ok(Moment { id, project, tree: tree::root(seen.tree), covered, unseen, included })
        })
    }

    /// What was at each of `named`, or at everything scanned if none is.
    pub(crate) fn versions(&self, moment: &Moment, named: &[PathBuf]) -> Result<Vec<(PathBuf, Node)>> {
        let covered: PathSet = moment.covered.iter().collect();
        let mut paths = if named.is_empty() { moment.covered.clone() } else { Vec::new() };
        // Going back in a project must not take a person's documents along, unless they are named.
        let protected: Vec<_> = self.protected_folders().collect();
        paths.retain(|path| moment.project.starts_with(path) || !protected.contains(path));
        for path in named {
            if covered.covers(path) {
                paths.push(path.clone());
            } else if covered.overlaps(path) {
                paths.extend(covered.beneath(path).map(|(path, ())| path.clone()));
            } else {
                let path = path.display();
                return Err(Error::Refused(format!(
                    "{path} was not saved at {}; `backstep log --path {path}` lists where it was",
                    moment.id
                )));
            }
        }
        let mut finder = Finder::new(&self.store.content);
        paths::outermost(paths)
            .into_iter()
            .map(|path| Ok((finder.find(&moment.tree, &path)?, path)).map(|(node, path)| (path, node)))
            .collect()
    }

    /// The staged versions at or beneath `named`; if none is, those that are no longer staged as they were.
    pub(crate) fn staged_versions(&self, moment: &Moment, named: &[PathBuf]) -> Result<Vec<(PathBuf, Node)>> {
        let mut index = self.index(moment)?;
        if named.is_empty() {
            let now =
                self.index(&self.present(moment, &[self.git_dirs(moment)?.common], &crate::Silent)?)?;
            index.retain(|path, entry| now.get(path) != Some(entry));
        } else if let Some(path) =
            named.iter().find(|path| !index.keys().any(|staged| staged.starts_with(path)))
        {
            return Err(Error::Refused(format!(
                "{} was not in git's index at {}",
                path.display(),
                moment.id
            )));
        }
        let named: PathSet = named.iter().collect();
        index.retain(|path, _| named.is_empty() || named.covers(path));
        index.into_iter().map(|(path, entry)| Ok((path, self.staged_node(moment, &entry)?))).collect()
    }

    pub(super) fn git_dirs(&self, moment: &Moment) -> Result<backstep_git::GitDirs> {
        let found = backstep_git::git_dirs(&moment.project);
        found.ok_or_else(|| {
            Error::Refused(format!(
                "{} is not a git repository, so nothing is staged",
                moment.project.display()
            ))
        })
    }

    pub(super) fn index(&self, moment: &Moment) -> Result<BTreeMap<PathBuf, Staged>> {
        let dirs = self.git_dirs(moment)?;
        let saved = self.saved_git_dir(moment, &dirs)?;
        let entries = self.git.staged(&self.store.content, &dirs.own, &saved, &dirs.common)?.into_iter();
        // Submodules and the folders of a sparse index have no bytes of their own.
        let files = entries.filter(|entry| matches!(entry.mode & 0o170_000, 0o100_000 | 0o120_000));
        Ok(files.map(|entry| (moment.project.join(&entry.path), entry)).collect())
    }

    pub(super) fn staged_node(&self, moment: &Moment, entry: &Staged) -> Result<Node> {
        let (content, dirs) = (&self.store.content, self.git_dirs(moment)?);
        let saved = self.saved_git_dir(moment, &dirs)?;
        let bytes = self.git.blob(content, &saved, &dirs.common, &entry.object)?;
        let (uid, gid) = saved.meta().map_or((0, 0), |meta| (meta.uid, meta.gid));
        let mtime = Timestamp(crate::now() / 1000, 0);
        let meta = Meta { mode: entry.mode & 0o777, uid, gid, mtime, xattrs: Vec::new() };
        Ok(if entry.mode & 0o170_000 == 0o120_000 {
            Node::Link(Link { meta: Meta { mode: 0o777, ..meta }, target: bytes.into() })
        } else {
            let stamp = Stamp { racy: true, ..Stamp::default() };
            Node::File(File { meta, size: bytes.len() as u64, content: Ok(content.put(&bytes)?), stamp })
        })
    }

    fn saved_git_dir(&self, moment: &Moment, dirs: &backstep_git::GitDirs) -> Result<Node> {
        let found = self.versions(moment, std::slice::from_ref(&dirs.common))?.pop();
        Ok(found.map_or(Node::Unknown, |(_, node)| node))
    }
}
