//! `backstep shell-init`: the hooks that report a person's own commands to `backstep typed`.

use anyhow::Context as _;
use backstep_agents::{Installation, Shell};

use crate::{Context, Exit, output};

#[derive(clap::Args)]
#[command(after_help = "In ~/.zshrc or ~/.bashrc:  eval \"$(backstep shell-init zsh)\"
In config.fish:            backstep shell-init fish | source")]
pub struct Args {
    #[arg(value_parser = ["zsh", "bash", "fish"])]
    shell: String,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let (shell, script) = match args.shell.as_str() {
        "zsh" => (Shell::Zsh, include_str!("../../shell/init.zsh")),
        "bash" => (Shell::Bash, include_str!("../../shell/init.bash")),
        _ => (Shell::Fish, include_str!("../../shell/init.fish")),
    };
    // The installed copy outlives the npx cache.
    let installed = Some(Installation::new(&context.env).executable()).filter(|path| path.exists());
    let executable =
        installed.or(context.env.executable.clone()).context("cannot find Backstep's own executable")?;
    let path = executable.to_str().context("the executable's path is not valid UTF-8; move it")?;
    let started = jiff::Timestamp::now().as_second();
    let script =
        script.replace("@STARTED@", &format!("{started:x}")).replace("@BACKSTEP@", &shell.quote(path));
    output::raw(&script).map(|()| Exit::Done)
}
