//! Undo, redo and restore. All three choose some changes, plan their reversal against the present,
//! and apply that plan as an action of its own. A redo is the undo of an undo.

mod apply;
mod calls;
mod databases;
mod describe;
mod disk;
mod outbox;
mod plan;
mod pushes;
mod recover;
mod restore;
mod select;
mod sift;
mod standing;
mod turns;
mod wording;

use std::path::PathBuf;

use backstep_model::OnConflict;

pub(crate) use self::calls::what_to_start;
use self::plan::Plan;
pub(crate) use self::select::stands;
pub use self::turns::Turns;
use crate::report::{PlanOutcome, PlanReport};
use crate::{Engine, Error, Progress, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// The newest runs that changed something and are not undone.
    Last(usize),
    /// The same among the commands that a person typed in a terminal.
    Mine(usize),
    /// An action, or a run.
    Id(String),
    Run(String),
    /// What still stands of these runs.
    Runs(Vec<String>),
    Session(String),
    /// The newest undo.
    Redo,
    /// This undo, however old.
    RedoOf(String),
    /// Only the remote part of taking these actions back, once the local part is done.
    RemotePart {
        actions: Vec<String>,
        is_redo: bool,
    },
    /// Paths as they were at a snapshot, or before an action or run.
    Restore {
        id: String,
        staged: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Request {
    pub target: Target,
    pub cwd: PathBuf,
    pub via: String,
    /// Look only at this session's work, in whatever project.
    pub in_session: Option<String>,
    /// Only these paths, relative to `cwd`, or tables.
    pub only: Vec<PathBuf>,
    /// Merge around the session's later actions instead of taking them along.
    pub keep_later: bool,
    pub include_uncertain: bool,
    pub on_conflict: OnConflict,
    /// A person has agreed to take back what was pushed too.
    pub remote: bool,
}

impl Request {
    /// What `only` means to a database.
    fn tables(&self) -> Vec<String> {
        self.only.iter().map(|name| name.to_string_lossy().into_owned()).collect()
    }

    pub fn new(target: Target, cwd: PathBuf, via: &str) -> Self {
        Self {
            target,
            cwd,
            via: via.to_owned(),
            in_session: None,
            only: Vec::new(),
            keep_later: false,
            include_uncertain: false,
            on_conflict: OnConflict::Stop,
            remote: false,
        }
    }
}

impl Engine {
    /// What [`Self::apply`] would do. Nothing outside the store is changed.
    pub fn plan(&self, request: &Request, progress: &dyn Progress) -> Result<PlanReport> {
        self.refuse_if_unfinished()?;
        let _including = self.included.during(&[]);
        self.describe(&self.make_plan(request, false, progress)?, request.on_conflict)
    }

    /// Plans afresh and applies. With `expect`, the token of a plan that was shown, it refuses to
    /// take back anything else.
    pub fn apply(
        &self,
        request: &Request,
        expect: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<PlanReport> {
        if request.remote {
            self.ensure_a_person_agreed(request)?;
        }
        let lock = self.lock_for_applying()?;
        if let Some(id) = self.journaled_undo()? {
            return Err(Error::Unfinished(id));
        }
        let _including = self.included.during(&[]);
        let mut plan = self.make_plan(request, true, progress)?;
        let mut report = self.describe(&plan, request.on_conflict)?;
        if expect.is_some_and(|token| token != report.token) {
            return Err(Error::Refused(
                "the history has moved on since that plan was shown; look at the plan again".into(),
            ));
        }
        let pushes = std::mem::take(&mut plan.wanted_pushes);
        let is_remote_only = !pushes.is_empty() && plan.steps.is_empty() && plan.reverts.is_empty();
        match report.outcome {
            PlanOutcome::Ready if is_remote_only && request.remote => {
                self.send_pushes(&lock, &pushes, &mut report)?
            }
            PlanOutcome::Ready => {
                self.carry_out(&lock, plan, request, &mut report, progress)?;
                if !request.remote {
                    self.note_differences(&pushes, &mut report);
                } else if !report.failures.is_empty() {
                    report.pushes = pushes::left(&pushes);
                } else if !pushes.is_empty() {
                    self.send_pushes(&lock, &pushes, &mut report)?;
                }
            }
            // There is nothing to write, but the next undo should go on to the run before.
            PlanOutcome::Nothing if plan.reverts.iter().any(|(_, paths)| paths.is_none()) => {
                self.carry_out(&lock, plan, request, &mut report, progress)?;
                report.outcome = PlanOutcome::Nothing;
            }
            _ => {}
        }
        Ok(report)
    }

    fn make_plan(&self, request: &Request, is_to_be_applied: bool, progress: &dyn Progress) -> Result<Plan> {
        if request.remote && (!request.only.is_empty() || matches!(request.target, Target::Restore { .. })) {
            return Err(Error::Usage(
                "a push is taken back whole, so `remote` goes with neither paths nor restore".into(),
            ));
        }
        match &request.target {
            Target::RemotePart { actions, is_redo } => self.plan_remote_part(actions, *is_redo, request),
            Target::Restore { id, staged } => self.plan_restore(id, *staged, request, progress),
            _ => self.plan_undo(self.select(request)?, request, is_to_be_applied, progress),
        }
    }
}
