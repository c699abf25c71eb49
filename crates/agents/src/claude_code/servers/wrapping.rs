//! Bringing the client's entries up to date: at `setup`, and whenever the client starts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use backstep_engine::Environment;
use serde_json::Value;

use super::entry::{self, Entry, Ours, Wrapper};
use super::judge::Judge;
use super::project::{self, Project};
use super::reach::{self, Reach};
use super::state_file::{self, Edit, Listed};
use super::{PATIENCE, SERVERS, listing, read_object, wrapper};
use crate::{Change, Edits, Scope};

/// The client waits for this, and will start again.
const PATIENCE_AT_START: Duration = Duration::from_secs(1);

pub fn install(env: &Environment, scope: &Scope, edits: &mut Edits) {
    let file = state_file::path(env);
    let widen = |reach: &mut Reach| match scope {
        Scope::User => reach.everywhere = true,
        Scope::Project(root) => drop(reach.projects.insert(project::root(root).to_string_lossy().into())),
    };
    let folders = |state: &Value| match scope {
        Scope::User => state_file::projects(state).map(|(key, _)| key.into()).collect(),
        Scope::Project(root) => vec![root.clone()],
    };
    let done = reach::change(env, &file, widen)
        .and_then(|_| state_file::update(&file, PATIENCE, |state| plan(env, &file, state, folders(state))));
    let is_wrapped = |edit: &&Edit| edit.entry.as_ref().and_then(entry::ours).is_some();
    let wrapped = listing("wrapped", done.iter().flatten().filter(is_wrapped));
    edits.record(SERVERS, &file, Change::Installed, done.map(|done| !done.is_empty()));
    wrapped.into_iter().for_each(|note| edits.note(note));
}

/// Gives the servers that a client started in `folder` must reconnect for the changes to take effect.
pub fn catch_up(env: &Environment, folder: &Path) -> anyhow::Result<Vec<String>> {
    let file = state_file::path(env);
    if reach::of(env, &file) == Reach::default() {
        return Ok(Vec::new());
    }
    let done =
        state_file::update(&file, PATIENCE_AT_START, |state| plan(env, &file, state, vec![folder.into()]))
            .with_context(|| file.display().to_string())?;
    if done.is_empty() {
        return Ok(Vec::new());
    }
    let state = read_object(&file)?;
    let project = Project::seen_from(folder, env, &state);
    let record = &state["projects"][&project.key];
    let is_in_use = |edit: &Edit| {
        let is_local = record["mcpServers"].get(&edit.name).is_some();
        let is_winner = match &edit.project {
            Some(key) if *key != project.key => false,
            // Where a shadow has gone, the client itself must decide whether the original may start.
            Some(_) => is_local,
            None => !is_local && !project.servers.contains_key(&edit.name),
        };
        is_winner
            && !record["disabledMcpServers"].as_array().is_some_and(|off| off.contains(&edit.name[..].into()))
    };
    Ok(done.into_iter().filter(is_in_use).map(|edit| edit.name).collect())
}

/// The shadows that are looked at are those of the projects that hold `folders`.
fn plan(env: &Environment, file: &Path, state: &Value, folders: Vec<PathBuf>) -> anyhow::Result<Vec<Edit>> {
    // Read here, under the lock, so that nothing is wrapped behind the back of `unwrap`.
    let reach = reach::of(env, file);
    let (judge, wrapper) = (Judge::new(env), wrapper(env)?);
    let mut edits = Vec::new();
    for server in state_file::servers(state).filter(|server| reach.covers(server.project)) {
        let wanted = wanted(&server, &judge, &wrapper);
        edits.extend(wanted.filter(|wanted| wanted != server.entry).map(|entry| server.becomes(Some(entry))));
    }
    for folder in folders.iter().filter(|folder| folder.is_absolute() && folder.is_dir()) {
        let project = Project::seen_from(folder, env, state);
        // Old clients kept a record for each subfolder too; the root's own record speaks for them.
        let is_done = Path::new(&project.key) != folder && folders.contains(&PathBuf::from(&project.key));
        if reach.covers(Some(&project.key)) && !is_done {
            let shadows = shadows(
                &project,
                &Project::seen_from(project.key.as_ref(), env, state),
                state,
                &judge,
                &wrapper,
            );
            edits.retain(|edit| {
                shadows.iter().all(|new| (&new.project, &new.name) != (&edit.project, &edit.name))
            });
            edits.extend(shadows);
        }
    }
    Ok(edits)
}

fn wanted(server: &Listed, judge: &Judge, wrapper: &Wrapper) -> Option<Entry> {
    let Listed { name, entry, project } = *server;
    match entry::ours(entry) {
        None if judge.objection(name, entry).is_none() => {
            Some(entry::scoped(entry::wrap(name, entry, wrapper)?, project))
        }
        Some(Ours::WrappedBySetup) => match entry::unwrap(entry) {
            Some((original, own)) if own.is_empty() && judge.objection(name, &original).is_some() => {
                Some(original)
            }
            // The store may have moved. The rest may hold the user's changes.
            _ => {
                let mut entry = entry.clone();
                entry.insert("command".into(), wrapper.executable.as_str().into());
                Some(entry::scoped(entry, project))
            }
        },
        _ => None,
    }
}

/// A shadow applies throughout a repository, so it stands only for a server that is known from its root too.
fn shadows(here: &Project, root: &Project, state: &Value, judge: &Judge, wrapper: &Wrapper) -> Vec<Edit> {
    let record = &state["projects"][&here.key];
    let present = state_file::entries(record).filter(|(_, entry)| entry::ours(entry) == Some(Ours::Shadow));
    let new = here.servers.keys().filter(|name| record["mcpServers"].get(name).is_none());
    let all = present.map(|(name, entry)| (name, Some(entry))).chain(new.map(|name| (name.as_str(), None)));
    all.filter_map(|(name, current)| {
        let original = judge.original(root, name).and(judge.original(here, name));
        let entry = original.ok().map(|original| entry::shadow(name, original, wrapper));
        // An `env` that the user has given a shadow is no reason to write it again.
        let is_current = match (current, &entry) {
            (Some(current), Some(wanted)) => {
                *wanted == entry::shadow(name, current, wrapper)
                    && current.get("command") == wanted.get("command")
            }
            (current, wanted) => current.is_none() && wanted.is_none(),
        };
        (!is_current).then(|| Edit { project: Some(here.key.clone()), name: name.to_owned(), entry })
    })
    .collect()
}
