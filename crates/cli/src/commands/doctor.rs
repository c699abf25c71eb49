//! `backstep doctor`: prove that hooks fire and that an undo works.

use anstream::println;
use backstep_agents::{Check, SERVICES, Verdict};
use backstep_engine::report::{ConnectionReport, Health};
use backstep_engine::services::Probe;

use super::setup::{project_root, shown};
use crate::{Context, Exit, output};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, context: &Context) -> anyhow::Result<Exit> {
    let mut checks = vec![store(context)];
    checks.extend(backstep_agents::examine(&context.env, &project_root(context)?));
    checks.extend(connections(context));
    let ok = checks.iter().all(|check| check.verdict != Verdict::Failed);
    if context.json {
        output::json(&serde_json::json!({ "ok": ok, "checks": checks }))?;
    } else {
        for check in &checks {
            let verdict = match check.verdict {
                Verdict::Passed => "ok",
                Verdict::Warning => "warning",
                Verdict::Failed => "FAILED",
            };
            println!("{verdict:<8} {:<18} {}", check.name, shown(&check.detail, context));
            if let Some(next) = &check.next {
                println!("{:<27} next: {}", "", shown(next, context));
            }
        }
        println!(
            "\n{}",
            if ok { "Backstep is protecting this project." } else { "This project is not protected." }
        );
    }
    Ok(if ok { Exit::Done } else { Exit::Failed })
}

/// The trial undo has a store of its own, so the real one is checked here.
fn store(context: &Context) -> Check {
    const NAME: &str = "store";
    match context.engine() {
        Ok(engine) if engine.settings().paused => {
            Check::failed(NAME, "protection is paused", "run `backstep resume`")
        }
        Ok(_) => Check::passed(NAME, context.env.store.to_string_lossy()),
        Err(error) => {
            Check::failed(NAME, format!("{error:#}"), "fix that, or point BACKSTEP_HOME at another folder")
        }
    }
}

/// A development database is often stopped, so one that cannot be reached is only a warning.
fn connections(context: &Context) -> Vec<Check> {
    let (Ok(engine), Ok(cwd)) = (context.engine_quietly(), context.cwd()) else { return Vec::new() };
    let check = |ConnectionReport { kind, name, gaps, health, .. }| {
        let kind = if kind == "postgres" { "database" } else { kind };
        match health {
            Some(Health::Failing { cause, next }) => Check::warning(kind, format!("{name}: {cause}"), next),
            _ if gaps.is_empty() => Check::passed(kind, name),
            _ => Check::warning(kind, gaps.join("; "), "connect as a role that can read every row"),
        }
    };
    let (connected, problems) = SERVICES.connections(&engine, &cwd, Probe::Thorough);
    let unlisted =
        problems.into_iter().map(|cause| Check::failed("connections", cause, "run `backstep connect` again"));
    let waiting = SERVICES.offers(&engine, &cwd).unwrap_or_default().into_iter().map(|one| {
        Check::warning(one.kind, format!("{} is not connected", one.describe()), "run `backstep connect`")
    });
    connected.into_iter().map(check).chain(unlisted).chain(waiting).collect()
}
