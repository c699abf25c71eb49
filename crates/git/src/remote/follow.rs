//! Bringing the repository in step with a remote that Backstep has changed. No working file is ever written.

use std::collections::BTreeSet;
use std::path::PathBuf;

use backstep_model::git::{GitStep, RefTarget};
use backstep_model::name_of;
use backstep_model::push::StandIn;
use bstr::ByteSlice;

use super::{Workshop, branch_of, count};
use crate::{Error, Result, git_dirs};

/// How a remote's branch has moved.
pub struct Followed<'a> {
    pub name: &'a str,
    pub tracking: Option<&'a str>,
    pub from: &'a str,
    pub to: &'a str,
    /// Where it was before the pushes, if these were reverted.
    pub reverted_to: Option<&'a str>,
    pub stand_ins: &'a [StandIn],
}

impl Workshop<'_> {
    /// Does to a remote-tracking ref what a fetch would.
    pub fn track(&self, tracking: &str, tip: Option<&str>) -> Result<()> {
        if !self.is_real {
            return Ok(());
        }
        tip.map_or(Ok(()), |tip| self.hand_over(tip))?;
        let now = self.text(&["rev-parse", "--quiet", "--verify", tracking], "").ok();
        self.swap(tracking, now.as_deref(), tip)
    }

    /// Makes a local branch. One that has the name already may have been built on, and is left.
    pub fn add_branch(&self, branch: &str, tip: &str) -> Result<()> {
        if !self.is_real {
            return Err(Error::Remote("the repository is gone".into()));
        }
        let name = format!("refs/heads/{branch}");
        if self.holds(&["rev-parse", "--quiet", "--verify", &name], "")? {
            return Ok(());
        }
        self.hand_over(tip)?;
        self.swap(&name, None, Some(tip))
    }

    /// The local branch that goes with the remote's branch `name`, and its commit.
    fn branch_for(&self, name: &str, tracking: Option<&str>) -> Result<Option<(String, String)>> {
        let listed =
            self.text(&["for-each-ref", "--format=%(refname) %(objectname) %(upstream)", "refs/heads"], "")?;
        let head = self.head(&self.dir);
        let candidates = listed.lines().filter_map(|line| {
            let mut fields = line.split(' ');
            let (branch, commit) = (fields.next()?, fields.next()?);
            let follows = tracking.is_some() && fields.next() == tracking;
            // Any branch that was started from `origin/main` follows it, and is not for that reason its twin.
            let rank = (branch == name, follows && head.as_deref() == Some(branch));
            (rank != (false, false)).then_some((rank, branch, commit))
        });
        Ok(candidates.max().map(|(_, branch, commit)| (branch.to_owned(), commit.to_owned())))
    }

    /// Puts the local branch on top of the remote's where that changes none of its files. `note` is told first.
    pub fn follow(
        &self,
        moved: &Followed,
        note: &mut dyn FnMut(StandIn) -> Result<()>,
    ) -> Result<Option<String>> {
        let Some((branch, local)) = self.branch_for(moved.name, moved.tracking)? else { return Ok(None) };
        let (tip, short) = (moved.to, branch_of(&branch).unwrap_or(&branch));
        if self.is_ancestor(tip, &local)? {
            return Ok(None);
        }
        let mut on_remote = None;
        for commit in StandIn::chain(moved.stand_ins, branch.as_bytes(), &local) {
            if self.is_ancestor(commit, tip)? {
                on_remote = Some(commit);
                break;
            }
        }
        let (files, theirs) = (self.tree_of(&local)?, self.tree_of(tip)?);
        let (mut remark, mut to) = (None, None);
        match (on_remote, moved.reverted_to) {
            (Some(_), _) if files == theirs => to = Some(tip.to_owned()),
            // The local part took the files back, and had to leave the branch. Unstaged, they would stop a pull.
            (Some(_), _) if self.stage_if_there(&branch, moved.from, tip)? => {
                if local == moved.from {
                    return self.swap(&branch, Some(&local), Some(tip)).map(|()| None);
                }
            }
            // Commits that were here before, and only went out with the push. A pull would take them away.
            (Some(commit), Some(base))
                if !self.is_ancestor(commit, base)? && self.tree_of(base)? != files =>
            {
                if commit == moved.from || self.tree_of(base)? == theirs {
                    let subjects =
                        self.text(&["log", "--format=  %H %s", &format!("{base}..{commit}"), "--"], "")?;
                    let message =
                        format!("Reapply work that a push took along\n\nThis reapplies:\n\n{subjects}\n");
                    to = Some(self.commit(&files, &[tip], &message)?);
                    remark = Some(format!(
                        "What your {short} held before the push is still there, as one commit that is not pushed."
                    ));
                } else {
                    remark = Some(format!(
                        "Your {short} holds commits that the revert takes back. After `git pull`, `git cherry-pick {base:.7}..{commit:.7}` brings them back."
                    ));
                }
            }
            (Some(_), _) => {}
            (None, _) => {
                let base = self.text(&["merge-base", &local, tip], "").ok();
                let join =
                    |tree: &str| self.commit(tree, &[&local, tip], &format!("Merge the remote's {short}\n"));
                if moved.reverted_to.is_some()
                    && base.as_ref().is_some_and(|base| self.tree_of(base).is_ok_and(|tree| tree == theirs))
                {
                    to = Some(join(&files)?);
                } else if base.as_deref() == Some(moved.from)
                    && let Ok(tree) = self.merge(moved.from, &files, tip)?
                {
                    // As above, with commits of the user's on top.
                    let merge = join(&tree)?;
                    if self.stage_if_there(&branch, &local, &merge)? {
                        return self.swap(&branch, Some(&local), Some(&merge)).map(|()| None);
                    }
                }
            }
        }
        let Some(to) = to else {
            return Ok(remark.or(self.difference(moved.name, moved.tracking, tip)?));
        };
        self.hand_over(&to)?;
        note(StandIn { name: branch.clone(), from: local.clone(), to: to.clone() })?;
        self.swap(&branch, Some(&local), Some(&to)).map(|()| remark)
    }

    /// Stages every change from the commit `local` to `tip`, if `branch` is checked out and its files have them all.
    fn stage_if_there(&self, branch: &str, local: &str, tip: &str) -> Result<bool> {
        let top = PathBuf::from(self.text(&["for-each-ref", "--format=%(worktreepath)", branch], "")?);
        let Some(dirs) = top.is_absolute().then(|| git_dirs(&top)).flatten() else { return Ok(false) };
        let git = |args: &[&str]| self.command_in(&dirs.own, &top, args);
        let paths = |args: &[&str]| -> Result<BTreeSet<Vec<u8>>> {
            let output =
                self.bytes(git(args).env("GIT_INDEX_FILE", self.scratch.path().join("index")), b"")?;
            Ok(output.split_str("\0").filter(|path| !path.is_empty()).map(<[u8]>::to_vec).collect())
        };
        let changed = |filter| paths(&["diff-tree", "-r", "-z", "--name-only", filter, local, tip]);
        paths(&["read-tree", tip])?;
        paths(&["update-index", "-q", "--refresh"])?;
        let is_gone = |path: &Vec<u8>| top.join(name_of(path)).symlink_metadata().is_err();
        let has_all = changed("--diff-filter=D")?.iter().all(is_gone)
            && changed("--diff-filter=d")?.is_disjoint(&paths(&["diff-files", "-z", "--name-only"])?);
        if !has_all {
            return Ok(false);
        }
        self.hand_over(tip)?;
        // It changes nothing if the user has staged something else for one of the paths.
        let mut stage = git(&["read-tree", "-m", "-i", local, tip]);
        Ok(self.attempt(stage.env_remove("GIT_OBJECT_DIRECTORY"), self.file_of(b"")?)?.code == Some(0))
    }

    /// How the local branch stands to `tip`, the commit of the remote's branch `name`.
    pub fn difference(&self, name: &str, tracking: Option<&str>, tip: &str) -> Result<Option<String>> {
        let Some((branch, local)) = self.branch_for(name, tracking)? else { return Ok(None) };
        let short = branch_of(&branch).unwrap_or(&branch);
        let commits = |number| count(number, "commit", "commits");
        Ok(match (self.commits_beyond(tip, &local)?, self.commits_beyond(&local, tip)?) {
            (0, 0) => None,
            (0, behind) => Some(format!(
                "Your {short} is {} behind it, which `git pull` would bring in.",
                commits(behind)
            )),
            (ahead, 0) => Some(format!("Your {short} is {} ahead of it.", commits(ahead))),
            (ahead, behind) => Some(format!(
                "Your {short} has {} that it lacks, and lacks {behind} of its own; `git pull --rebase` would join them.",
                commits(ahead)
            )),
        })
    }

    fn swap(&self, name: &str, from: Option<&str>, to: Option<&str>) -> Result<()> {
        let target = |object: Option<&str>| object.map(|object| RefTarget::Object(object.to_owned()));
        self.git.apply(&GitStep::Ref {
            dir: self.dir.as_path().into(),
            name: name.into(),
            from: target(from),
            to: target(to),
        })
    }
}
