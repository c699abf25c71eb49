//! Captures that no agent asked for: a protected command or function, and a snapshot.

use std::path::{Path, PathBuf};

use backstep_model::{Action, ActionKind, Claim, RawPath, Run, RunKind, Status};

use super::footprint::command_line;
use super::{Call, Ending, Look, Occasion, Origin, Outcome, Work, gaps};
use crate::report::ActionReport;
use crate::{Engine, Error, Progress, Result, paths};

pub(super) const KEY: &str = "own";

/// A run of one action, between [`Engine::protect`] and [`Engine::release`].
pub struct Guard {
    origin: Origin,
    pub notices: Vec<String>,
}

impl Engine {
    /// Starts a run of its own for `work`, and saves what it may change. The engine is then not to be used until
    /// [`Self::release`].
    pub fn protect(&self, cwd: &Path, via: &str, work: Work, progress: &dyn Progress) -> Result<Guard> {
        let (tool, prompt) = match &work {
            Work::Program(argv) => ("exec", command_line(argv)),
            Work::Shell { command, .. } => ("exec", command.clone()),
            Work::Opaque { label, .. } => ("function", label.clone()),
            Work::Paths(_) | Work::Tool(_) => ("function", String::new()),
        };
        let session = format!("exec-{}", self.store.journal.fresh_id()?);
        let root = Some(self.here(cwd)?.project);
        let origin = Origin { agent: "exec".into(), via: via.into(), session, cwd: cwd.to_owned(), root };
        self.store.journal.write(|| self.add_run(&origin, RunKind::Exec, &prompt))?;
        let call = Call { key: KEY.into(), lane: None, tool: tool.into(), work, consent: None };
        let notices = self.begin(&origin, call, progress)?.notices;
        // The work may take hours.
        self.store.lease.suspend();
        Ok(Guard { origin, notices })
    }

    /// Records what the protected work changed.
    pub fn release(&self, guard: &Guard, ending: Ending) -> Result<(Option<ActionReport>, Outcome)> {
        self.store.lease.resume()?;
        let mut outcome = self.finish(&guard.origin, KEY, ending)?;
        // There is no model to tell.
        outcome.notices.append(&mut outcome.damage);
        Ok((self.action_of_call(&guard.origin, KEY)?, outcome))
    }

    /// `None` for a call that was not recorded, such as a read.
    pub fn action_of_call(&self, origin: &Origin, key: &str) -> Result<Option<ActionReport>> {
        let action = self.store.journal.action_by_key(&origin.session, key)?;
        action.map(|action| self.report_action(&action)).transpose()
    }

    /// Saves the project now, with no time limit, and all that is at the paths in `include`.
    pub fn snapshot(
        &self,
        cwd: &Path,
        via: &str,
        label: Option<&str>,
        include: &[PathBuf],
        progress: &dyn Progress,
    ) -> Result<ActionReport> {
        let project = self.here(cwd)?.project;
        if self.is_too_wide(&project) {
            return Err(Error::Refused(format!(
                "{} is too wide to save whole; run this inside a project",
                project.display()
            )));
        }
        let git_dirs = self.repository_of(&project).map(|found| found.git_dirs).unwrap_or_default();
        let roots = [project.clone()].into_iter().chain(git_dirs).map(Into::into).collect();
        let include = include.iter().map(|path| self.includable(cwd, path)).collect::<Result<Vec<_>>>()?;
        let included = Vec::from_iter(include.iter().cloned().map(RawPath::from));
        let claim =
            |path: &RawPath| Claim { path: path.clone(), writes: true, shallow: false, thorough: true };
        let claims = included.iter().map(claim).collect();
        let _including = self.included.during(&included);
        let watch = backstep_model::Watch { roots, claims, included, ..Default::default() };
        let scopes = self.scopes(&watch, &include);
        let look = Look { scopes, start: None, occasion: Occasion::Snapshot, progress };
        let action = self.observe(look, |seen| {
            let mut action =
                self.own_action(&project, ActionKind::Snapshot, via, label.unwrap_or("snapshot"))?;
            (action.status, action.before, action.watch) = (Status::Done, seen.tree, watch);
            gaps::note_before(&mut action, &seen.skipped);
            self.store.journal.add_action(&mut action, &[])?;
            Ok(action)
        })?;
        let _ = self.tend();
        self.report_action(&action)
    }

    fn includable(&self, cwd: &Path, given: &Path) -> Result<PathBuf> {
        let path = paths::resolve_fully(&cwd.join(paths::expand_home(given, &self.env.home)));
        let problem = if !path.exists() {
            "is not there"
        } else if self.is_too_wide(&path) {
            "is too wide to save whole; name the folders in it"
        } else if self.is_never_saved(&path) {
            "is never saved"
        } else {
            return Ok(path);
        };
        Err(Error::Usage(format!("{} {problem}", path.display())))
    }

    /// An action for one of Backstep's own commands, in a run of its own. Inside a journal transaction.
    pub(crate) fn own_action(
        &self,
        project: &Path,
        kind: ActionKind,
        via: &str,
        summary: &str,
    ) -> Result<Action> {
        let mut run = Run {
            seq: 0,
            id: self.store.journal.fresh_id()?,
            kind: RunKind::Own,
            session: "backstep".into(),
            agent: "backstep".into(),
            project: project.into(),
            prompt: String::new(),
            time: crate::now(),
        };
        self.store.journal.add_run(&mut run)?;
        self.new_action(&run, kind, via, &crate::report::word(kind), summary)
    }
}
