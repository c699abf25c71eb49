//! Choosing the actions that a request means.

use std::path::PathBuf;

use backstep_model::remote::{Errand, ErrandState};
use backstep_model::{Action, ActionKind, Effect, Hash, Id, What};
use backstep_store::ActionFilter;

use super::{Request, Target};
use crate::capture::{Occasion, is_typed};
use crate::paths::{self, PathSet};
use crate::project::Here;
use crate::pushes::Moment;
use crate::{Engine, Error, Result};

pub struct Selection {
    pub here: Here,
    /// Newest first.
    pub chosen: Vec<Chosen>,
    /// Absolute. Empty for everything.
    pub only: Vec<PathBuf>,
}

pub struct Chosen {
    pub action: Action,
    pub effects: Vec<Effect>,
    pub taken_along: bool,
    /// The `seq` of each database effect that concerns a table named with `--only`.
    pub has_named_table: Vec<i64>,
}

pub(crate) fn stands(action: &Action) -> bool {
    action.kind == ActionKind::Tool && action.undone_by.is_none() && action.matters()
}

impl Engine {
    pub(crate) fn select(&self, request: &Request) -> Result<Selection> {
        let here = self.here(&request.cwd)?;
        let filter = match &request.in_session {
            Some(session) => ActionFilter { projects: None, session: Some(session.clone()) },
            None => here.filter(),
        };
        // A call that failed or was stopped reports no end, so its effects may not be recorded yet.
        let mut projects = here.projects.clone();
        let open = self.store.journal.open_actions()?.into_iter();
        let is_meant = |action: &Action| match &request.target {
            Target::Id(id) | Target::Run(id) => action.id.0 == *id || action.run.0 == *id,
            Target::Runs(ids) => ids.contains(&action.run.0),
            Target::Session(id) => action.session.starts_with(id),
            _ => request.in_session.as_ref() == Some(&action.session),
        };
        projects.extend(open.filter(is_meant).map(|action| action.project));
        self.settle(&projects, Occasion::Other, |_| false)?;
        // A process of Backstep's reports its own end, so its call is still running.
        let mut unreported = self.calls_in(&projects, |_| false)?;
        for call in &unreported {
            self.record_pushes(&call.id, Moment::BeforeUndo)?;
        }
        unreported.retain(|action| action.watch.pid.is_none());
        self.unwatched(&unreported, || ());

        let actions = match &request.target {
            Target::Last(runs) | Target::Mine(runs) => self.last_runs(&filter, *runs, request)?,
            Target::Runs(ids) => {
                let all = ids.iter().map(|id| self.run_named(id)).collect::<Result<Vec<_>>>()?;
                all.into_iter().flatten().filter(|action| self.is_left(action, request)).collect()
            }
            Target::Id(id) => match self.store.journal.action(&Id(id.clone()))? {
                Some(action) => vec![action],
                None => self.run_named(id)?,
            },
            Target::Run(id) => self.run_named(id)?,
            Target::RedoOf(id) => match self.action(&Id(id.clone()))? {
                undo if undo.kind == ActionKind::Undo => vec![undo],
                _ => {
                    return Err(Error::Usage(format!(
                        "{id} is not an undo, so there is nothing in it to redo"
                    )));
                }
            },
            Target::Session(id) => {
                let filter = ActionFilter { projects: None, session: Some(self.session_named(id)?) };
                let all = self.store.journal.actions(&filter).collect::<Result<Vec<_>, _>>()?;
                all.into_iter().filter(|action| self.is_left(action, request)).collect()
            }
            Target::Redo | Target::Restore { .. } | Target::RemotePart { .. } => {
                self.newest_undo(&filter, request)?.into_iter().collect()
            }
        };
        if let Some(snapshot) = actions.iter().find(|action| action.kind == ActionKind::Snapshot) {
            return Err(Error::Usage(format!(
                "{0} is a snapshot; go back to it with `backstep restore {0}`",
                snapshot.id
            )));
        }
        let only: Vec<_> = request.only.iter().map(|path| paths::resolve(&request.cwd.join(path))).collect();
        let mut chosen = actions
            .into_iter()
            .map(|action| self.choose(action, false, request))
            .collect::<Result<Vec<_>>>()?;
        if !request.keep_later {
            self.take_along(&mut chosen, &only.iter().collect(), request)?;
        }
        chosen.sort_by_key(|chosen| -chosen.action.seq);
        Ok(Selection { here, chosen, only })
    }

    /// A session by its id, or by the start of it.
    pub(crate) fn session_named(&self, prefix: &str) -> Result<String> {
        match self.store.journal.sessions_starting(prefix)?.as_slice() {
            [id] if !prefix.is_empty() => Ok(id.clone()),
            [_, _, ..] => {
                Err(Error::Usage(format!("several sessions start with {prefix:?}; give more of the id")))
            }
            _ => Err(Error::Refused(format!(
                "there is no session {prefix:?}; `backstep sessions --all` lists them"
            ))),
        }
    }

    fn choose(&self, action: Action, taken_along: bool, request: &Request) -> Result<Chosen> {
        // A hook may have been killed between recording the call's end and looking for its pushes.
        if !action.status.is_open() {
            self.record_pushes(&action.id, Moment::BeforeUndo)?;
        }
        let action = self.action(&action.id)?;
        let (effects, tables) = (self.store.journal.effects(&action.id)?, request.tables());
        let mut has_named_table = Vec::new();
        for (seq, change) in self.database_changes(effects.iter().filter(|_| !tables.is_empty()))? {
            has_named_table.extend(self.concerns(&change, &tables)?.then_some(seq));
        }
        Ok(Chosen { effects, action, taken_along, has_named_table })
    }

    /// With the remote part asked for, an action whose push still stands is not yet undone.
    fn is_left(&self, action: &Action, request: &Request) -> bool {
        stands(action) || action.kind == ActionKind::Tool && self.has_remote_part(action, request)
    }

    fn has_remote_part(&self, action: &Action, request: &Request) -> bool {
        // An error counts, and comes up again in planning, so that no older run is taken in its place.
        request.remote
            && !self.pushes_wanted([action], request.include_uncertain).is_ok_and(|wanted| wanted.is_empty())
    }

    fn last_runs(&self, filter: &ActionFilter, wanted: usize, request: &Request) -> Result<Vec<Action>> {
        let (mut runs, mut actions) = (Vec::new(), Vec::new());
        let mut newest_first = self.store.journal.actions(filter);
        while runs.len() < wanted {
            let Some(action) = newest_first.next().transpose()? else { break };
            let is_meant = is_typed(&action) == matches!(request.target, Target::Mine(_));
            if is_meant && !runs.contains(&action.run) && self.is_left(&action, request) {
                let of_run = self.store.journal.actions_of_run(&action.run)?;
                actions.extend(of_run.into_iter().filter(|action| self.is_left(action, request)));
                runs.push(action.run);
            }
        }
        Ok(actions)
    }

    fn run_named(&self, id: &str) -> Result<Vec<Action>> {
        let id = Id(id.to_owned());
        let run = match self.store.journal.run(&id)? {
            Some(run) => run.id,
            None => self.action(&id)?.run,
        };
        let mut actions = self.store.journal.actions_of_run(&run)?;
        actions.retain(|action| action.matters() || action.kind == ActionKind::Snapshot);
        Ok(actions)
    }

    fn newest_undo(&self, filter: &ActionFilter, request: &Request) -> Result<Option<Action>> {
        for action in self.store.journal.actions(filter) {
            let action = action?;
            if action.kind == ActionKind::Undo && self.has_remote_part(&action, request) {
                return Ok(Some(action));
            }
            if action.kind != ActionKind::Undo || action.undone_by.is_some() {
                continue;
            }
            let waits = |errand: &Errand| errand.state == ErrandState::Waiting;
            if !action.tally.is_empty() || self.store.journal.errands_of(&action.id)?.iter().any(waits) {
                return Ok(Some(action));
            }
        }
        Ok(None)
    }

    /// Adds the later actions of the same session that built on a chosen one, and those that built on them.
    fn take_along(&self, chosen: &mut Vec<Chosen>, only: &PathSet, request: &Request) -> Result<()> {
        let is_base = |chosen: &&Chosen| stands(&chosen.action);
        let mut sessions: Vec<_> =
            chosen.iter().filter(is_base).map(|chosen| chosen.action.session.clone()).collect();
        sessions.sort();
        sessions.dedup();
        for session in sessions {
            let own = chosen.iter().filter(is_base).filter(|chosen| chosen.action.session == session);
            let asked: std::collections::BTreeSet<_> = own.map(|chosen| chosen.action.seq).collect();
            let filter = ActionFilter { projects: None, session: Some(session) };
            let is_recent = |action: &Result<Action, _>| {
                action.as_ref().map_or(true, |action| asked.first() <= Some(&action.seq))
            };
            let since =
                self.store.journal.actions(&filter).take_while(is_recent).collect::<Result<Vec<_>, _>>()?;
            let (mut built, mut built_in_databases) = (PathSet::default(), Vec::new());
            for action in since.into_iter().rev().filter(stands) {
                let later = self.choose(action, true, request)?;
                let mut keys = keys(&later.effects);
                keys.retain(|key| only.is_empty() || only.overlaps(key));
                let was_asked = asked.contains(&later.action.seq);
                let is_meant = |effect: &&Effect| {
                    effect.doubt.is_none() && (only.is_empty() || later.has_named_table.contains(&effect.seq))
                };
                let changes = self.database_changes(later.effects.iter().filter(is_meant))?;
                if was_asked
                    || keys.iter().any(|key| built.overlaps(key))
                    || self.any_builds_on(&changes, &built_in_databases)?
                {
                    built_in_databases.extend(changes.into_iter().map(|(_, change)| change));
                    keys.into_iter().for_each(|key| built.insert(key, ()));
                    chosen.extend((!was_asked).then_some(later));
                }
            }
        }
        Ok(())
    }
}

/// What a later action could build on. Caches and folder metadata would tie everything together.
fn keys(effects: &[Effect]) -> Vec<PathBuf> {
    let mut keys = Vec::new();
    for effect in effects.iter().filter(|effect| effect.doubt.is_none()) {
        match &effect.what {
            What::File(change) if change.rebuildable || change.is_folder_metadata() => {}
            What::File(change) => keys.push(change.path.to_path_buf()),
            What::Database(_) => {}
            What::Push(push) => keys.push(push.address.to_path_buf()),
            What::Remote(change) => {
                let path = |parts: &Vec<Hash>| PathBuf::from_iter(parts.iter().map(Hash::to_string));
                keys.extend(change.subjects.iter().map(|subject| change.address.join(path(subject))));
            }
            What::Git(change) => keys.extend(change.summary.iter().map(|item| change.dir.join(&item.key))),
        }
    }
    keys
}
