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

/// The command line or URL in the entry that the client starts under this name in `folder`. Empty if none is found.
pub fn launch_of(env: &Environment, folder: &Path, server: &str) -> Vec<String> {
    let state = read_object(&state_file::path(env)).unwrap_or_default();
    let project = project::Project::seen_from(folder, env, &state);
    let shared = project.servers.iter().map(|(name, entry)| (name.as_str(), entry));
    let mut all = state_file::entries(&state["projects"][&project.key])
        .chain(shared)
        .chain(state_file::entries(&state));
    let words = match all.find(|(name, _)| *name == server).and_then(|(_, found)| entry::transport(found)) {
        Some(entry::Transport::Child { command, args }) => [vec![command], args].concat(),
        Some(entry::Transport::Remote { url, .. }) => vec![url],
        None => Vec::new(),
    };
    words.into_iter().map(|word| expanded(word, env)).collect()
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
