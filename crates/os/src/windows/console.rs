//! The console on standard input.

use std::io::{self, stdin};
use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::System::Console::{
    ENABLE_ECHO_INPUT, ENABLE_LINE_INPUT, ENABLE_PROCESSED_INPUT, GetConsoleMode, SetConsoleMode,
};

use super::check;

pub fn unechoed<T>(read: impl FnOnce() -> T) -> io::Result<T> {
    let (console, mut usual) = (stdin().as_raw_handle(), 0);
    // SAFETY: the calls check the handle, and `usual` outlives them.
    check(unsafe { GetConsoleMode(console, &raw mut usual) })?;
    let set = |mode| check(unsafe { SetConsoleMode(console, mode) });
    set(usual & !(ENABLE_ECHO_INPUT | ENABLE_LINE_INPUT | ENABLE_PROCESSED_INPUT))?;
    let answer = read();
    set(usual).map(|()| answer)
}
