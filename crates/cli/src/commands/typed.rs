//! `backstep typed`: what the hooks of `shell-init` call around each command line.

use std::io::{Read, stdin};
use std::process::{Command, Stdio};

use anyhow::Context as _;
use backstep_engine::Typed;
use backstep_os::process::{detach, in_own_group};

use crate::output::{self, ProgressLine};
use crate::{Context, Exit};

#[derive(clap::Args)]
pub struct Args {
    moment: Moment,
    shell: String,
    number: u64,
    /// Of the last line that has ended
    status: i32,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Moment {
    /// The line is on standard input
    Begin,
    /// Leaves the work to another process, so that the prompt does not wait
    End,
    Record,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    if let Err(cause) = report(&args, context) {
        output::warn(&format!("this command may not be undoable: {cause:#}"));
    }
    Ok(Exit::Done)
}

fn report(args: &Args, context: &Context) -> anyhow::Result<()> {
    let cwd = context.cwd()?;
    let typed = Typed { shell: &args.shell, number: args.number, cwd: &cwd };
    match args.moment {
        Moment::Begin => {
            let mut line = Vec::new();
            stdin().read_to_end(&mut line)?;
            let engine = context.engine_quietly()?;
            engine.after_typed(&Typed { number: args.number.saturating_sub(1), ..typed }, args.status)?;
            let notices =
                engine.before_typed(&typed, &String::from_utf8_lossy(&line), &ProgressLine::default())?;
            notices.iter().for_each(|notice| output::warn(notice));
        }
        Moment::End => {
            let mut child =
                Command::new(context.env.executable.as_ref().context("cannot find Backstep's executable")?);
            child.args(["typed", "record", &args.shell, &args.number.to_string(), &args.status.to_string()]);
            // Out of the shell's group, so that a ctrl+c at the prompt does not reach it.
            in_own_group(&mut child)
                .current_dir("/")
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            detach(&mut child).spawn()?;
        }
        Moment::Record => context.engine_quietly()?.after_typed(&typed, args.status)?,
    }
    Ok(())
}
