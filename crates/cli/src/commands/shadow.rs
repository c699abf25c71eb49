//! `backstep shadow`: what Claude Code starts in place of a server in a project's `.mcp.json`.

use anyhow::Context as _;

use crate::{Context, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The server's name in `.mcp.json`
    #[arg(long)]
    name: String,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let executable = std::env::current_exe().context("cannot find Backstep's own executable")?;
    let mut wrap = backstep_agents::claude_shadow(&context.env, &context.cwd()?, &args.name, &executable)?;
    Err(backstep_os::process::exec(&mut wrap))
        .with_context(|| format!("cannot start {}; check its entry in .mcp.json", args.name))
}
