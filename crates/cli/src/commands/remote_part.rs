//! The question about git remotes, which comes once the local part of an undo or redo is done.

use anstream::{eprintln, println};
use backstep_engine::report::PlanReport;
use backstep_engine::{ActionKind, Engine, OnConflict, Request, Target};

use super::review::show;
use crate::output::{ProgressLine, plan, verdict};
use crate::{Context, Exit, prompt};

#[derive(serde::Serialize)]
pub struct RemotePart {
    flags: Vec<String>,
    /// The text without the pushes.
    local_text: String,
}

impl RemotePart {
    pub fn of(report: &PlanReport, text: &str) -> Option<Self> {
        if report.id.is_none() || !report.leaves_pushes() || !report.failures.is_empty() {
            return None;
        }
        let actions = Vec::from_iter(report.actions.iter().map(|action| action.id.as_str())).join(",");
        let mut flags =
            vec!["--remote".into(), format!("--remote-part={actions}"), "--skip-conflicts".into()];
        // Any that were left alone are listed.
        flags.extend(report.uncertain.is_empty().then(|| "--include-uncertain".into()));
        Some(Self { flags, local_text: text.split(plan::LEFT).next().unwrap_or(text).trim_end().to_owned() })
    }
}

/// Says how it went. At a terminal, a push that was left is then a question of its own.
pub fn conclude(
    engine: &Engine,
    request: &Request,
    local: &PlanReport,
    text: String,
    context: &Context,
) -> anyhow::Result<Exit> {
    let next = verdict::leftovers(local, request);
    if !local.leaves_pushes() || !local.failures.is_empty() || context.json || !prompt::interactive() {
        return show(engine, local, text, next, context);
    }
    let (later, other): (Vec<_>, Vec<_>) = next.into_iter().partition(|line| line.ends_with(verdict::LATER));
    let mut exit = Exit::Done;
    if local.changes_anything_here() || !other.is_empty() {
        exit = show(engine, local, String::new(), other, context)?;
    }
    let actions = local.actions.iter().map(|action| action.id.clone()).collect();
    let target = Target::RemotePart { actions, is_redo: local.operation == ActionKind::Redo };
    let request = Request { target, remote: true, on_conflict: OnConflict::Skip, ..request.clone() };
    let shown = engine.plan(&request, &ProgressLine::default())?;
    eprintln!("{}", plan::pushes(&shown.pushes).join("\n"));
    let is_possible = shown.pushes.iter().any(|push| push.step.is_direct());
    if !is_possible || !prompt::confirm(&shown.remote_question(), false)? {
        plan::pushes(&local.pushes).into_iter().chain(later).for_each(|line| println!("{line}"));
        return Ok(if is_possible && local.changes_anything_here() { exit } else { Exit::Partial });
    }
    let report = engine.apply(&request, Some(&shown.token), &ProgressLine::default())?;
    let remote = show(engine, &report, plan::pushes(&report.pushes).join("\n"), Vec::new(), context)?;
    Ok(if remote == Exit::Done { exit } else { remote })
}
