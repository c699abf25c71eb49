//! Finishing or reversing an undo that a crash cut short.

use std::time::{Duration, UNIX_EPOCH};

use backstep_model::database::DatabaseStep;
use backstep_model::git::GitStep;
use backstep_model::{FileStep, OnConflict, Steps};

use super::apply::{LOCK, UNFINISHED, Unfinished, own_scopes};
use super::plan::Plan;
use crate::capture::{Look, Occasion};
use crate::report::{PlanOutcome, PlanReport};
use crate::{Engine, Error, Progress, Result};

impl Engine {
    /// The id of an undo that was cut short, as opposed to one that is still running.
    pub fn unfinished(&self) -> Result<Option<String>> {
        if self.journaled_undo()?.is_none() {
            return Ok(None);
        }
        match self.store.lock(LOCK, Duration::ZERO)? {
            Some(_nobody_is_applying) => self.journaled_undo(),
            None => Ok(None),
        }
    }

    /// Takes the remaining steps of the unfinished undo.
    pub fn resume(&self, progress: &dyn Progress) -> Result<PlanReport> {
        match self.request_to_finish_push()? {
            Some(request) if self.journaled_undo()?.is_none() => self.apply(&request, None, progress),
            _ => self.recover(true, progress),
        }
    }

    /// Reverses the steps that the unfinished undo had taken.
    pub fn abort(&self, progress: &dyn Progress) -> Result<PlanReport> {
        if self.journaled_undo()?.is_none()
            && let Some(report) = self.give_up_pushes()?
        {
            return Ok(report);
        }
        self.recover(false, progress)
    }

    pub(super) fn journaled_undo(&self) -> Result<Option<String>> {
        Ok(self.store.journal.state::<Unfinished>(UNFINISHED)?.map(|unfinished| unfinished.action.0))
    }

    /// The steps of the unfinished undo, if that is `action`.
    pub(crate) fn steps_in_hand(&self, action: &backstep_model::Id) -> Option<Steps> {
        let unfinished = self.store.journal.state::<Unfinished>(UNFINISHED).ok()??;
        (unfinished.action == *action).then(|| self.load(unfinished.steps).ok())?
    }

    pub(crate) fn refuse_if_unfinished(&self) -> Result<()> {
        self.unfinished()?.map_or(Ok(()), |id| Err(Error::Unfinished(id)))
    }

    /// Journals the change of direction, once, and gives the database steps that lead back.
    fn turn_back(&self, unfinished: &mut Unfinished, taken: &[DatabaseStep]) -> Result<Vec<DatabaseStep>> {
        if unfinished.back.is_none() {
            self.resolve_committing(unfinished, taken)?;
            unfinished.back = Some(self.database_steps_back(unfinished)?);
            unfinished.reverts.clear();
            unfinished.done.clear();
            let journal = &self.store.journal;
            journal.write_durably(|| journal.set_state(UNFINISHED, Some(&*unfinished)))?;
        }
        Ok(unfinished.back.clone().unwrap_or_default())
    }

    fn recover(&self, forwards: bool, progress: &dyn Progress) -> Result<PlanReport> {
        let lock = self.lock_for_applying()?;
        let Some(mut unfinished) = self.store.journal.state::<Unfinished>(UNFINISHED)? else {
            return Err(Error::Refused("no undo is unfinished".into()));
        };
        let action = self.action(&unfinished.action)?;
        if forwards && unfinished.back.is_some() {
            return Err(Error::Refused(
                "that undo has been partly reversed; finish that with `backstep undo --abort`".into(),
            ));
        }
        let mut plan =
            Plan::new(action.kind, action.project.to_path_buf(), action.summary.clone(), &action.id.0);
        let steps = match self.load::<Steps>(unfinished.steps) {
            // Without this, one damaged record would block every later undo.
            Err(Error::Store(backstep_store::Error::Damaged(_))) => {
                self.conclude(unfinished, false, progress)?;
                return Err(Error::Refused(
                    "the unfinished undo's steps are damaged, so it was closed; run the undo again".into(),
                ));
            }
            steps => steps?,
        };
        let began = UNIX_EPOCH + Duration::from_millis(action.time.try_into().unwrap_or(0));
        backstep_git::remove_leftover_locks(&steps.git, began);
        // Whatever the crash left, or a person did since, is saved before it can be overwritten.
        self.observe(
            Look { scopes: own_scopes(&action.watch), start: None, occasion: Occasion::Other, progress },
            |_| Ok(()),
        )?;

        let mut failures = Vec::new();
        if forwards {
            plan.steps = steps;
            let targets = unfinished.reverts.iter().map(|(target, _)| self.action(target));
            plan.pushes =
                super::pushes::left(&self.pushes_wanted(&targets.collect::<Result<Vec<_>>>()?, false)?);
            failures =
                self.take_steps(&lock, &mut unfinished, &plan.steps, Default::default(), true, progress)?;
        } else {
            let back = self.turn_back(&mut unfinished, &steps.databases)?;
            failures.extend(self.take_back_remote_steps(&action.id, &steps.remote)?);
            plan.steps.files = steps.files.into_iter().map(FileStep::reversed).collect();
            plan.steps.git = steps.git.into_iter().rev().map(GitStep::reversed).collect();
            failures.extend(self.take_git_steps(&lock, &plan.steps));
            failures.extend(self.take_file_steps(&lock, &action.id, &plan.steps, true, progress));
            failures.extend(self.take_database_steps(&mut unfinished, &back, Default::default())?);
        }
        self.conclude(unfinished, forwards && failures.is_empty(), progress)?;
        if !forwards && failures.is_empty() {
            // It has taken itself back, so there is nothing in it for a redo.
            self.store.journal.write(|| self.mark_undone(&action.id, &action.id))?;
        }
        plan.calls = self.calls_of(&self.errands_going(!forwards, &action.id)?)?;
        let is_whole = failures.is_empty() && plan.calls.iter().all(|call| call.waits_for.is_none());
        let outcome = if is_whole { PlanOutcome::Done } else { PlanOutcome::Partial };
        Ok(PlanReport {
            outcome,
            id: Some(action.id.0),
            reason: None,
            failures,
            ..self.describe(&plan, OnConflict::Stop)?
        })
    }
}
