//! Plays the shell's part on the pseudo-terminal.
//!
//! The kernel ignores SIGTSTP for a process group whose parent is in another session, so a program started
//! straight from the relay could never suspend. This process is that parent, and stops whenever the program does.

use std::io::{self, stdin};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Pid, Signal, WaitStatus, getpid, kill_process, kill_process_group};
use signal_hook::consts::SIGCHLD;
use signal_hook::iterator::Signals;

use super::{FORWARDED_SIGNALS, news_of};

pub fn run(mut command: Command) -> io::Result<WaitStatus> {
    let mut signals = Signals::new(FORWARDED_SIGNALS.iter().chain(&[SIGCHLD]))?;
    let program = Pid::from_child(&command.process_group(0).spawn()?);
    // Both fail only if the program has ended already. It is stopped if it touched the terminal too early.
    let _ = rustix::termios::tcsetpgrp(stdin(), program);
    let _ = kill_process_group(program, Signal::CONT);
    loop {
        for signal in signals.wait().filter(|signal| *signal != SIGCHLD).filter_map(Signal::from_named_raw) {
            let _ = kill_process(program, signal);
        }
        match news_of(program)? {
            Some(status) if status.stopped() => {
                kill_process(getpid(), Signal::STOP)?;
                let _ = kill_process_group(program, Signal::CONT);
            }
            Some(status) => return Ok(status),
            None => {}
        }
    }
}
