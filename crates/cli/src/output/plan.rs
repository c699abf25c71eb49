//! A plan, for someone who has just lost something.

use std::path::Path;

use anstyle::Style;
use backstep_engine::report::{
    PlanReport, PlannedChange, PlannedPush, Problem, PushStep, Thing, Verb, count, word,
};
use backstep_engine::{ActionKind, OnConflict};

use super::{BAD, BOLD, CAUTION, DIM, GOOD, ID, brief, paint, path, push_some, safe, when};

pub const LEFT: &str = "The remote is left as it is:";

pub fn verb(operation: ActionKind) -> &'static str {
    match operation {
        ActionKind::Redo => "Redo",
        ActionKind::Restore => "Restore",
        _ => "Undo",
    }
}

/// `limit` is how many lines each list may have.
pub fn render(plan: &PlanReport, on_conflict: OnConflict, limit: usize) -> String {
    if let Some(reason) = &plan.reason {
        let nothing = format!("Nothing to {}: {}.", word(plan.operation), safe(reason));
        return [vec![nothing], pushes(&plan.pushes)].concat().join("\n");
    }
    let mut out = Vec::new();
    heading(&mut out, plan, limit);
    for database in &plan.databases {
        out.push(format!("  {} {}", label(ID, "in"), safe(&database.database)));
        push_some(&mut out, database.summary.iter().map(|line| safe(line)), limit, "           ");
        let values = database
            .values
            .iter()
            .map(|line| paint(DIM, if limit == usize::MAX { safe(line) } else { brief(line) }));
        push_some(&mut out, values, limit.div_ceil(8), "           ");
        if limit == usize::MAX {
            let sql = database.sql.iter().flat_map(|sql| sql.lines()).map(|line| paint(DIM, safe(line)));
            push_some(&mut out, sql, limit, "           ");
        }
    }
    push_some(
        &mut out,
        folded(&plan.changes).into_iter().map(|(change, files)| change_line(change, files, &plan.project)),
        limit,
        "  ",
    );
    push_some(
        &mut out,
        plan.git.iter().map(|line| format!("{} {}", label(ID, "git"), safe(line))),
        limit,
        "  ",
    );
    let calls = plan.calls.iter().map(|call| {
        let waits =
            if call.waits_for.is_some() { paint(CAUTION, " (waits for its server)") } else { String::new() };
        let text = if limit == usize::MAX { safe(&call.text) } else { brief(&call.text) };
        format!("{} {} {text}{waits}", label(ID, "call"), safe(&call.server))
    });
    let withdrawn = plan.withdrawn.iter().map(|line| format!("{} {}", label(ID, "cancel"), brief(line)));
    push_some(&mut out, calls.chain(withdrawn), limit, "  ");

    let problem =
        |problem: &Problem| format!("{}: {}", path(&problem.path, &plan.project), safe(&problem.reason));
    let is_here = |problem: &&Problem| !is_on_remote(plan, problem);
    let conflicts = match on_conflict {
        OnConflict::Stop => "Conflicts with later changes:",
        OnConflict::Skip => "Left as they are, because of later changes:",
        OnConflict::Force => "Later changes that give way (they are saved first):",
    };
    let gaps = plan.gaps.iter().filter(|gap| !gap.harmless).map(|gap| match &gap.path {
        Some(at) => format!("{}: {}", path(at, &plan.project), safe(&gap.reason)),
        None => safe(&gap.reason),
    });
    let sections: [(_, _, Vec<_>); 4] = [
        (
            CAUTION,
            "Left alone, since someone else may have made these changes:",
            plan.uncertain.iter().map(problem).collect(),
        ),
        (BAD, conflicts, plan.conflicts.iter().filter(is_here).map(problem).collect()),
        (CAUTION, "Not covered:", gaps.collect()),
        (BAD, "Failed:", plan.failures.iter().filter(is_here).map(problem).collect()),
    ];
    for (style, title, lines) in sections.into_iter().filter(|(.., lines)| !lines.is_empty()) {
        out.push(paint(style, title));
        push_some(&mut out, lines, limit, "  ");
    }
    push_some(&mut out, pushes(&plan.pushes), limit, "");
    out.join("\n")
}

/// Such a problem is told with its push.
pub fn is_on_remote(plan: &PlanReport, problem: &Problem) -> bool {
    plan.pushes.iter().any(|push| push.address == problem.path)
}

pub fn pushes(pushes: &[PlannedPush]) -> Vec<String> {
    let title = match pushes.first() {
        None => return Vec::new(),
        Some(push) if push.step == PushStep::Left => paint(CAUTION, LEFT),
        Some(_) => paint(BOLD, "On the remote:"),
    };
    let mut out = vec![title];
    for push in pushes {
        let style = match push.step {
            PushStep::Force | PushStep::Remove | PushStep::Blocked | PushStep::Failed => BAD,
            PushStep::Restore => GOOD,
            _ => CAUTION,
        };
        out.push(format!("  {} {}", label(style, &word(push.step)), safe(&push.text)));
        out.extend(push.notes.iter().map(|note| format!("           {}", safe(note))));
    }
    out
}

fn heading(out: &mut Vec<String>, plan: &PlanReport, limit: usize) {
    let title = paint(BOLD, verb(plan.operation));
    let (along, asked): (Vec<_>, Vec<_>) = plan.actions.iter().partition(|action| action.taken_along);
    let runs: Vec<_> =
        plan.runs.iter().filter(|run| asked.iter().any(|action| action.run == run.id)).collect();
    for run in &runs {
        let about = format!("({}, {}, run {})", safe(&run.agent), when(run.time), run.id);
        let actions: Vec<_> = asked.iter().filter(|action| action.run == run.id).collect();
        if run.prompt.is_empty() {
            let first = format!("{} {}", actions[0].tool, actions[0].summary);
            let what = if actions.len() > 1 { count(actions.len() as u64, "action") } else { brief(&first) };
            out.push(format!("{title} {what} {}", paint(DIM, about)));
        } else {
            out.push(format!("{title} \"{}\" {}", brief(&run.prompt), paint(DIM, about)));
        }
        if actions.len() > 1 || !run.prompt.is_empty() && actions[0].summary != run.prompt {
            let lines = actions
                .iter()
                .map(|action| paint(DIM, format!("{} {}", safe(&action.tool), brief(&action.summary))));
            push_some(out, lines, limit.div_ceil(8), "  ");
        }
    }
    if runs.is_empty() {
        out.push(format!("{title} in {}", safe(&plan.project)));
    }
    if !along.is_empty() {
        out.push(paint(
            CAUTION,
            "These later actions built on it, so they are taken along (--keep-later keeps them):",
        ));
        push_some(
            out,
            along.iter().map(|action| format!("{} {}", paint(ID, &action.id), brief(&action.summary))),
            limit,
            "  ",
        );
    }
}

/// A folder that comes or goes stands for its contents, with the number of files in it.
pub fn folded(changes: &[PlannedChange]) -> Vec<(&PlannedChange, u64)> {
    let mut lines: Vec<(&PlannedChange, u64)> = Vec::new();
    for change in changes {
        match lines.last_mut() {
            Some((folder, files))
                if matches!(folder.step, Verb::Restore | Verb::Remove)
                    && folder.step == change.step
                    && Path::new(&change.path).starts_with(&folder.path) =>
            {
                *files += u64::from(change.kind != Thing::Folder);
            }
            _ => lines.push((change, 0)),
        }
    }
    lines
}

pub fn change_line(change: &PlannedChange, files: u64, project: &str) -> String {
    let (style, verb, note) = match change.step {
        Verb::Restore => (GOOD, "restore", ""),
        Verb::Revert => (CAUTION, "revert", ""),
        Verb::Merge => (CAUTION, "merge", " (keeps the later edit)"),
        Verb::Reset => (CAUTION, "reset", " (mode, owner or time)"),
        Verb::Remove => (BAD, "remove", ""),
    };
    let slash = if change.kind == Thing::Folder { "/" } else { "" };
    let note = if files > 0 { format!(" ({})", count(files, "file")) } else { note.into() };
    format!("{} {}{slash}{}", label(style, verb), path(&change.path, project), paint(DIM, note))
}

fn label(style: Style, text: &str) -> String {
    paint(style, format!("{text:<8}"))
}
