//! Looking at the remotes before a call that may push, and keeping the commits that it could drop.

use std::path::{Path, PathBuf};
use std::time::Instant;

use backstep_git::remote::{Configured, Listing, Remotes, Workshop, address, branch_of, matches};
use backstep_intent::secrets::redact;
use backstep_intent::shell::{Destination, Push};
use backstep_model::push::GitRemote;
use backstep_model::{Action, Gap, Hash, Millis, Weight};
use serde::{Deserialize, Serialize};

use super::remote_name;
use crate::{Engine, Result};

pub const UNKNOWN_PLACE: &str = "could not tell where the command pushes, so a push may have gone unseen";

/// One remote before a call, and what the call says that it will do there.
#[derive(Clone, Serialize, Deserialize)]
pub struct Look {
    pub remote: GitRemote,
    pub refs: Listing,
    /// More than branches and tags were listed.
    pub lists_all: bool,
    /// Every push to it is a `git push` that was read in full, and that names a remote.
    pub is_read: bool,
    /// The call does not say where it pushes, and this is one of the likely places.
    pub is_guess: bool,
    pub writes: Vec<String>,
    pub deletes: Vec<String>,
    /// A pack of the commits at risk that the repository lacked.
    pub kept: Option<Hash>,
}

/// All that a call may do to one remote.
struct Aim {
    target: Configured,
    push: Push,
    is_guess: bool,
}

impl Engine {
    /// Costs nothing for a call with no `pushes`.
    pub(crate) fn survey_remotes(&self, action: &mut Action, pushes: &[Push], start: Instant) -> Result<()> {
        if pushes.is_empty() {
            return Ok(());
        }
        let (began, mut gaps, mut aims) = (Instant::now(), Vec::new(), Vec::<Aim>::new());
        for push in pushes {
            // A hook runs before the person has allowed the call. A command of their own needs no leave.
            match self.aims_of(push, &action.project, action.watch.pid.is_some(), start) {
                Ok(found) => found.into_iter().for_each(|aim| join(&mut aims, aim)),
                Err(why) => gaps.push(Gap::new(redact(&why)).weighing(weight_if_unseen(push))),
            }
        }
        let mut looks = Vec::new();
        for aim in aims {
            let name = remote_name(&aim.target.remote);
            match self.look_at(&aim, start) {
                Ok((look, trouble)) => {
                    looks.push(look);
                    gaps.extend(trouble.map(|why| {
                        Gap::new(redact(&format!("the commits on {name} could not be fetched first: {why}")))
                            .weighing(Weight::Unsaved)
                    }));
                }
                Err(why) => {
                    let weight = if aim.target.remote.name.is_none() {
                        Weight::Blind
                    } else {
                        weight_if_unseen(&aim.push)
                    };
                    let reason = format!(
                        "{name} could not be looked at first, so a push to it may not be undoable: {why}"
                    );
                    gaps.push(Gap::new(redact(&reason)).weighing(weight));
                }
            }
        }
        let survey = (!looks.is_empty()).then(|| self.keep(&looks)).transpose()?;
        *action = self.amend(action, |action| {
            action.watch.pushes.survey = survey;
            action.watch.until =
                action.watch.until.map(|until| until.saturating_add(began.elapsed().as_millis() as Millis));
            gaps.into_iter().for_each(|gap| action.add_gap(gap));
            Ok(())
        })?;
        Ok(())
    }

    /// The remotes that `push` may reach, or why they cannot be looked at.
    fn aims_of(
        &self,
        push: &Push,
        project: &Path,
        may_go_anywhere: bool,
        start: Instant,
    ) -> Result<Vec<Aim>, String> {
        let unknown = || UNKNOWN_PLACE.to_owned();
        let (top, dir) = repository_at(push.folder.as_deref().unwrap_or(project));
        let workshop =
            self.git.workshop(&dir, None, self.patience(Some(start))).map_err(|cause| cause.to_string())?;
        let remotes = workshop.remotes().map_err(|cause| cause.to_string())?;
        if push.if_alias.as_ref().is_some_and(|alias| !remotes.alias_pushes(alias)) {
            return Ok(Vec::new());
        }
        let those = |test: &dyn Fn(&Configured) -> bool| {
            Vec::from_iter(remotes.all.iter().filter(|one| test(one)).cloned())
        };
        let word = match &push.to {
            Destination::Unknown if remotes.all.is_empty() => return Err(unknown()),
            Destination::Usual => Some(usual(&workshop, &remotes)),
            Destination::Named(word) => Some(word.clone()),
            Destination::Like(_) | Destination::Any | Destination::Unknown => None,
        };
        let mut targets = match (&word, &push.to) {
            (Some(word), _) => those(&|one| one.remote.name.as_ref() == Some(word)),
            (_, Destination::Like(part)) => {
                let like = those(&|one| {
                    address::place(&one.url).to_lowercase().ends_with(&address::place(part).to_lowercase())
                });
                Some(like).filter(|like| !like.is_empty()).ok_or_else(unknown)?
            }
            _ => remotes.all.clone(),
        };
        if let Some(word) = word.filter(|_| targets.is_empty()) {
            let url = address::absolute(&word, &top);
            // A remote that the command has yet to add, or a repository that it has yet to make.
            if address::folder(&url).is_some_and(|path| {
                path.is_absolute() && !path.exists() && !path.with_added_extension("git").exists()
            }) {
                return Err(unknown());
            }
            let is_familiar = remotes.all.iter().any(|one| address::host(&one.url) == address::host(&url));
            if !(may_go_anywhere || is_familiar || address::is_on_this_machine(&url)) {
                return Err(format!(
                    "it pushes to {}, which was not looked at first since no remote of the repository is there",
                    address::host(&url)
                ));
            }
            let same = those(&|one| address::place(&one.url) == address::place(&url)).pop();
            let name = same.and_then(|same| same.remote.name);
            targets.push(Configured {
                remote: GitRemote {
                    dir: dir.as_path().into(),
                    name,
                    url: address::without_credentials(&url),
                },
                url,
            });
        }
        let aim = |target: Configured| {
            let mut push = push.clone();
            push.is_read &= target.remote.name.is_some();
            if target.remote.name.as_ref().is_some_and(|name| remotes.always_forces(name)) {
                (push.at_risk, push.is_read) = (vec!["*".into()], false);
            }
            let is_guess = push.folder.is_none() || push.to == Destination::Unknown;
            Aim { target, push, is_guess }
        };
        Ok(targets.into_iter().map(aim).collect())
    }

    /// Gives too what stopped the commits at risk from being kept.
    fn look_at(
        &self,
        Aim { target, push, is_guess }: &Aim,
        start: Instant,
    ) -> Result<(Look, Option<String>)> {
        let workshop = self.git.workshop(&target.remote.dir, None, self.patience(Some(start)))?;
        let is_other = |name: &String| {
            name.starts_with("refs/") && branch_of(name).is_none() && !name.starts_with("refs/tags/")
        };
        let lists_all = push.writes.iter().any(is_other);
        let refs = workshop.list(&target.url, lists_all)?;
        let keep = || -> backstep_git::Result<_> {
            let fetched =
                workshop.fetch(&target.url, refs.iter().filter(|(name, _)| matches(&push.at_risk, name)))?;
            (!fetched.is_empty())
                .then(|| workshop.keep(&self.store.content, &fetched, workshop.local_refs()?.values()))
                .transpose()
        };
        let (kept, trouble) =
            keep().map_or_else(|cause| (None, Some(cause.to_string())), |kept| (kept, None));
        let Push { is_read, writes, deletes, .. } = push.clone();
        Ok((
            Look {
                remote: target.remote.clone(),
                refs,
                lists_all,
                is_read,
                is_guess: *is_guess,
                writes,
                deletes,
                kept,
            },
            trouble,
        ))
    }
}

/// An ordinary push leaves a trace, from which it can be undone all the same.
fn weight_if_unseen(push: &Push) -> Weight {
    let to_url = matches!(&push.to, Destination::Named(word) if word.contains([':', '/']));
    let loses = push.is_read
        && (!push.at_risk.is_empty() || push.writes.iter().any(|name| name.starts_with("refs/tags/")));
    if loses || to_url || push.to == Destination::Unknown { Weight::Blind } else { Weight::Unsaved }
}

fn usual(workshop: &Workshop, remotes: &Remotes) -> String {
    remotes.usual(workshop.head().as_deref().and_then(branch_of).unwrap_or_default()).to_owned()
}

/// The top of the work tree that holds `folder`, and its git folder. Neither need exist yet.
fn repository_at(folder: &Path) -> (PathBuf, PathBuf) {
    let folder = crate::paths::resolve_fully(folder);
    let at = |top: &Path| match backstep_git::git_dirs(top) {
        Some(dirs) => Some((top.to_owned(), dirs.common)),
        None => (top.join("HEAD").is_file() && top.join("objects").is_dir())
            .then(|| (top.to_owned(), top.to_owned())),
    };
    folder.ancestors().find_map(at).unwrap_or_else(|| (folder.clone(), folder.join(".git")))
}

fn join(aims: &mut Vec<Aim>, new: Aim) {
    let place = address::place(&new.target.url);
    let Some(Aim { push, is_guess, .. }) =
        aims.iter_mut().find(|aim| address::place(&aim.target.url) == place)
    else {
        return aims.push(new);
    };
    *is_guess |= new.is_guess;
    push.is_read &= new.push.is_read;
    push.writes.extend(new.push.writes);
    push.deletes.extend(new.push.deletes);
    push.at_risk.extend(new.push.at_risk);
}
