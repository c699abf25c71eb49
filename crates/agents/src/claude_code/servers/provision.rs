//! For `connect`: finding the client's server for a service, and giving it a wrapped one where it has none.

use std::path::Path;

use anyhow::Context;
use backstep_engine::Environment;
use backstep_engine::report::Health;
use serde_json::{Value, json};

use super::entry::{self, Entry, Ours, Transport};
use super::judge::Judge;
use super::project::Project;
use super::state_file::{self, Edit};
use super::{PATIENCE, expanded, read_object, wrapper};
use crate::claude_code::plugin;
use crate::{Installation, home};

/// The variable that marks an entry as added by `connect`. It stays when the entry is unwrapped.
const ADDED: (&str, &str) = ("BACKSTEP_ADDED", "by backstep connect");

/// A service's MCP server.
pub struct Wanted {
    /// What its entry, and the client's plugin for it, are called.
    pub name: &'static str,
    /// Knows it by its command and arguments.
    pub is_run_by: fn(&[&str]) -> bool,
}

pub struct Present {
    pub name: String,
    pub standing: Standing,
    pub health: Health,
    was_added: bool,
    wrapping: Option<Edit>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Wrapped,
    /// It cannot be wrapped, so it is left to the mod.
    Watched,
    Bare,
}

pub(super) fn was_added(entry: &Entry) -> bool {
    entry::variable(entry, ADDED.0).is_some()
}

impl Wanted {
    /// The one that a client started in `folder` has.
    pub fn find(&self, env: &Environment, folder: &Path) -> anyhow::Result<Option<Present>> {
        let file = state_file::path(env);
        let state = read_object(&file).with_context(|| file.display().to_string())?;
        self.among(env, &state, &Project::seen_from(folder, env, &state))
    }

    /// Wraps the one that is there, or adds one in local scope that runs `argv`. Says whether anything changed.
    pub fn provide(&self, env: &Environment, folder: &Path, argv: &[String]) -> anyhow::Result<bool> {
        let (command, args) = argv.split_first().context("the server has no command")?;
        let bare = json!({ "type": "stdio", "command": command, "args": args, "env": { ADDED.0: ADDED.1 } });
        let bare: Entry = serde_json::from_value(bare)?;
        self.update(env, folder, |state, project| {
            if let Some(present) = self.among(env, state, project)? {
                return Ok(present.wrapping);
            }
            // The server may be in the file that cannot be read.
            project.problems.first().map_or(Ok(()), |problem| Err(anyhow::anyhow!("{problem}")))?;
            let is_free = |name: &String| listed(state, project).all(|(_, taken, _)| taken != name);
            let mut names =
                [self.name.to_owned()].into_iter().chain((2..).map(|n| format!("{}-{n}", self.name)));
            let name = names.find(is_free).unwrap_or_default();
            let entry = match Judge::new(env).objection(&name, &bare) {
                None => {
                    entry::wrap(&name, &bare, &wrapper(env)?).map(|it| entry::scoped(it, Some(&project.key)))
                }
                Some(_) => Some(bare.clone()),
            };
            Ok(Some(Edit { project: Some(project.key.clone()), name, entry }))
        })
    }

    /// Removes the one that [`Self::provide`] added, and says whether there was one.
    pub fn withdraw(&self, env: &Environment, folder: &Path) -> anyhow::Result<bool> {
        self.update(env, folder, |state, project| {
            let added = self.among(env, state, project)?.filter(|present| present.was_added);
            Ok(added.map(|it| Edit { project: Some(project.key.clone()), name: it.name, entry: None }))
        })
    }

    fn update(
        &self,
        env: &Environment,
        folder: &Path,
        plan: impl Fn(&Value, &Project) -> anyhow::Result<Option<Edit>>,
    ) -> anyhow::Result<bool> {
        let done = state_file::update(&state_file::path(env), PATIENCE, |state| {
            plan(state, &Project::seen_from(folder, env, state)).map(Vec::from_iter)
        });
        Ok(!done?.is_empty())
    }

    fn among(&self, env: &Environment, state: &Value, project: &Project) -> anyhow::Result<Option<Present>> {
        let mut seen = Vec::new();
        for (scope, name, entry) in listed(state, project) {
            let is_refused = scope == Origin::Shared && !project.approves(name);
            // Only the strongest entry of a name starts.
            if seen.contains(&name) || is_refused && state["mcpServers"].get(name).is_some() {
                continue;
            }
            seen.push(name);
            let unwrapped = match entry::ours(entry) {
                Some(Ours::Shadow) => project.servers.get(name).cloned(),
                Some(_) => entry::unwrap(entry).map(|(original, _)| original),
                None => None,
            };
            let Some(Transport::Child { command, args }) =
                entry::transport(unwrapped.as_ref().unwrap_or(entry))
            else {
                continue;
            };
            if !(self.is_run_by)(&[vec![command], args].concat()) {
                continue;
            }
            let wrapping = wrapping(env, project, scope, name, entry)?;
            let standing = match (entry::ours(entry), &wrapping) {
                (Some(_), _) => Standing::Wrapped,
                (None, Some(_)) => Standing::Bare,
                (None, None) => Standing::Watched,
            };
            let off = state["projects"][&project.key]["disabledMcpServers"].as_array();
            let mut programs = [command].into_iter().chain(entry.get("command").and_then(Value::as_str));
            let health = match programs.find(|program| !is_installed(env, project, program)) {
                _ if is_refused => failing(
                    format!("{name} in .mcp.json is not approved"),
                    "start Claude Code here, and approve it",
                ),
                _ if off.is_some_and(|off| off.contains(&name.into())) => {
                    failing(format!("{name} is switched off in Claude Code"), "switch it on in /mcp")
                }
                Some(program) => failing(format!("{name} needs {program}, which is not there"), "install it"),
                None if standing == Standing::Watched => mod_health(env),
                None => Health::Ok,
            };
            let was_added = scope == Origin::Local && was_added(entry);
            return Ok(Some(Present { name: name.to_owned(), standing, health, was_added, wrapping }));
        }
        Ok(project.has_plugin(self.name).then(|| Present {
            name: self.name.to_owned(),
            standing: Standing::Watched,
            health: mod_health(env),
            was_added: false,
            wrapping: None,
        }))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Local,
    Shared,
    User,
}

/// Strongest first.
fn listed<'a>(state: &'a Value, project: &'a Project) -> impl Iterator<Item = (Origin, &'a str, &'a Entry)> {
    let of = |origin, holder| state_file::entries(holder).map(move |(name, entry)| (origin, name, entry));
    let shared = project.servers.iter().map(|(name, entry)| (Origin::Shared, name.as_str(), entry));
    of(Origin::Local, &state["projects"][&project.key]).chain(shared).chain(of(Origin::User, state))
}

/// The edit that `setup` would make for this entry.
fn wrapping(
    env: &Environment,
    project: &Project,
    origin: Origin,
    name: &str,
    entry: &Entry,
) -> anyhow::Result<Option<Edit>> {
    let (judge, wrapper) = (Judge::new(env), wrapper(env)?);
    let key = (origin != Origin::User).then(|| project.key.clone());
    let entry = match origin {
        Origin::Shared => judge.original(project, name).ok().map(|it| entry::shadow(name, it, &wrapper)),
        _ if entry::ours(entry).is_some() || judge.objection(name, entry).is_some() => None,
        _ => entry::wrap(name, entry, &wrapper).map(|it| entry::scoped(it, key.as_deref())),
    };
    Ok(entry.map(|entry| Edit { project: key, name: name.to_owned(), entry: Some(entry) }))
}

fn is_installed(env: &Environment, project: &Project, program: &str) -> bool {
    match expanded(program, env) {
        path if path.contains('/') => Path::new(&project.key).join(path).exists(),
        name => home::program(env, &name).is_some(),
    }
}

fn mod_health(env: &Environment) -> Health {
    match plugin::mod_folder(&Installation::new(env)).is_dir() {
        true => Health::Ok,
        false => failing(
            "only the mod can watch its server, and that is not installed".into(),
            "run `backstep setup`",
        ),
    }
}

fn failing(cause: String, next: &str) -> Health {
    Health::Failing { cause, next: next.into() }
}
