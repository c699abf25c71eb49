//! The terminal on standard input.

use std::io::{self, stdin};

use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

/// Runs `read` while keys arrive one by one and are not shown. ctrl+c is then a key like any other, so it cannot
/// end the process while the terminal shows nothing.
pub fn unechoed<T>(read: impl FnOnce() -> T) -> io::Result<T> {
    let usual = tcgetattr(stdin())?;
    let mut hidden = usual.clone();
    hidden.local_modes.remove(LocalModes::ECHO | LocalModes::ISIG | LocalModes::ICANON);
    tcsetattr(stdin(), OptionalActions::Now, &hidden)?;
    let answer = read();
    tcsetattr(stdin(), OptionalActions::Now, &usual)?;
    Ok(answer)
}
