//! For clients that name their turns, and that may have several calls open at once.

use backstep_model::{Action, Coverage, Gap, RunKind, Status};

use super::{Ending, Occasion, Origin, Outcome, warning};
use crate::{Engine, Result};

/// A wrapper reports the end of its own call.
fn is_unreported(action: &Action) -> bool {
    action.status == Status::Running && action.watch.pid.is_none()
}

impl Engine {
    /// Like [`Self::prompt`], but `None` if a turn with this id has begun already, and every open call is over.
    pub fn start_turn(&self, origin: &Origin, turn: Option<&str>, text: &str) -> Result<Option<Outcome>> {
        let journal = &self.store.journal;
        let has_begun = || turn.map_or(Ok(false), |turn| journal.has_turn(&origin.session, turn));
        if has_begun()? {
            return Ok(None);
        }
        let run = journal.write(|| -> Result<_> {
            // The same event can reach two hooks at once.
            if has_begun()? {
                return Ok(None);
            }
            let run = self.add_run(origin, RunKind::Agent, text)?;
            turn.map(|turn| journal.set_turn(&run.id, turn)).transpose()?;
            Ok(Some(run))
        })?;
        run.map(|run| self.start_run(&run, is_unreported)).transpose()
    }

    /// The agent has stopped to wait for a person. `commands_go_on`: one that has reported no end may still run.
    pub fn end_turn(&self, origin: &Origin, commands_go_on: bool) -> Result<Outcome> {
        let is_left = |action: &Action| action.session == origin.session && is_unreported(action);
        if commands_go_on {
            for action in self.store.journal.open_actions()? {
                if let Some(key) = action.key.as_ref().filter(|_| is_left(&action) && !action.watch.exact) {
                    self.finish(origin, key, Ending::Background { task: None })?;
                    self.amend(&action, |action| {
                        action.watch.may_not_run = true;
                        Ok(())
                    })?;
                }
            }
        }
        self.settle(&[], Occasion::Other, is_left)
    }

    /// Closes what this agent left open in the project, as after a crash. If such a call does report its end later, it
    /// is taken up again.
    pub fn end_leftovers(&self, origin: &Origin) -> Result<Outcome> {
        let project = self.project_of(origin.root.as_ref().unwrap_or(&origin.cwd));
        self.settle(&[], Occasion::Prompt, |action| {
            action.agent == origin.agent && *action.project == *project && is_unreported(action)
        })
    }

    /// Marks a call as having run on another machine, and gives the warning. With `unless_seen`, a change that it
    /// made here disproves that.
    pub fn ran_elsewhere(
        &self,
        origin: &Origin,
        key: &str,
        reason: &str,
        unless_seen: bool,
    ) -> Result<Option<String>> {
        let found = self.store.journal.action_by_key(&origin.session, key)?;
        let Some(begun) = found.filter(|action| !unless_seen || action.tally.is_empty()) else {
            return Ok(None);
        };
        let action = self.amend(&begun, |action| {
            action.add_gap(Gap::new(reason));
            action.coverage = Coverage::None;
            Ok(())
        })?;
        Ok(warning(&action, &begun.gaps))
    }
}
