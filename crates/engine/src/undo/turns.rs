//! Keeping the files in step with a conversation that its client can move back and forth in.

use backstep_model::{Action, ActionKind, Coverage, Tally};

use super::{Target, stands};
use crate::report::TurnReport;
use crate::{Engine, Result};

/// Turns go by their client's ids.
#[derive(Clone, Debug)]
pub struct Turns {
    pub agent: String,
    /// Those whose work is to be taken back.
    pub left: Vec<String>,
    /// Those whose work is to stand again.
    pub entered: Vec<String>,
}

impl Engine {
    pub fn turn(&self, agent: &str, turn: &str) -> Result<TurnReport> {
        let actions = self.work_in(agent, std::slice::from_ref(&turn.to_owned()))?;
        let mut counts = Tally::default();
        actions.iter().for_each(|action| counts += action.tally);
        let mut runs = Vec::from_iter(actions.iter().map(|action| action.run.0.clone()));
        runs.dedup();
        Ok(TurnReport {
            turn: turn.to_owned(),
            runs,
            counts,
            covered: actions.iter().all(|action| action.coverage == Coverage::Full),
            undone: !actions.is_empty() && !actions.iter().any(stands),
        })
    }

    /// What to apply next, or `None` once all is as wanted. A redo can bring back more than was entered, so this
    /// is asked again after each.
    pub fn next_toward(&self, turns: &Turns) -> Result<Option<Target>> {
        let left = self.work_in(&turns.agent, &turns.left)?;
        let mut runs = Vec::from_iter(left.into_iter().filter(stands).map(|action| action.run.0));
        runs.sort();
        runs.dedup();
        if !runs.is_empty() {
            return Ok(Some(Target::Runs(runs)));
        }
        let entered = self.work_in(&turns.agent, &turns.entered)?;
        let undos = entered.iter().filter_map(|action| action.undone_by.as_ref()).map(|id| self.action(id));
        let newest = undos.collect::<Result<Vec<_>>>()?.into_iter().max_by_key(|undo| undo.seq);
        Ok(newest.map(|undo| Target::RedoOf(undo.id.0)))
    }

    fn work_in(&self, agent: &str, turns: &[String]) -> Result<Vec<Action>> {
        let (journal, mut actions) = (&self.store.journal, Vec::new());
        for turn in turns {
            for run in journal.runs_of_turn(agent, turn)? {
                self.refresh(std::slice::from_ref(&run.project));
                actions.extend(journal.actions_of_run(&run.id)?);
            }
        }
        actions.retain(|action| action.kind == ActionKind::Tool && action.matters());
        Ok(actions)
    }
}
