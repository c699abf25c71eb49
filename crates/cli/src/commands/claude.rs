//! `backstep claude`: Claude Code, with ctrl+z as the undo key.

use std::ffi::OsString;

use anyhow::Context as _;

use crate::{Context, Exit, terminal_relay};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// Passed on to Claude Code
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

pub fn run(_: Args, context: &Context) -> anyhow::Result<Exit> {
    // Taken again from the process, because the parser keeps a leading `--` or `--json` for itself.
    let args: Vec<_> = std::env::args_os().skip(1).skip_while(|arg| arg != "claude").skip(1).collect();
    let client = backstep_agents::claude_path(&context.env)
        .context("cannot find `claude`; install Claude Code, or put it on PATH")?;
    // Print mode reads no keys, and a relay would swallow what is typed ahead for the shell.
    let prints = args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "-p" || arg == "--print");
    let undo_key = backstep_agents::claude_undo_key(&context.env).filter(|_| !prints);
    terminal_relay::run(&client, &args, undo_key).map(Exit::Code)
}
