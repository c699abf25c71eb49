//! Calls that ran unrecorded. Without a record, the next undo would take back an older run in their place.
//!
//! While the journal cannot be written, as on a full disk, an empty file marks the call, since it needs no space. Its
//! name says whose call it was. A call that left no mark at all is noticed when its end is reported.

use std::path::{Path, PathBuf};

use backstep_model::{Action, ActionKind, Hash, RunKind, Status};
use backstep_store::ActionFilter;

use super::{Call, Ending, Origin, Outcome, unprotected};
use crate::{Engine, Environment, Result};

const PREFIX: &str = "missed-";
const UNKNOWN_TOOL: &str = "unknown";
const NEVER_BEGUN: &str = "its beginning is not on record: the hook was stopped, or the store was deleted";

/// Leaves the mark. If even that fails, the hook's warning is all there is.
pub fn mark_missed(env: &Environment, origin: &Origin) {
    let project = digest(&crate::project_of(env, origin.root.as_ref().unwrap_or(&origin.cwd)));
    let name = format!("{PREFIX}{project} {} {}", origin.agent, origin.session.replace('/', "_"));
    let _ = backstep_store::private::file().create_new(true).open(env.store.join(name));
}

fn digest(project: &Path) -> String {
    Hash::of(project.as_os_str().as_encoded_bytes()).to_string()[..16].to_owned()
}

impl Engine {
    /// [`Engine::finish`] for an event that repeats its call. If that was never begun, it is recorded as unprotected.
    pub fn finish_call(&self, origin: &Origin, call: &Call, ending: Ending) -> Result<Outcome> {
        let journal = &self.store.journal;
        // A call that was refused is reported as failed too.
        let has_run = matches!(ending, Ending::Done | Ending::Background { .. });
        if !has_run || journal.action_by_key(&origin.session, &call.key)?.is_some() {
            return self.finish(origin, &call.key, ending);
        }
        let run = journal.current_run(&origin.session)?;
        let project = self.project_within(&origin.cwd, self.session_project(origin, run.as_ref()).as_deref());
        let footprint = self.footprint(call, &origin.cwd, &project, std::time::Instant::now());
        if footprint.proposal.is_read || self.settings.paused {
            return Ok(Outcome::default());
        }
        let added = journal.write(|| -> Result<_> {
            // It may have left a mark, or be open under another key: some clients change a call's input on the way.
            let may_be_it = |last: &Action| last.tool == UNKNOWN_TOOL || last.status == Status::Running;
            let filter = ActionFilter { projects: None, session: Some(origin.session.clone()) };
            if journal.actions(&filter).next().transpose()?.as_ref().is_some_and(may_be_it) {
                return Ok(None);
            }
            let run = run.map_or_else(|| self.add_run(origin, RunKind::Agent, ""), Ok)?;
            let mut action = Action {
                key: Some(call.key.clone()),
                project: project.into(),
                status: Status::Done,
                ..self.new_action(&run, ActionKind::Tool, &origin.via, &call.tool, &footprint.summary)?
            };
            unprotected(&mut action, NEVER_BEGUN);
            journal.add_action(&mut action, &[run.project])?;
            Ok(Some(action))
        })?;
        let warning = added.map(|action| self.first_warning(&action)).transpose()?.flatten();
        Ok(Outcome { notices: warning.into_iter().collect(), ..Outcome::default() })
    }

    /// Turns each mark into an unprotected action, in a run of its own.
    pub(crate) fn record_missed(&self) -> Result<()> {
        for entry in self.env.store.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            let Some(name) = name.to_str().and_then(|name| name.strip_prefix(PREFIX)) else { continue };
            let [project, agent, session] = name.splitn(3, ' ').collect::<Vec<_>>()[..] else { continue };
            let journal = &self.store.journal;
            let known = journal.projects()?.into_iter().find(|known| digest(known) == project);
            // A project with no history has no older run to be mistaken for this one.
            if let Some(project) = known.or(journal.current_run(session)?.map(|run| run.project)) {
                journal.write(|| self.add_missed(project.0, agent, session))?;
            }
            let _ = std::fs::remove_file(entry.path());
        }
        Ok(())
    }

    fn add_missed(&self, project: PathBuf, agent: &str, session: &str) -> Result<()> {
        let (agent, session) = (agent.to_owned(), session.to_owned());
        let origin = Origin { agent, via: "hook".into(), session, cwd: project.clone(), root: Some(project) };
        let run = self.add_run(&origin, RunKind::Agent, "")?;
        let mut action =
            self.new_action(&run, ActionKind::Tool, &origin.via, UNKNOWN_TOOL, "work that was not recorded")?;
        action.status = Status::Done;
        unprotected(&mut action, "the journal could not be written when it ran");
        Ok(self.store.journal.add_action(&mut action, &[])?)
    }
}
