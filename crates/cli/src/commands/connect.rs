//! `backstep connect` and `disconnect`.

use std::io::Read;

use anstream::{eprintln, print, println};
use backstep_agents::SERVICES;
use backstep_engine::report::ConnectionReport;
use backstep_engine::services::{Candidate, Findings, Service, Supabase, Wish};
use backstep_engine::{Engine, Error};
use clap::builder::PossibleValuesParser;

use crate::output::{self, CAUTION, GOOD, paint, safe};
use crate::{Context, Exit, prompt};

const LONGEST_SECRET: u64 = 64 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// Without one, every service that the project uses is offered
    #[arg(value_parser = PossibleValuesParser::new(SERVICES.kinds()))]
    kind: Option<String>,
    /// A connection string, as psql takes it, or a project's ref or URL. Without one, what the project names is offered
    #[arg(value_name = "URL|REF")]
    given: Option<String>,
    /// Read a connection string or an access token from standard input, which keeps it out of the process list
    #[arg(long, requires = "kind", conflicts_with_all = ["yes", "found"])]
    stdin: bool,
    /// Connect the one that is found, without asking
    #[arg(long, short, conflicts_with = "given")]
    yes: bool,
    /// Connect this one of those that are found; may be given more than once
    #[arg(long, value_name = "NAME", conflicts_with = "given")]
    found: Vec<String>,
    /// Connect nothing, and show what is found
    #[arg(long, conflicts_with_all = ["kind", "yes", "found"])]
    list: bool,
    /// Connect nothing, and keep agents from asking about this project
    #[arg(long, conflicts_with_all = ["given", "yes", "found", "list", "stdin"])]
    never_ask: bool,
}

#[derive(clap::Args)]
pub struct DisconnectArgs {
    #[arg(value_parser = PossibleValuesParser::new(SERVICES.kinds()))]
    kind: String,
    /// As `backstep status` shows it, or the database's name or project's ref. Not needed if there is one
    name: Option<String>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let (engine, cwd) = (context.engine()?, context.cwd()?);
    let outcomes = match &args.kind {
        _ if args.list && context.json => {
            return output::json(&SERVICES.find(&engine, &cwd)).map(|()| Exit::Done);
        }
        _ if args.list => Vec::new(),
        _ if args.never_ask => engine.never_offer(&cwd).map(|()| Vec::new())?,
        Some(kind) if args.given.is_some() || args.stdin => {
            let piped = args.stdin.then(read_secret).transpose()?;
            let is_secret = |text: &str| text.contains("://") || text.contains('=');
            let wish = match (args.given.as_deref(), piped.as_deref()) {
                (Some(text), None) if is_secret(text) => Wish { name: None, secret: Some(text) },
                (name, secret) => Wish { name, secret },
            };
            vec![Ok(SERVICES.get(kind)?.connect(&engine, wish, &cwd)?)]
        }
        _ => connect_found(&engine, &args, context)?,
    };
    let (mut reports, mut failures) = (Vec::new(), Vec::new());
    for outcome in outcomes {
        match outcome {
            Ok(report) => reports.push(report),
            Err(cause) => failures.push(cause),
        }
    }
    let fatal = if reports.is_empty() { failures.pop() } else { None };
    failures.iter().for_each(complain);
    fatal.map_or(Ok(()), Err)?;
    if context.json {
        output::json(&reports)?;
    } else {
        reports.iter().for_each(announce);
        if args.kind.is_none() && !args.never_ask {
            print!("{}", SERVICES.overview(&engine, &cwd));
        } else if reports.is_empty() {
            println!("Nothing was connected. `backstep connect` does it later.");
        }
    }
    Ok(if failures.is_empty() { Exit::Done } else { Exit::Partial })
}

fn announce(report: &ConnectionReport) {
    println!("{} {} is watched {}.", paint(GOOD, "Connected."), safe(&report.name), report.watched);
    report.gaps.iter().for_each(|gap| println!("  {} {}", paint(CAUTION, "not covered"), safe(gap)));
}

fn complain(cause: &Error) {
    eprintln!("{} {}", paint(CAUTION, "Not connected:"), safe(&cause.to_string()));
}

fn read_secret() -> anyhow::Result<String> {
    let text = match prompt::interactive() {
        true => prompt::secret("Connection string or access token:")?,
        false => std::io::read_to_string(std::io::stdin().take(LONGEST_SECRET))?,
    };
    let text = text.trim_start_matches('\u{feff}').trim();
    anyhow::ensure!(
        !text.is_empty(),
        Error::Usage("standard input held no connection string or token".into())
    );
    Ok(text.to_owned())
}

fn connect_found(
    engine: &Engine,
    args: &Args,
    context: &Context,
) -> anyhow::Result<Vec<Result<ConnectionReport, Error>>> {
    let cwd = context.cwd()?;
    let Findings { mut found, problems } = match &args.kind {
        Some(kind) => SERVICES.get(kind)?.find(engine, &cwd)?,
        // Its problems are part of the overview.
        None => Findings { problems: Vec::new(), ..SERVICES.find(engine, &cwd) },
    };
    problems.iter().for_each(|problem| output::warn(problem));
    if let Some(name) = args.found.iter().find(|name| found.iter().all(|one| one.name != **name)) {
        anyhow::bail!("{name} is not among what the project names; `backstep connect --list` shows that");
    }
    if let Some(kind) = args.kind.as_ref().filter(|_| found.is_empty()) {
        anyhow::bail!(
            "the project's files name nothing of {kind}; `backstep connect --help` says how to name it yourself"
        );
    }
    // Naming the service connects afresh, as after a change of password.
    found.retain(|one| match &args.found[..] {
        [] => args.kind.is_some() || !one.is_connected,
        names => names.contains(&one.name),
    });
    let is_agreed = !args.found.is_empty() || args.yes && found.len() == 1;
    if !is_agreed && !found.is_empty() && !prompt::interactive() {
        found.iter().for_each(|one| eprintln!("Found {}: --found {}", one.describe(), safe(&one.name)));
        return Err(Error::Usage("there is no terminal to ask at; choose with --found NAME".into()).into());
    }
    let mut outcomes = Vec::new();
    for one in &found {
        if is_agreed || prompt::confirm(&format!("Connect {}?", one.describe()), one.is_local)? {
            outcomes.push(connect_one(engine, one, context)?);
        }
    }
    Ok(outcomes)
}

/// If what was found does not work, a person at a terminal may give something that does.
fn connect_one(
    engine: &Engine,
    one: &Candidate,
    context: &Context,
) -> anyhow::Result<Result<ConnectionReport, Error>> {
    let (service, cwd) = (SERVICES.get(one.kind)?, context.cwd()?);
    match (service.connect(engine, one.wish(), &cwd), one.needs) {
        (Err(cause), Some(needs)) if prompt::interactive() => {
            complain(&cause);
            Ok(match &*prompt::secret(&format!("Paste {needs}, or press Enter to skip:"))? {
                "" => Err(Error::Refused(format!("{} was skipped", one.name))),
                secret => service.connect(engine, Wish { secret: Some(secret), ..one.wish() }, &cwd),
            })
        }
        (outcome, _) => Ok(outcome),
    }
}

/// For `setup`. A failure here leaves the installation as good as it was.
pub(super) fn offer(may_ask: bool, context: &Context) -> anyhow::Result<()> {
    let (engine, cwd) = (context.engine_quietly()?, context.cwd()?);
    let waiting = SERVICES.offers(&engine, &cwd)?;
    if may_ask && waiting.iter().any(|one| one.kind == Supabase.kind()) {
        println!(
            "\nThis project uses Supabase. Once it is connected, changes to its database can be undone too."
        );
        let secret = prompt::secret("Paste its connection string, or press Enter to skip:")?;
        if !secret.is_empty() {
            match Supabase.connect(&engine, Wish { name: None, secret: Some(&secret) }, &cwd) {
                Ok(report) => announce(&report),
                Err(cause) => complain(&cause),
            }
        }
    }
    for one in SERVICES.offers(&engine, &cwd)? {
        println!("`backstep connect` also protects {}.", safe(&one.title));
    }
    Ok(())
}

pub fn disconnect(args: DisconnectArgs, context: &Context) -> anyhow::Result<Exit> {
    let service = SERVICES.get(&args.kind)?;
    let name = service.disconnect(&context.engine()?, args.name.as_deref(), &context.cwd()?)?;
    if context.json {
        output::json(&serde_json::json!({ "disconnected": name }))?;
    } else {
        println!("{} is disconnected, and any login for it is forgotten. Its history stays.", safe(&name));
    }
    Ok(Exit::Done)
}
