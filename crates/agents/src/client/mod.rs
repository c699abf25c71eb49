//! What Codex, Cursor, Gemini CLI, OpenCode and Pi have in common, which is all but their words.
//!
//! Each is a [`Client`]: how to read its events and write its answers, and where its settings are.

mod doctor;
pub mod event;
pub mod extension;
mod install;
pub mod patch;
mod respond;
mod typed;

use std::path::{Path, PathBuf};

use backstep_engine::{Environment, Progress};
use serde_json::Value;

use self::event::{Answer, Event, Payload};
use self::extension::Extension;
use crate::json_file::Syntax;
use crate::rehearsal::Script;
use crate::servers::Servers;
use crate::{Agent, Check, Edits, Scope, home, wire};

pub struct Client {
    pub name: &'static str,
    pub title: &'static str,
    /// Any of these on the `PATH` shows that it is installed, as does its folder.
    pub programs: &'static [&'static str],
    /// Its settings folder.
    pub folder: fn(&Environment, &Scope) -> PathBuf,
    /// What steps and checks call the way in.
    pub what: &'static str,
    pub way_in: WayIn,
    /// Slash commands, as files in its folder. One that the user has written stays.
    pub commands: &'static [(&'static str, &'static str)],
    pub servers: Servers,
    pub read: fn(&Payload) -> anyhow::Result<Event>,
    /// Is given the event's name.
    pub write: fn(&str, Answer) -> Value,
    /// The events that come before a call.
    pub gates: &'static [&'static str],
    pub rehearsal: Script,
    /// Whether the client will run what is installed in this file, when it is started in this project.
    pub examine: fn(&Environment, &Path, &Path) -> Option<Check>,
    pub advice: &'static str,
}

pub enum WayIn {
    Hooks(Hooks),
    Extension(Extension),
}

pub struct Hooks {
    pub file: &'static str,
    pub syntax: Syntax,
    pub events: &'static [&'static str],
    /// The entry for an event and a command.
    pub entry: fn(&str, String) -> Value,
    /// The `version` that the file must state.
    pub version: Option<u64>,
}

impl Client {
    fn file(&self, env: &Environment, scope: &Scope) -> PathBuf {
        (self.folder)(env, scope).join(match &self.way_in {
            WayIn::Hooks(hooks) => hooks.file,
            WayIn::Extension(extension) => extension.loader,
        })
    }
}

impl Agent for Client {
    fn name(&self) -> &'static str {
        self.name
    }

    fn title(&self) -> &'static str {
        self.title
    }

    fn is_present(&self, env: &Environment) -> bool {
        (self.folder)(env, &Scope::User).is_dir()
            || self.programs.iter().any(|name| home::program(env, name).is_some())
    }

    fn is_set_up(&self, env: &Environment, project: &Path) -> bool {
        self.installed_in(env, project).is_some()
    }

    fn advice(&self) -> &'static str {
        self.advice
    }

    fn answer_hook(&self, env: &Environment, event: &[u8], progress: &dyn Progress) -> String {
        let answer = wire::parse(event).and_then(|payload: Payload| {
            let answer = respond::respond(self, env, (self.read)(&payload)?, progress)?;
            Ok((self.write)(&payload.hook_event_name, answer).to_string())
        });
        answer.unwrap_or_else(|error| self.hook_failure(env, event, &format!("{error:#}")))
    }

    fn hook_failure(&self, env: &Environment, event: &[u8], cause: &str) -> String {
        // By its text, since the event may be what could not be read.
        let text = String::from_utf8_lossy(event);
        let gate = self.gates.iter().find(|gate| text.contains(&format!("\"{gate}\"")));
        let objection = gate.and_then(|_| backstep_engine::policy::after_failure(env, cause));
        let answer = Answer { for_user: vec![wire::failure(cause)], objection, ..Answer::default() };
        (self.write)(gate.unwrap_or(&""), answer).to_string()
    }

    fn install(&self, env: &Environment, scope: &Scope, edits: &mut Edits) {
        if self.install_way_in(env, scope, edits) {
            self.servers.wrap(env, scope, edits);
        }
    }

    fn uninstall(&self, env: &Environment, scope: &Scope, edits: &mut Edits) {
        self.servers.unwrap(env, scope, true, edits);
        self.remove_way_in(env, scope, edits);
    }

    fn unwrap(&self, env: &Environment, edits: &mut Edits) {
        self.servers.unwrap(env, &Scope::User, false, edits);
    }

    fn examine(&self, env: &Environment, project: &Path) -> Vec<Check> {
        self.checks(env, project)
    }
}
