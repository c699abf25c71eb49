//! `backstep snapshot`.

use anstream::println;

use crate::output::{self, ID, ProgressLine, paint, safe};
use crate::{Context, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// A name to know it by in the log
    #[arg(long)]
    label: Option<String>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let snapshot = context.engine()?.snapshot(
        &context.cwd()?,
        "cli",
        args.label.as_deref(),
        &ProgressLine::default(),
    )?;
    if context.json {
        output::json(&snapshot)?;
    } else {
        println!("Saved {} as {}", safe(&snapshot.project), paint(ID, &snapshot.id));
        snapshot.reason.iter().for_each(|reason| println!("Not all of it: {}", safe(reason)));
        println!("`backstep restore {}` goes back to it.", snapshot.id);
    }
    Ok(if snapshot.reason.is_some() { Exit::Partial } else { Exit::Done })
}
