//! Carrying a plan out. Its steps are journaled before the first is taken, so a crash loses nothing.

use std::time::Duration;

use backstep_files::{Applier, Scope};
use backstep_model::database::DatabaseStep;
use backstep_model::git::GitStep;
use backstep_model::{Claim, Hash, Id, OnConflict, RawPath, Status, Steps, Watch};
use backstep_store::{Lock, Revert};
use serde::{Deserialize, Serialize};

use super::Request;
use super::databases::{Committing, Held};
use super::disk::scope;
use super::plan::Plan;
use crate::capture::{Look, Occasion};
use crate::progress::Meter;
use crate::report::{PlanOutcome, PlanReport, Problem, text};
use crate::{Engine, Error, Progress, Result};

pub(super) const UNFINISHED: &str = "unfinished";
pub(super) const LOCK: &str = "apply";

/// The undo in hand. It is in the journal from before its first step until after its last.
#[derive(Serialize, Deserialize)]
pub(super) struct Unfinished {
    pub action: Id,
    /// The [`Steps`], as JSON in the content store.
    pub steps: Hash,
    pub reverts: Vec<(Id, Option<Vec<RawPath>>)>,
    /// The addresses of the databases and tables whose transactions have committed.
    pub done: Vec<RawPath>,
    pub committing: Option<Committing>,
    /// Set once it is being reversed: the database steps for that. `done` and `committing` are then about these.
    pub back: Option<Vec<DatabaseStep>>,
}

impl Engine {
    pub(super) fn lock_for_applying(&self) -> Result<Lock> {
        let lock = self.store.lock(LOCK, Duration::from_secs(30))?;
        lock.ok_or_else(|| {
            Error::Refused("another undo is still running; try again when it has ended".into())
        })
    }

    pub(super) fn carry_out(
        &self,
        lock: &Lock,
        plan: Plan,
        request: &Request,
        report: &mut PlanReport,
        progress: &dyn Progress,
    ) -> Result<()> {
        let (journal, steps) = (&self.store.journal, self.keep(&plan.steps)?);
        let here = self.here(&request.cwd)?.project;
        plan.actions.iter().for_each(|(action, _)| self.stop_watching(action, false));
        let mut unfinished = journal.write_durably(|| -> Result<_> {
            let mut action = self.own_action(&plan.project, plan.kind, &request.via, &plan.summary)?;
            let claim = |scope: &Scope| Claim {
                path: scope.path.as_path().into(),
                writes: true,
                shallow: scope.shallow,
                thorough: false,
            };
            action.watch =
                Watch { claims: plan.scopes.iter().map(claim).collect(), exact: true, ..Watch::default() };
            action.watch.included.clone_from(&self.included.paths());
            (action.before, action.gaps) = (plan.present, plan.notes);
            self.hold_replaced_apart(&mut action, &plan.steps.files)?;
            // Filed under the session whose work it takes back, so that the same session can redo it.
            if let Some(session) =
                request.in_session.as_ref().or(plan.actions.first().map(|(target, _)| &target.session))
            {
                action.session = session.clone();
            }
            let mut also: Vec<RawPath> =
                plan.actions.iter().map(|(target, _)| target.project.clone()).collect();
            // Once a deleted project is back, the folder above no longer stands in for it.
            also.extend((!plan.project.exists() && plan.project.starts_with(&here)).then(|| here.into()));
            journal.add_action(&mut action, &also)?;
            let unfinished = Unfinished {
                action: action.id,
                steps,
                reverts: plan.reverts,
                done: Vec::new(),
                committing: None,
                back: None,
            };
            journal.set_state(UNFINISHED, Some(&unfinished))?;
            Ok(unfinished)
        })?;
        report.id = Some(unfinished.action.0.clone());
        report.failures =
            self.take_steps(lock, &mut unfinished, &plan.steps, plan.prepared, false, progress)?;
        if unfinished.done.is_empty() && !plan.steps.databases.is_empty() {
            (report.databases, report.changes, report.git, report.calls) = Default::default();
        }
        self.conclude(unfinished, report.failures.is_empty(), progress)?;
        let _ = self.tend();
        self.note_waiting(report)?;
        let skipped = request.on_conflict != OnConflict::Force && !report.conflicts.is_empty();
        let whole = !skipped
            && report.failures.is_empty()
            && report.calls.iter().all(|call| call.waits_for.is_none())
            && report.uncertain.is_empty()
            && !(report.leaves_pushes() && plan.steps.is_empty())
            && report.gaps.iter().all(|gap| gap.harmless);
        report.outcome = if whole { PlanOutcome::Done } else { PlanOutcome::Partial };
        Ok(())
    }

    /// If a database fails, nothing after it is tried: code must not go back without its schema.
    pub(super) fn take_steps(
        &self,
        lock: &Lock,
        unfinished: &mut Unfinished,
        steps: &Steps,
        prepared: Held,
        resuming: bool,
        progress: &dyn Progress,
    ) -> Result<Vec<Problem>> {
        if let Some(failure) = self.take_database_steps(unfinished, &steps.databases, prepared)? {
            return Ok(vec![failure]);
        }
        let mut failures = self.take_file_steps(lock, &unfinished.action, steps, resuming, progress);
        failures.extend(self.take_git_steps(lock, steps));
        failures.extend(self.take_remote_steps(&unfinished.action, &steps.remote)?);
        Ok(failures)
    }

    /// A server may have come or gone since the plan was made.
    fn note_waiting(&self, report: &mut PlanReport) -> Result<()> {
        let waiting = self.waiting_calls()?;
        for call in &mut report.calls {
            call.waits_for =
                waiting.iter().find(|change| change.server == call.server).map(super::what_to_start);
        }
        Ok(())
    }

    pub(super) fn take_file_steps(
        &self,
        _: &Lock,
        action: &Id,
        steps: &Steps,
        resuming: bool,
        progress: &dyn Progress,
    ) -> Vec<Problem> {
        let (meter, total) =
            (Meter::new(progress), steps.files.iter().filter(|step| step.to.exists()).count() as u64);
        let applier = Applier {
            content: &self.store.content,
            databases: &self.sqlite(),
            tag: &action.0,
            lock_for: &backstep_git::lock_for,
            resuming,
            on_step: &|| meter.add(1, |done| crate::Status::Restoring { done, total }),
        };
        let failures = applier.apply(&steps.files).into_iter();
        failures
            .map(|failure| Problem { path: text(&failure.path), reason: failure.cause.to_string() })
            .collect()
    }

    pub(super) fn take_git_steps(&self, _: &Lock, steps: &Steps) -> Vec<Problem> {
        let take = |step: &GitStep| {
            self.git
                .apply(step)
                .err()
                .map(|cause| Problem { path: text(step.dir()), reason: cause.to_string() })
        };
        steps.git.iter().filter_map(take).collect()
    }

    /// Records what the steps did, as for any action. If some failed, the targets stay open to another try.
    pub(super) fn conclude(
        &self,
        unfinished: Unfinished,
        succeeded: bool,
        progress: &dyn Progress,
    ) -> Result<()> {
        let journal = &self.store.journal;
        let id = &unfinished.action;
        let look = Look {
            scopes: own_scopes(&self.action(id)?.watch),
            start: None,
            occasion: Occasion::End(id),
            progress,
        };
        self.observe(look, |seen| {
            // Written here, since what follows changes the same rows.
            for mut action in seen.open.drain(..) {
                if action.id == *id {
                    action.status = if succeeded { Status::Done } else { Status::Failed };
                }
                journal.update_action(&action)?;
            }
            for (target, paths) in unfinished.reverts {
                let paths = if succeeded { paths } else { Some(unfinished.done.clone()) };
                if paths.is_none() {
                    self.mark_undone(&target, id)?;
                }
                journal.add_revert(&Revert { action: id.clone(), target, paths })?;
            }
            Ok(journal.set_state::<Unfinished>(UNFINISHED, None)?)
        })
    }
}

pub(super) fn own_scopes(watch: &Watch) -> Vec<Scope> {
    watch.claims.iter().map(|claim| scope(&claim.path, claim.shallow)).collect()
}
