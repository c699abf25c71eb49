//! How an undo, redo or restore went, and what to type next.

use std::collections::{BTreeSet, HashSet};

use backstep_engine::report::{PlanOutcome, PlanReport, PushStep, word};
use backstep_engine::{ActionKind, OnConflict, Request, Target};

use super::plan::is_on_remote;
use super::{BOLD, CAUTION, GOOD, paint, safe};

/// Ends the line that says how to take the remote part back.
pub const LATER: &str = "the push too, now or later.";

pub fn render(plan: &PlanReport) -> Option<String> {
    let id = plan.id.as_deref().unwrap_or_default();
    let any_push = plan.pushes.iter().any(|push| push.step.is_direct() || push.step == PushStep::Aside);
    let back = match plan.operation {
        ActionKind::Undo if any_push => "`backstep redo --remote` takes this back.".to_owned(),
        _ if any_push => format!("`backstep undo {id} --remote` takes this back."),
        ActionKind::Undo => "`backstep redo` takes this back.".to_owned(),
        _ => format!("`backstep undo {id}` takes this back."),
    };
    let failed: HashSet<_> = plan.failures.iter().map(|failure| &failure.path).collect();
    let any_call = plan.calls.iter().any(|call| !failed.contains(&format!("mcp:{}", call.server)));
    let wrote_nothing = plan.databases.is_empty()
        && plan.git.is_empty()
        && !any_call
        && !any_push
        && plan.changes.iter().all(|change| failed.contains(&change.path));
    let nothing = paint(CAUTION.bold(), "Nothing was brought back.");
    let in_part = format!("{} {back}", paint(CAUTION.bold(), "Done in part."));
    Some(match plan.outcome {
        PlanOutcome::Ready | PlanOutcome::Nothing => return None,
        PlanOutcome::Conflict if plan.conflicts.iter().any(|conflict| is_on_remote(plan, conflict)) => {
            format!(
                "{} Leave out --remote to {} only what is here, or add --skip-conflicts for all that can be done.",
                paint(BOLD, "Nothing was changed, here or on the remote."),
                word(plan.operation),
            )
        }
        PlanOutcome::Conflict => format!(
            "{} Add --skip-conflicts to {} the rest, or --force to overwrite the later changes (they are saved first).",
            paint(BOLD, "Nothing was changed."),
            word(plan.operation),
        ),
        PlanOutcome::Done => format!("{} {back}", paint(GOOD.bold(), "Done.")),
        PlanOutcome::Partial if !failed.is_empty() => format!(
            "{}\nIf what failed can be mended, ask for the same {} again afterwards.",
            if wrote_nothing { nothing } else { in_part },
            word(plan.operation),
        ),
        PlanOutcome::Partial
            if wrote_nothing && plan.operation == ActionKind::Undo && plan.pushes.is_empty() =>
        {
            format!("{nothing} Another `backstep undo` goes on to the run before.")
        }
        PlanOutcome::Partial if wrote_nothing => nothing,
        PlanOutcome::Partial => in_part,
    })
}

/// The commands that take back what was left alone. A bare `undo` would move on to the run before.
pub fn leftovers(plan: &PlanReport, request: &Request) -> Vec<String> {
    let mut lines = Vec::new();
    if plan.leaves_pushes() {
        let (how, verb) = match plan.operation {
            ActionKind::Redo => ("`backstep redo --remote`".to_owned(), "redoes"),
            _ if plan.actions.is_empty() => ("`backstep undo --remote`".to_owned(), "undoes"),
            _ => (commands(plan, request, "--remote"), "undoes"),
        };
        lines.extend(
            (plan.id.is_some() || plan.outcome == PlanOutcome::Nothing)
                .then(|| format!("{how} {verb} {LATER}")),
        );
    }
    if plan.outcome != PlanOutcome::Partial {
        return lines;
    }
    let to_start: BTreeSet<_> = plan.calls.iter().filter_map(|call| call.waits_for.as_ref()).collect();
    for what in to_start {
        lines
            .push(format!("A server is not running: {}. The waiting calls are made then, once.", safe(what)));
    }
    if !plan.conflicts.iter().all(|conflict| is_on_remote(plan, conflict))
        && request.on_conflict != OnConflict::Force
    {
        let how = match plan.operation {
            ActionKind::Restore => "The same command with --force".to_owned(),
            _ => commands(plan, request, "--force"),
        };
        lines.push(format!(
            "{how} takes back the skipped paths too, overwriting later changes (they are saved first)."
        ));
    }
    if !plan.uncertain.is_empty() {
        let on_remote = plan.uncertain.iter().any(|change| change.path.starts_with("git:"));
        let how = commands(
            plan,
            request,
            if on_remote { "--include-uncertain --remote" } else { "--include-uncertain" },
        );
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
