//! Putting `backstep wrap` in front of the client's MCP servers, and taking it away again.

mod entry;
mod judge;
mod project;
pub mod provision;
mod reach;
mod shadow;
mod sign_in;
mod state_file;
mod survey;
mod unwrapping;
mod variables;
mod wrapping;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use backstep_engine::{Environment, Origin};
use serde_json::Value;

pub use self::project::root as project_root;
pub use self::shadow::command as shadow_command;
pub use self::survey::examine;
pub use self::unwrapping::{uninstall, unwrap};
pub use self::wrapping::install;
use super::answer::{Answer, ForMod};
use crate::{Installation, edits, json_file};

const SERVERS: &str = "MCP servers";
/// How long a command waits for the client's lock: long enough for an abandoned one to go stale.
const PATIENCE: Duration = Duration::from_secs(12);

pub fn at_start(env: &Environment, origin: &Origin) -> Answer {
    match wrapping::catch_up(env, origin.root.as_ref().unwrap_or(&origin.cwd)) {
        Ok(names) => Answer { backstep: Some(ForMod::Reconnect(names)), ..Answer::default() },
        Err(error) => Answer::with_notices(&[format!("new MCP servers are not wrapped: {error:#}")]),
    }
}

/// Wraps what was added or approved during the session, in time for the next start, which reports any failure.
pub fn at_end(env: &Environment, origin: &Origin) {
    at_start(env, origin);
}

/// A missing file is an empty object.
fn read_object(path: &Path) -> anyhow::Result<Value> {
    json_file::parse(&edits::read(path)?.unwrap_or_default())
}

fn wrapper(env: &Environment) -> anyhow::Result<entry::Wrapper> {
    let executable = Installation::new(env).executable_text()?;
    Ok(entry::Wrapper { executable, store: env.store.to_string_lossy().into_owned() })
}

/// `text` as the client would expand it.
fn expanded(text: &str, env: &Environment) -> String {
    variables::expand(text, |name, default| {
        let value =
            env.vars.get(std::ffi::OsStr::new(name)).map(|value| value.to_string_lossy().into_owned());
        value.or(default.map(Into::into))
    })
}

/// `wrapped a, b`, unless there are none.
fn listing<'a>(verb: &str, edits: impl Iterator<Item = &'a state_file::Edit>) -> Option<String> {
    let names: BTreeSet<_> = edits.map(|edit| edit.name.as_str()).collect();
    (!names.is_empty()).then(|| format!("{verb} {}", Vec::from_iter(names).join(", ")))
}
