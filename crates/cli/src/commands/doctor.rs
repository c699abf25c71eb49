//! `backstep doctor`: prove that hooks fire and that an undo works.

use anstream::println;
use backstep_agents::{Check, Verdict};

use backstep_engine::databases::Connection;

use super::setup::{project_root, shown};
use crate::{Context, Exit, output};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, context: &Context) -> anyhow::Result<Exit> {
    let mut checks = vec![store(context)];
    checks.extend(backstep_agents::examine(&context.env, &project_root(context)?));
    checks.extend(databases(context));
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
fn databases(context: &Context) -> Vec<Check> {
    const NAME: &str = "database";
    let (Ok(engine), Ok(cwd)) = (context.engine_quietly(), context.cwd()) else { return Vec::new() };
    let check = |connection: &Connection| match engine.try_connection(connection) {
        Ok(gaps) if gaps.is_empty() => Check::passed(NAME, &connection.name),
        Ok(gaps) => Check::warning(NAME, gaps.join("; "), "connect as a role that can read every row"),
        Err(error) => {
            Check::warning(NAME, error.to_string(), "start it, or run `backstep connect postgres` again")
        }
    };
    match engine.connections_here(&cwd) {
        Ok(connections) => connections.iter().map(check).collect(),
        Err(error) => vec![Check::failed(NAME, error.to_string(), "run `backstep connect postgres` again")],
    }
}
