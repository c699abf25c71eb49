//! A plan as front ends see it.

use std::collections::BTreeMap;

use backstep_model::{FileStep, Node, OnConflict};

use super::plan::Plan;
use crate::capture::condense;
use crate::paths::PathSet;
use crate::report::{
    GapReport, PlanOutcome, PlanReport, PlannedAction, PlannedChange, Problem, PushStep, RunReport, Thing,
    Verb, text,
};
use crate::{Engine, Result};

impl Engine {
    pub(super) fn describe(&self, plan: &Plan, on_conflict: OnConflict) -> Result<PlanReport> {
        let mut runs: Vec<RunReport> = Vec::new();
        for (action, _) in &plan.actions {
            if runs.iter().all(|run| run.id != action.run.0) {
                runs.extend(self.store.journal.run(&action.run)?.map(Into::into));
            }
        }
        let repositories: PathSet = plan.repositories.iter().collect();
        let uncertain: BTreeMap<_, _> = plan.uncertain.iter().cloned().collect();
        let gaps: Vec<GapReport> = condense(plan.gaps.clone()).iter().map(Into::into).collect();
        let is_empty = plan.steps.is_empty()
            && plan.conflicts.is_empty()
            // A push that stays is something to do only the first time, when its action is marked as undone.
            && plan.pushes.iter().all(|push| push.step == PushStep::Left && plan.reverts.is_empty())
            && uncertain.is_empty()
            && gaps.iter().all(|gap| gap.harmless);
        Ok(PlanReport {
            operation: plan.kind,
            outcome: match () {
                () if on_conflict == OnConflict::Stop && !plan.conflicts.is_empty() => PlanOutcome::Conflict,
                () if is_empty => PlanOutcome::Nothing,
                () => PlanOutcome::Ready,
            },
            id: None,
            token: plan.token.clone(),
            project: text(&plan.project),
            reason: is_empty.then(|| plan.why_nothing.clone()),
            runs,
            actions: (plan.actions.iter())
                .map(|(action, taken_along)| PlannedAction {
                    id: action.id.0.clone(),
                    run: action.run.0.clone(),
                    tool: action.tool.clone(),
                    summary: action.summary.clone(),
                    taken_along: *taken_along,
                })
                .collect(),
            changes: plan
                .steps
                .files
                .iter()
                .filter(|step| !repositories.covers(&step.path))
                .filter_map(planned)
                .collect(),
            git: plan.git_summary.clone(),
            databases: plan.databases.clone(),
            calls: plan.calls.clone(),
            withdrawn: plan.withdrawn.clone(),
            pushes: plan.pushes.clone(),
            conflicts: plan.conflicts.iter().map(Into::into).collect(),
            uncertain: uncertain
                .iter()
                .map(|(path, doubt)| Problem { path: text(path), reason: doubt.to_string() })
                .collect(),
            gaps,
            failures: Vec::new(),
        })
    }
}

pub(super) fn planned(step: &FileStep) -> Option<PlannedChange> {
    let verb = match (&step.from, &step.to) {
        (Node::Dir(from), Node::Dir(to)) if from.meta.same_access(&to.meta) => return None,
        (from, to) if from.same_body(to) => Verb::Reset,
        (Node::Absent, _) => Verb::Restore,
        (_, Node::Absent) => Verb::Remove,
        _ if step.merged => Verb::Merge,
        _ => Verb::Revert,
    };
    let kind = Thing::of(&step.from, &step.to);
    Some(PlannedChange { path: text(&step.path), kind, step: verb, exact_path: step.path.to_path_buf() })
}
