//! `backstep exec`: any command as a run of its own. Its streams and exit status are passed on.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use backstep_engine::{Ending, Engine, Guard, Work};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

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
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let status = wait_for(&command, &mut signals);
    if let Ok((engine, guard)) = protected {
        let ending = match &status {
            Ok(status) if status.success() => Ending::Done,
            Ok(status) if status.signal().is_some() => Ending::Interrupted,
            _ => Ending::Failed,
        };
        match engine.release(&guard, ending) {
            Ok((_, outcome)) => outcome.notices.iter().for_each(|notice| output::warn(notice)),
            Err(cause) => output::warn(&format!("its changes are not recorded yet: {cause}")),
        }
    }
    // The statuses are a shell's.
    Ok(Exit::Code(match status {
        Ok(status) => status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8,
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

fn wait_for(command: &[OsString], signals: &mut Signals) -> io::Result<ExitStatus> {
    let mut child = Command::new(&command[0]).args(&command[1..]).spawn()?;
    // A terminal sends ctrl+c to the child too, and a second one means "quit now" to many programs.
    let from_keyboard = || {
        std::fs::File::open("/dev/tty").is_ok_and(|terminal| {
            rustix::termios::tcgetpgrp(terminal).is_ok_and(|group| group == rustix::process::getpgrp())
        })
    };
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for signal in signals.wait().filter(|&signal| signal != SIGCHLD) {
            if let Some(signal) = Signal::from_named_raw(signal)
                .filter(|_| !matches!(signal, SIGINT | SIGQUIT) || !from_keyboard())
            {
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}
