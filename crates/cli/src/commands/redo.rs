//! `backstep redo`.

use backstep_engine::Target;

use super::review;
use crate::{Context, Exit};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: review::Flags,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    review::run(&context.engine_quietly()?, &args.flags.request(Target::Redo, context)?, &args.flags, context)
}
