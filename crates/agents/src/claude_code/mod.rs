//! Claude Code: classic hooks for every client, and a mod that takes over where the client can load it.

mod answer;
mod asking;
mod dialog;
mod doctor;
mod event;
mod hook;
mod jobs;
mod keybindings;
mod mcp_calls;
mod offer;
mod outcome;
mod plugin;
mod servers;
mod settings;
mod turns;

use std::path::{Path, PathBuf};

use backstep_engine::{Environment, Progress};

use crate::{Agent, Change, Check, Edits, Installation, Scope, cursor, home, installation, wire};
pub use keybindings::undo_key;
pub use servers::{project_root, provision, shadow_command};

pub const NAME: &str = "claude-code";
const HOOKS: &str = "Claude Code hooks";
const MOD: &str = "Claude Code mod";
const KEYS: &str = "undo keys";

pub struct ClaudeCode;

impl Agent for ClaudeCode {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn is_present(&self, env: &Environment) -> bool {
        config_folder(env).is_dir() || client_path(env).is_some()
    }

    fn is_set_up(&self, env: &Environment, _: &Path) -> bool {
        plugin::mod_folder(&Installation::new(env)).is_dir()
    }

    fn advice(&self) -> &'static str {
        "To undo a run there, press alt+z or ctrl+x u, or type /backstep."
    }

    fn answer_hook(&self, env: &Environment, event: &[u8], progress: &dyn Progress) -> String {
        if let Some(answer) = cursor::answer_borrowed_hook(env, event, progress) {
            return answer;
        }
        match hook::handle(env, event, progress) {
            Ok(answer) => answer.to_json(),
            Err(error) => self.hook_failure(env, event, &format!("{error:#}")),
        }
    }

    fn hook_failure(&self, env: &Environment, event: &[u8], cause: &str) -> String {
        // By its text, since the event may be what could not be read.
        let is_before_call = String::from_utf8_lossy(event).contains("\"PreToolUse\"");
        let objection = is_before_call.then(|| backstep_engine::policy::after_failure(env, cause)).flatten();
        let hook_specific_output = objection.map(answer::Specific::objecting);
        answer::Answer { hook_specific_output, ..answer::Answer::with_notices(&[wire::failure(cause)]) }
            .to_json()
    }

    fn install(&self, env: &Environment, scope: &Scope, edits: &mut Edits) {
        let installation = Installation::new(env);
        let folder = plugin::folder(&installation);
        if !edits.record(MOD, &folder, Change::Installed, plugin::install(&installation)) {
            return;
        }
        let add = |content: &[u8]| settings::add(content, &installation);
        if !edits.add(HOOKS, &settings::path(env, scope), &add, &settings::remove) {
            return;
        }
        edits.add(KEYS, &keybindings::path(env), &keybindings::add, &keybindings::remove);
        let taken = keybindings::taken(env);
        if !taken.is_empty() {
            edits.note(format!("kept your own binding of {}", taken.join(" and ")));
        }
        servers::install(env, scope, edits);
    }

    fn uninstall(&self, env: &Environment, scope: &Scope, edits: &mut Edits) {
        servers::uninstall(env, scope, edits);
        let path = settings::path(env, scope);
        if let Scope::Project(_) = scope {
            return edits.remove(HOOKS, &path, &settings::remove);
        }
        // Keys first: the settings file came first, so its receipt is the one that knows of a new folder.
        for path in edits.files(KEYS, vec![keybindings::path(env)]) {
            edits.remove(KEYS, &path, &keybindings::remove);
        }
        for path in edits.files(HOOKS, vec![path]) {
            edits.remove(HOOKS, &path, &settings::remove);
        }
        if !edits.has_failed() {
            plugin::forget(&config_folder(env).join("plugins"), edits);
            let folder = plugin::folder(&Installation::new(env));
            edits.record(MOD, &folder, Change::Removed, installation::remove(&folder));
        }
    }

    fn unwrap(&self, env: &Environment, edits: &mut Edits) {
        servers::unwrap(env, edits);
    }

    fn examine(&self, env: &Environment, project: &Path) -> Vec<Check> {
        doctor::examine(env, project)
    }
}

fn config_folder(env: &Environment) -> PathBuf {
    home::folder(env, "CLAUDE_CONFIG_DIR", ".claude")
}

/// The client on `PATH`, or where its own installers put it.
pub fn client_path(env: &Environment) -> Option<PathBuf> {
    let usual = [env.home.join(".local/bin/claude"), config_folder(env).join("local/claude")];
    home::program(env, "claude").or_else(|| usual.into_iter().find(|path| path.is_file()))
}
