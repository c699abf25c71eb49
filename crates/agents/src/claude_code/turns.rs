//! Tells a prompt that starts a turn from one typed over a running turn.
//!
//! Classic hooks report both the moment Enter is pressed. Starting a run then would close the record of a command
//! that is still changing files. The only sign is that the second kind repeats the turn's id, so that is kept.

use std::fs;
use std::path::PathBuf;

use backstep_engine::Environment;

use crate::Installation;
use crate::installation::write_private;

fn file(env: &Environment, session: &str) -> PathBuf {
    let name = blake3::hash(session.as_bytes()).to_string();
    Installation::new(env).agent_folder(super::NAME).join("turns").join(name)
}

/// A failure here only costs the distinction, so it counts as a new turn.
pub fn is_new(env: &Environment, session: &str, turn: &str) -> bool {
    let file = file(env, session);
    if fs::read(&file).is_ok_and(|last| last == turn.as_bytes()) {
        return false;
    }
    let _ = write_private(&file, turn.as_bytes(), 0o600);
    true
}

pub fn forget(env: &Environment, session: &str) {
    let _ = fs::remove_file(file(env, session));
}
