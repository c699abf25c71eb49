//! `backstep connect` and `disconnect`.

use anstream::{eprintln, println};
use backstep_engine::databases::{Connection, Found};
use backstep_engine::{Engine, Error};

use crate::output::{self, CAUTION, GOOD, paint, safe};
use crate::{Context, Exit, prompt};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Postgres,
}

#[derive(clap::Args)]
pub struct Args {
    kind: Option<Kind>,
    /// A URL or key=value pairs, as psql takes them. Without one, those in the project's .env files are offered
    url: Option<String>,
    /// Connect the one that is found, without asking
    #[arg(long, short, conflicts_with = "url")]
    yes: bool,
    /// Connect this one of those that are found
    #[arg(long, value_name = "NAME", conflicts_with = "url")]
    found: Option<String>,
    /// Connect nothing, and keep agents from asking about this project
    #[arg(long, conflicts_with_all = ["url", "yes", "found"])]
    never_ask: bool,
}

#[derive(clap::Args)]
pub struct DisconnectArgs {
    kind: Kind,
    /// As `backstep status` shows it, or the database's name. Not needed if there is one
    name: Option<String>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let (engine, cwd) = (context.engine()?, context.cwd()?);
    let chosen = match &args.url {
        _ if args.never_ask => engine.never_offer(&cwd).map(|()| Vec::new())?,
        Some(url) => vec![engine.connection_to(url, &cwd)?],
        None => choose(&engine, &args, context)?,
    };
    let reports =
        chosen.iter().map(|connection| engine.connect(connection)).collect::<Result<Vec<_>, _>>()?;
    if context.json {
        output::json(&reports)?;
        return Ok(Exit::Done);
    }
    for report in &reports {
        println!("{} {} is watched {}.", paint(GOOD, "Connected."), safe(&report.name), report.watched);
        report.gaps.iter().for_each(|gap| println!("  {} {}", paint(CAUTION, "not covered"), safe(gap)));
    }
    if reports.is_empty() {
        println!("Nothing was connected. `backstep connect postgres` does it later.");
    }
    Ok(Exit::Done)
}

fn choose(engine: &Engine, args: &Args, context: &Context) -> anyhow::Result<Vec<Connection>> {
    let cwd = context.cwd()?;
    let (mut found, problems) = engine.find_databases(&cwd)?;
    problems.iter().for_each(|problem| output::warn(problem));
    found.retain(|one| args.found.as_ref().is_none_or(|name| *name == one.connection.name));
    let describe = |Found { connection, file, variable, is_local }: &Found| {
        let place = if *is_local { "on this machine" } else { "on another machine" };
        let file = output::path(&file.to_string_lossy(), &cwd.to_string_lossy());
        format!("{} ({place}; {} in {file})", safe(&connection.name), safe(variable))
    };
    if found.is_empty() {
        anyhow::bail!(
            "no such database is named in the project's .env files; run `backstep connect postgres URL`"
        );
    }
    if args.found.is_none() && !(args.yes && found.len() == 1) {
        if !prompt::interactive() {
            found.iter().for_each(|one| eprintln!("Found {}", describe(one)));
            return Err(
                Error::Usage("there is no terminal to ask at; choose one with --found NAME".into()).into()
            );
        }
        let answers =
            found.iter().map(|one| prompt::confirm(&format!("Connect {}?", describe(one)), one.is_local));
        let mut answers = answers.collect::<Result<Vec<_>, _>>()?.into_iter();
        found.retain(|_| answers.next() == Some(true));
    }
    Ok(found.into_iter().map(|one| one.connection).collect())
}

pub fn disconnect(args: DisconnectArgs, context: &Context) -> anyhow::Result<Exit> {
    let name = context.engine()?.disconnect(args.name.as_deref(), &context.cwd()?)?;
    if context.json {
        output::json(&serde_json::json!({ "disconnected": name }))?;
    } else {
        println!("{} is no longer watched, and its login is forgotten. Its history stays.", safe(&name));
    }
    Ok(Exit::Done)
}
