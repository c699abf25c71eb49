//! Backstep's entries in the client's `settings.json`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use backstep_engine::Environment;
use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};

use super::{NAME, config_folder, event, plugin};
use crate::{Installation, Scope, json_file};

/// Only events that every 2.x client knows: one unknown name makes an old client drop all the hooks in the
/// file, the user's own included. Newer events go in the plugin.
pub const EVENTS: [&str; 6] =
    ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"];

/// Longer than the longest save, five minutes: when a hook times out, the command runs anyway.
const TIMEOUT_SECONDS: u32 = 360;

pub fn path(env: &Environment, scope: &Scope) -> PathBuf {
    match scope {
        Scope::User => config_folder(env).join("settings.json"),
        // The entries hold this machine's paths, so they stay out of the file that the team shares.
        Scope::Project(root) => root.join(".claude/settings.local.json"),
    }
}

/// What an organisation sets for all its users.
pub fn managed_path() -> PathBuf {
    match cfg!(target_os = "macos") {
        true => "/Library/Application Support/ClaudeCode/managed-settings.json".into(),
        false => "/etc/claude-code/managed-settings.json".into(),
    }
}

/// A matcher with Backstep's hook under it. The command is a shell line, as old clients ignore `args`.
pub fn hook_group(event: &str, installation: &Installation) -> anyhow::Result<Value> {
    let executable = installation.executable_text()?;
    let quoted = shlex::try_quote(&executable).context("the executable's path cannot be quoted")?;
    let hooks = json!([{ "type": "command", "command": format!("{quoted} hook {NAME}"), "timeout": TIMEOUT_SECONDS }]);
    Ok(match event.contains("ToolUse") {
        true => json!({ "matcher": event::watched_tools().join("|"), "hooks": hooks }),
        false => json!({ "hooks": hooks }),
    })
}

/// Recognises the hook of any installation, so that moving the store leaves no stale copy behind.
fn is_ours(command: &str) -> bool {
    matches!(shlex::split(command).as_deref(), Some([program, hook, agent])
        if Path::new(program).ends_with("backstep") && hook == "hook" && agent == NAME)
}

/// The command that `settings` runs for `event`, if it is Backstep's.
pub fn installed_command<'a>(settings: &'a Value, event: &str) -> Option<&'a str> {
    let groups = settings["hooks"][event].as_array()?;
    let hooks = groups.iter().filter_map(|group| group["hooks"].as_array()).flatten();
    hooks.filter_map(|hook| hook["command"].as_str()).find(|command| is_ours(command))
}

pub fn add(content: &[u8], installation: &Installation) -> anyhow::Result<Vec<u8>> {
    json_file::edit(content, |root| {
        let hooks = json_file::object(root, "hooks")?;
        for event in EVENTS {
            let (groups, wanted) = (json_file::array(&hooks, event)?, hook_group(event, installation)?);
            if !groups.elements().iter().any(|group| group.to_serde_value().as_ref() == Some(&wanted)) {
                remove_hook(&hooks, event);
                groups.append(json_file::input(&wanted));
            }
        }
        let source = json!({ "source": { "source": "directory", "path": plugin::folder(installation) } });
        json_file::set(&json_file::object(root, "extraKnownMarketplaces")?, plugin::MARKETPLACE, &source);
        json_file::set(&json_file::object(root, "enabledPlugins")?, plugin::ID, &json!(true));
        Ok(())
    })
}

pub fn remove(content: &[u8]) -> anyhow::Result<Vec<u8>> {
    json_file::edit(content, |root| {
        if let Some(hooks) = root.object_value("hooks") {
            for event in EVENTS {
                if remove_hook(&hooks, event) && json_file::remove_if_empty(&hooks, event) {
                    json_file::remove_if_empty(root, "hooks");
                }
            }
        }
        for (section, key) in
            [("extraKnownMarketplaces", plugin::MARKETPLACE), ("enabledPlugins", plugin::ID)]
        {
            if root.object_value(section).is_some_and(|entries| json_file::remove(&entries, key)) {
                json_file::remove_if_empty(root, section);
            }
        }
        Ok(())
    })
}

/// Says whether there was one. The user may have put hooks of their own in the same group.
fn remove_hook(hooks: &CstObject, event: &str) -> bool {
    let mut found = false;
    for group in json_file::objects_in(hooks, event) {
        for hook in json_file::objects_in(&group, "hooks") {
            if json_file::get(&hook, "command").is_some_and(|command| command.as_str().is_some_and(is_ours)) {
                found = true;
                hook.remove();
                if json_file::remove_if_empty(&group, "hooks") {
                    group.clone().remove();
                }
            }
        }
    }
    found
}
