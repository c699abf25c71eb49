//! The ways that coding agents reach Backstep: their hook formats, and putting Backstep into their settings.
//!
//! To add an agent, describe it as a `client::Client` in a new module, or implement [`Agent`], and list it in [`AGENTS`].

mod calls;
mod check;
mod claude_code;
mod client;
mod codex;
mod cursor;
mod edits;
mod firebase;
mod gemini;
mod home;
mod hook_entries;
mod installation;
mod json_file;
mod opencode;
mod pi;
mod rehearsal;
mod servers;
mod setup;
mod shell;
mod toml_file;
mod wire;

use std::path::{Path, PathBuf};

use backstep_engine::services::{self, Services};
use backstep_engine::{Environment, Progress};

pub use calls::begin as begin_call;
pub use check::{Check, Verdict, examine, examine_installation};
pub use claude_code::{
    NAME as CLAUDE_CODE, client_path as claude_path, shadow_command as claude_shadow,
    undo_key as claude_undo_key,
};
pub use edits::{Change, Edits, Step};
pub use installation::Installation;
pub use setup::{Options, setup, uninstall, unwrap};
pub use shell::{ALIAS, Shell, startup_files};

pub const AGENTS: &[&dyn Agent] = &[
    &claude_code::ClaudeCode,
    &codex::CODEX,
    &cursor::CURSOR,
    &gemini::GEMINI,
    &opencode::OPENCODE,
    &pi::PI,
];

/// What `connect` finds. They are listed here because some are connected by editing an agent's settings.
pub const SERVICES: Services = Services(&[&services::Supabase, &services::Postgres, &firebase::Firebase]);

pub fn find_agent(name: &str) -> Option<&'static dyn Agent> {
    AGENTS.iter().copied().find(|agent| agent.name() == name)
}

/// Whose settings an installer edits.
#[derive(Clone, Debug)]
pub enum Scope {
    User,
    Project(PathBuf),
}

impl Scope {
    /// An agent's settings folder: the one of this name in a project, or else the user's.
    fn folder(&self, in_project: &str, users: impl FnOnce() -> PathBuf) -> PathBuf {
        match self {
            Self::User => users(),
            Self::Project(root) => root.join(in_project),
        }
    }
}

pub trait Agent: Sync {
    /// The name on the command line and in the journal.
    fn name(&self) -> &'static str;

    /// The name that people know it by.
    fn title(&self) -> &'static str;

    fn is_present(&self, env: &Environment) -> bool;

    /// Whether `setup` has been run for it, for every project or for this one.
    fn is_set_up(&self, env: &Environment, project: &Path) -> bool;

    /// What to tell the user after `setup`: how to undo there, and any step that is left to them.
    fn advice(&self) -> &'static str;

    /// Handles one hook event and returns what to print. A failure is part of the answer, so that the agent's
    /// call still runs and the user hears of it.
    fn answer_hook(&self, env: &Environment, event: &[u8], progress: &dyn Progress) -> String;

    /// What to print when [`Agent::answer_hook`] gave no answer. It denies a call only under `fail_closed`.
    fn hook_failure(&self, env: &Environment, event: &[u8], cause: &str) -> String;

    fn install(&self, env: &Environment, scope: &Scope, edits: &mut Edits);

    /// Uninstalling from [`Scope::User`] covers every project too, because the executable goes with it.
    fn uninstall(&self, env: &Environment, scope: &Scope, edits: &mut Edits);

    /// Puts back the MCP servers that [`Agent::install`] wrapped, and stops wrapping new ones.
    fn unwrap(&self, env: &Environment, edits: &mut Edits);

    /// Whether the agent is protected when it is started in `project`.
    fn examine(&self, env: &Environment, project: &Path) -> Vec<Check>;
}
