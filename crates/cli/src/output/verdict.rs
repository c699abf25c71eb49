//! How an undo, redo or restore went, and what to type next.

use std::collections::{BTreeSet, HashSet};

use backstep_engine::report::{PlanOutcome, PlanReport, word};
use backstep_engine::{ActionKind, OnConflict, Request, Target};

use super::{BOLD, CAUTION, GOOD, paint, safe};

pub fn render(plan: &PlanReport) -> Option<String> {
    let id = plan.id.as_deref().unwrap_or_default();
    let back = match plan.operation {
        ActionKind::Undo => "`backstep redo` takes this back.".to_owned(),
        _ => format!("`backstep undo {id}` takes this back."),
    };
    let failed: HashSet<_> = plan.failures.iter().map(|failure| &failure.path).collect();
    let any_call = plan.calls.iter().any(|call| !failed.contains(&format!("mcp:{}", call.server)));
    let wrote_nothing = plan.databases.is_empty()
        && plan.git.is_empty()
        && !any_call
        && plan.changes.iter().all(|change| failed.contains(&change.path));
    let nothing = paint(CAUTION.bold(), "Nothing was brought back.");
    let in_part = format!("{} {back}", paint(CAUTION.bold(), "Done in part."));
    Some(match plan.outcome {
        PlanOutcome::Ready | PlanOutcome::Nothing => return None,
        PlanOutcome::Conflict => format!(
            "{} Add --skip-conflicts to {} the rest, or --force to overwrite the later changes (they are saved first).",
            paint(BOLD, "Nothing was changed."),
            word(plan.operation),
        ),
        PlanOutcome::Done => format!("{} {back}", paint(GOOD.bold(), "Done.")),
        PlanOutcome::Partial if !failed.is_empty() => format!(
            "{}\nMend what failed, then ask for the same {} again.",
            if wrote_nothing { nothing } else { in_part },
            word(plan.operation),
        ),
        PlanOutcome::Partial if wrote_nothing && plan.operation == ActionKind::Undo => {
            format!("{nothing} Another `backstep undo` goes on to the run before.")
        }
        PlanOutcome::Partial if wrote_nothing => nothing,
        PlanOutcome::Partial => in_part,
    })
}

/// The commands that take back what was left alone. A bare `undo` would move on to the run before.
pub fn leftovers(plan: &PlanReport, request: &Request) -> Vec<String> {
    let mut lines = Vec::new();
    if plan.outcome != PlanOutcome::Partial {
        return lines;
    }
    let to_start: BTreeSet<_> = plan.calls.iter().filter_map(|call| call.waits_for.as_ref()).collect();
    for what in to_start {
        lines
            .push(format!("A server is not running: {}. The waiting calls are made then, once.", safe(what)));
    }
    if !plan.conflicts.is_empty() && request.on_conflict != OnConflict::Force {
        let how = match plan.operation {
            ActionKind::Restore => "The same command with --force".to_owned(),
            _ => commands(plan, request, "--force"),
        };
        lines.push(format!(
            "{how} takes back the skipped paths too, overwriting later changes (they are saved first)."
        ));
    }
    if !plan.uncertain.is_empty() {
        let how = commands(plan, request, "--include-uncertain");
        lines.push(format!("{how} takes back the rest; `--only PATH` picks from it."));
    }
    lines
}

/// They name no more than the request did: one action of a run must not turn into the whole run.
fn commands(plan: &PlanReport, request: &Request, flag: &str) -> String {
    let is_one_action =
        matches!(&request.target, Target::Id(id) if plan.actions.iter().any(|action| action.id == *id));
    let mut ids: Vec<_> = (plan.actions.iter())
        .map(|action| if is_one_action || action.taken_along { &action.id } else { &action.run })
        .collect();
    let mut seen = HashSet::new();
    ids.retain(|id| seen.insert(*id));
    let only = request.only.iter().map(|path| format!(" --only {}", quoted(&safe(&path.to_string_lossy()))));
    let rest: String = only.chain(request.keep_later.then(|| " --keep-later".to_owned())).collect();
    ids.iter().map(|id| format!("`backstep undo {id} {flag}{rest}`")).collect::<Vec<_>>().join(", then ")
}

fn quoted(word: &str) -> String {
    backstep_engine::command_line(&[word.into()])
}
