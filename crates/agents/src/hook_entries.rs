//! Backstep's entries under `hooks` in a client's settings. An entry is a hook, or a matcher with hooks under it.

use std::path::Path;

use anyhow::Context;
use jsonc_parser::cst::CstObject;
use serde_json::Value;

use crate::{Installation, json_file};

/// Longer than the longest save, five minutes: when a hook times out, the command runs anyway.
pub const TIMEOUT_SECONDS: u64 = 360;

/// A shell line.
pub fn command(installation: &Installation, agent: &str) -> anyhow::Result<String> {
    Ok(format!("{} hook {agent}", quoted(&installation.executable_text()?)?))
}

/// A drive stays outside the quotes: to PowerShell, a line that starts with one is a string and no command.
fn quoted(program: &str) -> anyhow::Result<String> {
    let (drive, rest) =
        program.split_at(if program.get(1..3) == Some(":/") && !program.starts_with('/') { 3 } else { 0 });
    Ok(format!("{drive}{}", shlex::try_quote(rest).context("the executable's path cannot be quoted")?))
}

/// Recognises the hook of any installation, so that moving the store leaves no stale copy behind.
pub fn is_ours(command: &str, agent: &str) -> bool {
    matches!(shlex::split(command).as_deref(), Some([program, hook, name])
        if ["backstep", "backstep.exe"].iter().any(|name| Path::new(program).ends_with(name)) && hook == "hook" && name == agent)
}

/// The command that `settings` runs for `event`, if it is Backstep's.
pub fn installed_command<'a>(settings: &'a Value, event: &str, agent: &str) -> Option<&'a str> {
    let entries = settings["hooks"][event].as_array()?;
    let hooks =
        entries.iter().flat_map(|entry| entry["hooks"].as_array().into_iter().flatten().chain([entry]));
    hooks.filter_map(|hook| hook["command"].as_str()).find(|command| is_ours(command, agent))
}

pub fn add(root: &CstObject, event: &str, agent: &str, wanted: &Value) -> anyhow::Result<()> {
    let hooks = json_file::object(root, "hooks")?;
    let entries = json_file::array(&hooks, event)?;
    if !entries.elements().iter().any(|entry| entry.to_serde_value().as_ref() == Some(wanted)) {
        remove_hook(&hooks, event, agent);
        entries.append(json_file::input(wanted));
    }
    Ok(())
}

pub fn remove(root: &CstObject, event: &str, agent: &str) {
    if let Some(hooks) = root.object_value("hooks")
        && remove_hook(&hooks, event, agent)
        && json_file::remove_if_empty(&hooks, event)
    {
        json_file::remove_if_empty(root, "hooks");
    }
}

/// Says whether there was one. The user may have put hooks of their own in the same group.
fn remove_hook(hooks: &CstObject, event: &str, agent: &str) -> bool {
    let runs_ours = |hook: &CstObject| {
        json_file::get(hook, "command")
            .is_some_and(|line| line.as_str().is_some_and(|line| is_ours(line, agent)))
    };
    let mut found = false;
    for entry in json_file::objects_in(hooks, event) {
        let mut goes = runs_ours(&entry);
        for hook in json_file::objects_in(&entry, "hooks").into_iter().filter(runs_ours) {
            found = true;
            hook.remove();
            goes |= json_file::remove_if_empty(&entry, "hooks");
        }
        if goes {
            found = true;
            entry.remove();
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_on_windows_never_starts_with_a_quote() {
        for user in ["dev", "two words", "é", "o'clock"] {
            let program = format!("C:/Users/{user}/.backstep/bin/backstep.exe");
            let line = format!("{} hook gemini", quoted(&program).unwrap());
            assert!(line.starts_with("C:/") && is_ours(&line, "gemini"), "{line}");
            assert_eq!(shlex::split(&line).unwrap()[0], program);
        }
    }
}
