//! Whether Claude Code, started in a given project, would be protected.

use std::path::{Path, PathBuf};
use std::process::Command;

use backstep_engine::Environment;
use serde_json::Value;

use super::{HOOKS, KEYS, MOD, client_path, keybindings, plugin, servers, settings};
use crate::rehearsal::{self, Script};
use crate::{Check, Installation, Scope, edits, hook_entries, json_file};

const SETUP: &str = "run `backstep setup`";
const SCRIPT: Script =
    Script { events: ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"], shell: "Bash" };

/// The client's settings files, strongest first.
struct Layers(Vec<(PathBuf, Value)>);

impl Layers {
    /// The strongest file that sets the value at `pointer`.
    fn find(&self, pointer: &str) -> Option<(&Path, &Value)> {
        self.0.iter().find_map(|(path, settings)| Some((path.as_path(), settings.pointer(pointer)?)))
    }

    fn hook(&self, event: &str) -> Option<(&Path, &str)> {
        self.0.iter().find_map(|(path, all)| {
            Some((path.as_path(), hook_entries::installed_command(all, event, super::NAME)?))
        })
    }
}

pub fn examine(env: &Environment, project: &Path) -> Vec<Check> {
    let mut checks = Vec::new();
    let mut layers = Layers(Vec::new());
    for path in [
        settings::managed_path(),
        settings::path(env, &Scope::Project(project.to_owned())),
        project.join(".claude/settings.json"),
        settings::path(env, &Scope::User),
    ] {
        match edits::read(&path).and_then(|content| json_file::parse(&content.unwrap_or_default())) {
            Ok(settings) => layers.0.push((path, settings)),
            Err(error) => checks.push(Check::warning(
                "Claude Code settings",
                format!("{}: {error:#}", path.display()),
                "repair that file, then run `backstep setup`",
            )),
        }
    }
    checks.push(hooks(&layers));
    if let Some((_, command)) = layers.hook("PreToolUse") {
        checks.push(rehearsal::rehearse(env, "Claude Code", command, &SCRIPT));
    }
    checks.extend([the_mod(env, &layers), keys(env)]);
    checks.extend(servers::examine(env, project));
    checks
}

fn hooks(layers: &Layers) -> Check {
    for switch in ["disableAllHooks", "allowManagedHooksOnly"] {
        if let Some((path, Value::Bool(true))) = layers.find(&format!("/{switch}")) {
            let next = format!("remove \"{switch}\" from {}", path.display());
            return Check::failed(HOOKS, format!("\"{switch}\" switches them off"), next);
        }
    }
    let missing: Vec<_> = settings::EVENTS.into_iter().filter(|event| layers.hook(event).is_none()).collect();
    match layers.hook("PreToolUse") {
        Some((path, _)) if missing.is_empty() => Check::passed(HOOKS, format!("in {}", path.display())),
        _ if missing.len() == settings::EVENTS.len() => Check::failed(HOOKS, "not installed", SETUP),
        _ => Check::failed(HOOKS, format!("none for {}", missing.join(", ")), SETUP),
    }
}

/// Without the mod the hooks still save everything, so these are warnings.
fn the_mod(env: &Environment, layers: &Layers) -> Check {
    let installation = Installation::new(env);
    match layers.find(&format!("/enabledPlugins/{}", plugin::ID)) {
        Some((_, Value::Bool(true))) => {}
        Some((path, _)) => {
            let next = format!("set \"{}\" to true in {}", plugin::ID, path.display());
            return Check::warning(MOD, "switched off, so there is no undo key", next);
        }
        None => return Check::warning(MOD, "not enabled, so there is no undo key", SETUP),
    }
    if !plugin::is_current(&installation) {
        return Check::warning(MOD, "its files are missing or from another version", SETUP);
    }
    let Some(client) = client_path(env) else {
        return Check::warning(
            MOD,
            "cannot find `claude` to try it with",
            "install Claude Code, or put it on PATH",
        );
    };
    let validated =
        Command::new(&client).args(["plugin", "validate"]).arg(plugin::mod_folder(&installation)).output();
    match validated {
        // A client from before mods passes the plugin without looking at the module.
        Ok(done) if done.status.success() && String::from_utf8_lossy(&done.stdout).contains("tool.run") => {
            Check::passed(MOD, format!("accepted by {}", client.display()))
        }
        Ok(_) => Check::warning(
            MOD,
            format!("{} cannot load it, so there is no undo key", client.display()),
            "update Claude Code; until then, undo with `backstep undo`",
        ),
        Err(error) => {
            Check::warning(MOD, format!("cannot run {}: {error}", client.display()), "reinstall Claude Code")
        }
    }
}

fn keys(env: &Environment) -> Check {
    let (bound, taken) = (keybindings::bound(env), keybindings::taken(env));
    if !bound.is_empty() {
        Check::passed(KEYS, bound.join(", "))
    } else if taken.is_empty() {
        Check::warning(KEYS, "not bound", SETUP)
    } else {
        let next =
            format!("free one in {}, then {SETUP}; or type /backstep", keybindings::path(env).display());
        Check::warning(KEYS, format!("you have bound {} to something else", taken.join(" and ")), next)
    }
}
