//! Calls that ran while the journal could not be written, as on a full disk.
//!
//! Without a record, the next undo would take back an older run in their place. An empty file needs no
//! space, so one marks the call until the journal works again. Its name says whose call it was.

use std::path::{Path, PathBuf};

use backstep_model::{ActionKind, Hash, RunKind, Status};

use super::{Origin, unprotected};
use crate::{Engine, Environment, Result, paths};

const PREFIX: &str = "missed-";

/// Leaves the mark. If even that fails, the hook's warning is all there is.
pub fn mark_missed(env: &Environment, origin: &Origin) {
    let folder = paths::resolve_fully(origin.root.as_ref().unwrap_or(&origin.cwd));
    let home = paths::resolve_fully(&env.home);
    let repository =
        backstep_git::locate(&folder).map(|found| found.root).filter(|root| !home.starts_with(root));
    let project = digest(&repository.unwrap_or(folder));
    let name = format!("{PREFIX}{project} {} {}", origin.agent, origin.session.replace('/', "_"));
    let _ = backstep_store::private::file().create_new(true).open(env.store.join(name));
}

fn digest(project: &Path) -> String {
    Hash::of(project.as_os_str().as_encoded_bytes()).to_string()[..16].to_owned()
}

impl Engine {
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
            self.new_action(&run, ActionKind::Tool, &origin.via, "unknown", "work that was not recorded")?;
        action.status = Status::Done;
        unprotected(&mut action, "the journal could not be written when it ran");
        Ok(self.store.journal.add_action(&mut action, &[])?)
    }
}
