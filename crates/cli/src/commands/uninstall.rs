//! `backstep uninstall`: take out what `setup` put in.

use anstream::{eprintln, println};
use backstep_agents::Change;

use super::setup::{report, scope, shown};
use crate::{Context, Exit, prompt};

#[derive(clap::Args)]
pub struct Args {
    /// Remove only what `setup --project` added to this project
    #[arg(long)]
    project: bool,
    /// Also erase every project's history, for good
    #[arg(long, conflicts_with = "project")]
    delete_history: bool,
    /// Do not ask before erasing history
    #[arg(long, short)]
    yes: bool,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let store = shown(&context.env.store.to_string_lossy(), context);
    let question = format!("Erase all history in {store}? Nothing recorded there can be undone afterwards.");
    if args.delete_history && !args.yes && prompt::interactive() && !prompt::confirm(&question, false)? {
        eprintln!("Nothing was changed.");
        return Ok(Exit::Failed);
    }
    let steps = backstep_agents::uninstall(&context.env, &scope(args.project, context)?, args.delete_history);
    let exit = report(&steps, context)?;
    if context.json {
        return Ok(exit);
    }
    if steps.iter().any(|step| step.change == Change::Failed) {
        println!("\nBackstep is still partly installed. Fix the above, then run `backstep uninstall` again.");
    } else if steps.is_empty() {
        println!("There was nothing to remove.");
    } else {
        println!("\nRestart any agent that is running.");
        if !args.delete_history {
            println!("History is kept in {store}");
        }
    }
    Ok(exit)
}
