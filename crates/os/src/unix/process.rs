//! Starting, watching and ending processes.

use std::ffi::OsStr;
use std::io;
pub use std::os::unix::process::parent_id;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

/// What clients run a hook's command line with.
pub fn shell() -> Command {
    Command::new("/bin/sh")
}

/// A program as a user names it.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    Command::new(program)
}

pub fn is_alive(pid: u32) -> bool {
    Pid::from_raw(pid as i32).is_some_and(|pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}

/// Readies a command that will outlive this process. Here the new process does that itself, with [`leave_session`].
pub fn detach(command: &mut Command) -> &mut Command {
    command
}

/// So that ctrl+c in the agent's terminal does not reach this process.
pub fn leave_session() {
    let _ = rustix::process::setsid();
}

pub fn lower_priority() {
    let _ = rustix::process::nice(10);
}

pub fn in_own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Asks a child that was started [`in_own_group`] to leave, with all that it started, and then ends them.
pub fn end_group(child: &mut Child, grace: Duration) {
    for signal in [Signal::TERM, Signal::KILL] {
        let _ = kill_process_group(Pid::from_child(child), signal);
        std::thread::sleep(grace);
    }
}

/// Becomes the program, and returns only if it cannot be started.
pub fn exec(command: &mut Command) -> io::Error {
    command.exec()
}

pub fn fatal_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}

/// While this lives, what would interrupt this process goes to the program that it runs instead.
pub struct Foreground(Signals);

impl Foreground {
    pub fn new() -> io::Result<Self> {
        Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM]).map(Self)
    }

    pub fn run(&mut self, command: &mut Command) -> io::Result<ExitStatus> {
        let mut child = command.spawn()?;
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
            for signal in self.0.wait().filter(|&signal| signal != SIGCHLD) {
                if let Some(signal) = Signal::from_named_raw(signal)
                    .filter(|_| !matches!(signal, SIGINT | SIGQUIT) || !from_keyboard())
                {
                    let _ = kill_process(Pid::from_child(&child), signal);
                }
            }
        }
    }
}
