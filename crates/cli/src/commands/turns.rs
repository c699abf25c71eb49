//! `backstep turns`: for extensions whose client can move in its conversation. It always prints JSON.

use backstep_engine::report::{PlanOutcome, PlanReport};
use backstep_engine::{Engine, Origin, Request, Silent, Target, Turns};
use serde_json::json;

use super::review;
use crate::output::{self, plan};
use crate::{Context, Exit};

const LINES: usize = 20;

#[derive(clap::Subcommand)]
pub enum Args {
    /// What each turn changed
    List { agent: String, turns: Vec<String> },
    /// Undo the turns that are left, and redo those that are entered
    Move {
        agent: String,
        #[arg(long)]
        left: Vec<String>,
        #[arg(long)]
        entered: Vec<String>,
        /// The conversation moves too, so its model needs no telling
        #[arg(long)]
        untold: bool,
        #[command(flatten)]
        flags: review::Flags,
    },
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let engine = context.engine_quietly()?;
    match args {
        Args::List { agent, turns } => {
            output::json(
                &turns.iter().map(|turn| engine.turn(&agent, turn)).collect::<Result<Vec<_>, _>>()?,
            )?;
        }
        Args::Move { agent, left, entered, untold, flags } => {
            let request = Request { via: "extension".into(), ..flags.request(Target::Redo, context)? };
            let reports =
                walk(&engine, &Turns { agent: agent.clone(), left, entered }, &request, flags.dry_run)?;
            if let Some(session) = request.in_session.clone().filter(|_| untold) {
                engine.news(&Origin {
                    agent,
                    via: request.via.clone(),
                    session,
                    cwd: request.cwd.clone(),
                    root: None,
                })?;
            }
            let text =
                Vec::from_iter(reports.iter().map(|report| plan::render(report, request.on_conflict, LINES)));
            let has = |outcome| reports.iter().any(|report| report.outcome == outcome);
            let worst = [PlanOutcome::Conflict, PlanOutcome::Partial, PlanOutcome::Ready, PlanOutcome::Done];
            output::json(&json!({
                "outcome": worst.into_iter().find(|outcome| has(*outcome)).unwrap_or(PlanOutcome::Nothing),
                "failed": reports.iter().any(|report| !report.failures.is_empty()),
                "text": anstream::adapter::strip_str(&text.join("\n")).to_string(),
            }))?;
        }
    }
    Ok(Exit::Done)
}

/// Stops at the first plan that does not go through. A dry run can show only the first.
fn walk(engine: &Engine, turns: &Turns, request: &Request, dry_run: bool) -> anyhow::Result<Vec<PlanReport>> {
    let (mut reports, mut last) = (Vec::new(), None);
    while let Some(target) = engine.next_toward(turns)?.filter(|target| last.as_ref() != Some(target)) {
        // Taking a later turn along could take one that has just been entered.
        let request =
            Request { target: target.clone(), keep_later: !turns.entered.is_empty(), ..request.clone() };
        let report =
            if dry_run { engine.plan(&request, &Silent)? } else { engine.apply(&request, None, &Silent)? };
        let goes_on = report.id.is_some() && report.failures.is_empty();
        reports.push(report);
        if !goes_on {
            break;
        }
        last = Some(target);
    }
    Ok(reports)
}
