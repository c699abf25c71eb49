//! `backstep chore`, which Backstep starts by itself.

use std::path::PathBuf;

use backstep_engine::Chore;

use crate::{Context, Exit};

#[derive(clap::Subcommand)]
pub enum Args {
    Scan { project: PathBuf },
    Tidy,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let chore = match args {
        Args::Scan { project } => Chore::Scan(project),
        Args::Tidy => Chore::Tidy,
    };
    backstep_engine::run_chore(context.env.clone(), chore)?;
    Ok(Exit::Done)
}
