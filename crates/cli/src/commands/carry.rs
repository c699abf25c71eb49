//! `backstep carry`, which an agent's extension runs for as long as its client does.

use std::path::PathBuf;

use crate::{Context, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The client's project
    project: PathBuf,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    backstep_mcp::carrier::carry(context.env.clone(), &args.project).map(|()| Exit::Done)
}
