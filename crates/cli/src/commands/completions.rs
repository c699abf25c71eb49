//! `backstep completions`.

use clap::CommandFactory;

use crate::{Cli, Exit, output};

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut public_commands(), "backstep", &mut script);
    output::raw(&String::from_utf8_lossy(&script)).map(|()| Exit::Done)
}

/// The generators would offer the hidden commands too.
pub fn public_commands() -> clap::Command {
    let all = Cli::command();
    clap::Command::new("backstep")
        .version(env!("CARGO_PKG_VERSION"))
        .about(all.get_about().cloned().unwrap_or_default())
        .args(all.get_arguments().cloned())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()).cloned())
        .disable_help_subcommand(true)
}
