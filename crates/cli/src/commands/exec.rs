//! `backstep exec`: any command as a run of its own. Its streams and exit status are passed on.

use std::ffi::OsString;
use std::io::ErrorKind;

use backstep_engine::{Ending, Engine, Guard, Work};
use backstep_os::process::{self, Foreground, fatal_signal};

use crate::output::{self, ProgressLine};
use crate::{Context, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The program and its arguments, after `--`
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

pub fn run(Args { command }: Args, context: &Context) -> anyhow::Result<Exit> {
    let protected = protect(&command, context)
        .inspect_err(|cause| output::warn(&format!("this is not protected: {cause:#}")));
    // Held until the end, so that a second ctrl+c cannot stop the changes from being recorded.
    let mut foreground = Foreground::new()?;
    let status = foreground.run(process::command(&command[0]).args(&command[1..]));
    if let Ok((engine, guard)) = protected {
        let ending = match &status {
            Ok(status) if status.success() => Ending::Done,
            Ok(status) if fatal_signal(*status).is_some() => Ending::Interrupted,
            _ => Ending::Failed,
        };
        match engine.release(&guard, ending) {
            Ok((_, outcome)) => outcome.notices.iter().for_each(|notice| output::warn(notice)),
            Err(cause) => output::warn(&format!("its changes are not recorded yet: {cause}")),
        }
    }
    // The statuses are a shell's.
    Ok(Exit::Code(match status {
        Ok(status) => fatal_signal(status).map(|signal| 128 + signal).or(status.code()).unwrap_or(1) as u8,
        Err(cause) => {
            output::warn(&format!("cannot run {}: {cause}", command[0].display()));
            if cause.kind() == ErrorKind::NotFound { 127 } else { 126 }
        }
    }))
}

fn protect(command: &[OsString], context: &Context) -> anyhow::Result<(Engine, Guard)> {
    let engine = context.engine()?;
    let guard =
        engine.protect(&context.cwd()?, "cli", Work::Program(command.to_vec()), &ProgressLine::default())?;
    guard.notices.iter().for_each(|notice| output::warn(notice));
    Ok((engine, guard))
}
