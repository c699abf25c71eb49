//! `backstep approvals`, `approve` and `deny`.

use anstream::println;
use backstep_engine::report::{ApprovalReport, ApprovalStatus, word};
use jiff::Timestamp;

use crate::output::{self, CAUTION, DIM, ID, brief, paint, safe, when};
use crate::{Context, Exit};

const VIA: &str = "cli";

#[derive(clap::Args)]
pub struct Args {
    /// Also those that were answered, or ran out of time, in the last day
    #[arg(long)]
    all: bool,
}

#[derive(clap::Args)]
pub struct ApproveArgs {
    /// As `backstep approvals` lists it
    id: String,
}

#[derive(clap::Args)]
pub struct DenyArgs {
    /// As `backstep approvals` lists it
    id: String,
    /// Tell the model why, or what to do instead
    #[arg(long, short = 'm', alias = "reason")]
    note: Option<String>,
}

pub fn list(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let calls = context.engine()?.approvals(args.all)?;
    if context.json {
        output::json(&calls)?;
        return Ok(Exit::Done);
    }
    for call in &calls {
        let status = match call.status {
            ApprovalStatus::Waiting => paint(
                CAUTION,
                format!("waiting, denied in {} s", call.expires.duration_since(Timestamp::now()).as_secs()),
            ),
            status => word(status),
        };
        let about =
            paint(DIM, format!("{}, {}, {}", safe(&call.agent), safe(&call.project), when(call.time)));
        // In full, since this is what the person says yes to.
        println!(
            "{}  {status}  {about}\n  {}: {}",
            paint(ID, &call.id),
            safe(&call.tool),
            safe(&call.summary)
        );
        println!("  {}", safe(&call.reason));
        output::deeds(&call.deeds, call.more_deeds).iter().for_each(|line| println!("    {line}"));
        println!();
    }
    match calls.iter().any(|call| call.status == ApprovalStatus::Waiting) {
        true => println!("`backstep approve ID` lets a call run, and `backstep deny ID` stops it."),
        false => println!("No call is waiting."),
    }
    Ok(Exit::Done)
}

pub fn approve(args: ApproveArgs, context: &Context) -> anyhow::Result<Exit> {
    answered("Approved", &context.engine()?.approve(&args.id, VIA)?, context)
}

pub fn deny(args: DenyArgs, context: &Context) -> anyhow::Result<Exit> {
    answered("Denied", &context.engine()?.deny(&args.id, VIA, args.note.as_deref())?, context)
}

fn answered(verb: &str, call: &ApprovalReport, context: &Context) -> anyhow::Result<Exit> {
    if context.json {
        output::json(call)?;
    } else {
        println!("{verb} {}: {}", safe(&call.tool), brief(&call.summary));
    }
    Ok(Exit::Done)
}
