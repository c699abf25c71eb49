//! Putting the client's entries back, for `unwrap` and `uninstall`.

use std::path::Path;

use anyhow::Context;
use backstep_engine::Environment;

use super::entry::{self, Entry, Ours};
use super::reach::{self, Reach};
use super::state_file::{self, Edit, Listed};
use super::{PATIENCE, SERVERS, listing, project, provision};
use crate::{Change, Edits, Installation, Scope, home};

/// Restores what `setup` wrapped, and turns catching up off.
pub fn unwrap(env: &Environment, edits: &mut Edits) {
    restore_all(env, edits, &|server| is_by_setup(server).then_some(Fate::Restored));
}

pub fn uninstall(env: &Environment, scope: &Scope, edits: &mut Edits) {
    let Scope::Project(root) = scope else {
        let is_meant = |server: &Listed| is_by_setup(server) || runs_installed(env, server.entry);
        return restore_all(env, edits, &|server| at_uninstall(server, is_meant(server)));
    };
    let (file, key) = (state_file::path(env), project::root(root).to_string_lossy().into_owned());
    let is_kept = reach::of(env, &file).everywhere;
    let fate = |server: &Listed| {
        at_uninstall(server, is_by_setup(server)).filter(|_| !is_kept && server.project == Some(&key))
    };
    restore(env, &file, |reach| reach.projects.retain(|known| *known != key), &fate, edits);
}

enum Fate {
    Restored,
    Removed,
}

/// A server that `connect` added goes with Backstep.
fn at_uninstall(server: &Listed, is_meant: bool) -> Option<Fate> {
    if provision::was_added(server.entry) { Some(Fate::Removed) } else { is_meant.then_some(Fate::Restored) }
}

fn is_by_setup(server: &Listed) -> bool {
    matches!(entry::ours(server.entry), Some(Ours::WrappedBySetup | Ours::Shadow))
}

/// Whether the entry needs the executable that `uninstall` deletes.
fn runs_installed(env: &Environment, entry: &Entry) -> bool {
    let Some(command) = entry.get("command").and_then(|command| command.as_str()) else { return false };
    let installed = Installation::new(env).executable();
    let is_installed = |path: &Path| {
        path == installed
            || path.canonicalize().is_ok_and(|real| installed.canonicalize().is_ok_and(|it| it == real))
    };
    match super::expanded(command, env).as_str() {
        "backstep" => home::program(env, "backstep").is_none_or(|found| is_installed(&found)),
        path => is_installed(Path::new(path)),
    }
}

fn restore_all(env: &Environment, edits: &mut Edits, fate: &dyn Fn(&Listed) -> Option<Fate>) {
    let mut files = reach::all(env);
    files.entry(state_file::path(env)).or_default();
    for file in files.keys() {
        restore(env, file, |reach| *reach = Reach::default(), fate, edits);
    }
}

fn restore(
    env: &Environment,
    file: &Path,
    narrow: impl FnOnce(&mut Reach),
    fate: &dyn Fn(&Listed) -> Option<Fate>,
    edits: &mut Edits,
) {
    // First, or a client that starts now would wrap them again.
    if let Err(error) = reach::change(env, file, narrow) {
        edits.record(SERVERS, file, Change::Removed, Err(error));
        return;
    }
    // A damaged file that never named Backstep is no reason to stay installed.
    if !crate::edits::may_name_backstep(file) {
        edits.record(SERVERS, file, Change::Removed, Ok(false));
        return;
    }
    let mut remarks = Vec::new();
    let done = state_file::update(file, PATIENCE, |state| {
        remarks.clear();
        state_file::servers(state)
            .filter_map(|server| Some(undo(&server, fate(&server)?, &mut remarks)))
            .collect()
    });
    let notes: Vec<_> = listing("put back", done.iter().flatten()).into_iter().chain(remarks).collect();
    edits.record(SERVERS, file, Change::Removed, done.map(|done| !done.is_empty()));
    if !notes.is_empty() {
        edits.note(notes.join("; "));
    }
}

fn undo(server: &Listed, fate: Fate, remarks: &mut Vec<String>) -> anyhow::Result<Edit> {
    let name = server.name;
    match entry::ours(server.entry) {
        _ if matches!(fate, Fate::Removed) => {
            remarks.push(format!("{name} was added by `backstep connect`, and is removed"));
            Ok(server.becomes(None))
        }
        Some(Ours::Shadow) => Ok(server.becomes(None)),
        Some(Ours::OwnServer) => {
            remarks.push(format!("{name} was Backstep's own server, and is removed"));
            Ok(server.becomes(None))
        }
        ours => {
            let (original, dropped) = ours.and_then(|_| entry::unwrap(server.entry)).with_context(|| {
                format!(
                    "\"{name}\" runs Backstep but names no server after `--` or `--url`; correct or remove it"
                )
            })?;
            if !dropped.is_empty() {
                remarks.push(format!("{name} no longer has the wrapper's {}", dropped.join(" ")));
            }
            Ok(server.becomes(Some(original)))
        }
    }
}
