//! A person's own commands, as the hooks of `shell-init` report them.

use std::path::Path;
use std::time::Duration;

use backstep_model::{Action, Status};

use super::footprint::Footprint;
use super::{Call, Ending, Origin, Work};
use crate::policy::consent::agents_sign;
use crate::{Engine, Progress, Result};

/// Stands for the agent.
pub const TERMINAL: &str = "terminal";
/// Their work is recorded by other means, and is not the person's.
const RECORDED_ELSEWHERE: [&str; 7] =
    ["backstep", "claude", "codex", "cursor-agent", "gemini", "opencode", "pi"];
const UNREAD: &str = "(a command that was repeated, or kept out of the shell's history)";

/// One command line in one shell.
pub struct Typed<'a> {
    pub shell: &'a str,
    /// Counts up within the shell.
    pub number: u64,
    pub cwd: &'a Path,
}

impl Typed<'_> {
    fn origin(&self) -> Origin {
        let (session, cwd) = (format!("{TERMINAL}-{}", self.shell), self.cwd.to_owned());
        Origin { agent: TERMINAL.into(), via: "shell".into(), session, root: Some(cwd.clone()), cwd }
    }
}

pub(crate) fn is_typed(action: &Action) -> bool {
    action.agent == TERMINAL
}

impl Engine {
    /// Saves what the line may change. Gives what the person must hear before it runs.
    pub fn before_typed(&self, typed: &Typed, line: &str, progress: &dyn Progress) -> Result<Vec<String>> {
        if self.settings.paused || agents_sign(&self.env).is_some() {
            return Ok(Vec::new());
        }
        let work = match line.starts_with(' ') || line.trim().is_empty() {
            true => Work::Opaque { label: UNREAD.into(), paths: Vec::new() },
            false => Work::Shell {
                command: line.trim_end().into(),
                dialect: crate::Dialect::Bash,
                background: false,
                timeout: None,
            },
        };
        let (origin, key) = (typed.origin(), typed.number.to_string());
        let call = Call { key: key.clone(), lane: None, tool: "shell".into(), work, consent: None };
        let notices = self.begin(&origin, call, progress)?.notices;
        // A person knows that `ssh` and `docker` reach further; only a path that is at stake is worth a word.
        let action = self.store.journal.action_by_key(&origin.session, &key)?;
        let writes = action.is_some_and(|action| action.watch.claims.iter().any(|claim| claim.writes));
        Ok(if writes { notices } else { Vec::new() })
    }

    /// Records what the line changed. The prompt does not wait for this, so the next line asks for it too, and
    /// whichever comes second finds it done.
    pub fn after_typed(&self, typed: &Typed, status: i32) -> Result<()> {
        let (origin, key) = (typed.origin(), typed.number.to_string());
        let is_running = || -> Result<bool> {
            let action = self.store.journal.action_by_key(&origin.session, &key)?;
            Ok(action.is_some_and(|action| action.status == Status::Running))
        };
        if !is_running()? {
            return Ok(());
        }
        let _turn = self.store.lock("terminal", self.settings.times()[0] + Duration::from_secs(1))?;
        let ending = match status {
            0 => Ending::Done,
            129.. => Ending::Interrupted,
            _ => Ending::Failed,
        };
        if is_running()? { self.finish(&origin, &key, ending).map(drop) } else { Ok(()) }
    }

    /// A shell goes everywhere, so outside a repository only the paths that a line writes are saved.
    pub(super) fn narrow_for_terminal(&self, footprint: &mut Footprint, project: &Path) {
        let programs = &footprint.proposal.reading.programs;
        let names = programs.iter().filter_map(|argv| argv.first()?.rsplit('/').next());
        let names = Vec::from_iter(names.filter(|name| *name != "cd"));
        // A write to a place that cannot be told is listed too, or `undo --mine` would take an older line for it.
        let writes = footprint.watch.claims.iter().any(|claim| claim.writes)
            || !footprint.proposal.reading.unresolved.is_empty();
        let mut is_passed_over =
            !writes && !names.is_empty() && names.iter().all(|name| RECORDED_ELSEWHERE.contains(name));
        if self.repository_of(project).is_none() {
            footprint.watch.roots.retain(|root| self.repository_of(root).is_some());
            footprint.watch.claims.retain(|claim| claim.writes);
            if footprint.watch.closed {
                footprint.gaps.retain(|gap| gap.path.as_deref() != Some(project));
            } else if !self.is_too_wide(project) {
                let reason = "is no repository, so only the paths that the command names are saved";
                footprint.gaps.push(backstep_model::Gap::at(project, reason));
            }
            is_passed_over |= !writes && footprint.watch.roots.is_empty() && !footprint.watch.databases;
        }
        footprint.proposal.is_read |= is_passed_over;
    }
}
