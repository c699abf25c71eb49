//! Stands in for the relay on Windows, which has no suspending for ctrl+z to be taken from.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Context;

pub fn run(program: &Path, args: &[OsString], _undo_key: Option<&'static [u8]>) -> anyhow::Result<u8> {
    Err(backstep_os::process::exec(backstep_os::process::command(program).args(args)))
        .with_context(|| format!("cannot start {}", program.display()))
}
