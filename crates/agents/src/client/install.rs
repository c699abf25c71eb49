//! Putting a client's hooks or extension, and its slash commands, into its folder, and taking them out again.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use backstep_engine::Environment;
use bstr::ByteSlice;
use serde_json::json;

use super::{Client, Hooks, WayIn};
use crate::{Change, Edits, Installation, Scope, edits, hook_entries, installation, json_file};

/// In the first line of each file that is Backstep's from top to bottom.
pub const SIGNATURE: &str = "Written by `backstep setup`, and removed by `backstep uninstall`.";
const COMMANDS: &str = "slash command";

pub fn is_signed(path: &Path) -> bool {
    edits::read(path).is_ok_and(|content| content.is_some_and(|content| content.contains_str(SIGNATURE)))
}

impl Client {
    /// Says whether it is there now.
    pub(super) fn install_way_in(&self, env: &Environment, scope: &Scope, edits: &mut Edits) -> bool {
        let (installation, path) = (Installation::new(env), self.file(env, scope));
        let is_there = match &self.way_in {
            WayIn::Hooks(hooks) => {
                let add = |content: &[u8]| hooks.add(content, &installation, self.name);
                edits.add(self.what, &path, &add, &|content| hooks.remove(content, self.name))
            }
            WayIn::Extension(extension) => {
                let (folder, written) =
                    (installation.agent_folder(self.name), extension.install(&installation, self.name));
                edits.record(self.what, &folder, Change::Installed, written)
                    && add_file(self.what, &path, &extension.loader_text(&installation, self.name), edits)
            }
        };
        for (name, text) in self.commands.iter().filter(|_| is_there) {
            let path = (self.folder)(env, scope).join(name);
            if !path.exists() || is_signed(&path) {
                add_file(COMMANDS, &path, &format!("# {SIGNATURE}\n{text}"), edits);
            }
        }
        is_there
    }

    /// In the opposite order, since the first receipt is the one that knows of a new folder.
    pub(super) fn remove_way_in(&self, env: &Environment, scope: &Scope, edits: &mut Edits) {
        let everywhere = |edits: &Edits, what, usual: Vec<PathBuf>| match scope {
            Scope::User => edits.files(what, usual),
            Scope::Project(_) => usual,
        };
        for (name, _) in self.commands.iter().rev() {
            let paths = everywhere(edits, COMMANDS, vec![(self.folder)(env, scope).join(name)]);
            paths
                .iter()
                .filter(|path| path.ends_with(name))
                .for_each(|path| remove_file(COMMANDS, path, edits));
        }
        for path in everywhere(edits, self.what, vec![self.file(env, scope)]) {
            match &self.way_in {
                // A damaged file that never named Backstep is no reason to stay installed.
                WayIn::Hooks(_) if !edits::may_name_backstep(&path) => {}
                WayIn::Hooks(hooks) => {
                    edits.remove(self.what, &path, &|content| hooks.remove(content, self.name))
                }
                WayIn::Extension(_) => remove_file(self.what, &path, edits),
            }
        }
        if matches!((scope, &self.way_in), (Scope::User, WayIn::Extension(_))) && !edits.has_failed() {
            let folder = Installation::new(env).agent_folder(self.name);
            // The store may be a shared folder, in which that name is someone else's.
            if folder.join("extension/link.js").exists() {
                edits.record(self.what, &folder, Change::Removed, installation::remove(&folder));
            }
        }
    }
}

impl Hooks {
    fn add(&self, content: &[u8], installation: &Installation, agent: &str) -> anyhow::Result<Vec<u8>> {
        self.syntax.edit(content, |root| {
            if let Some(version) = self.version.filter(|_| root.get("version").is_none()) {
                json_file::set(root, "version", &json!(version));
            }
            let command = hook_entries::command(installation, agent)?;
            let add =
                |event: &&str| hook_entries::add(root, event, agent, &(self.entry)(event, command.clone()));
            self.events.iter().try_for_each(add)
        })
    }

    fn remove(&self, content: &[u8], agent: &str) -> anyhow::Result<Vec<u8>> {
        self.syntax.edit(content, |root| {
            let had_hooks = root.get("hooks").is_some();
            self.events.iter().for_each(|event| hook_entries::remove(root, event, agent));
            if self.version.is_some() && had_hooks && root.properties().len() == 1 {
                json_file::remove(root, "version");
            }
            Ok(())
        })
    }
}

fn add_file(what: &'static str, path: &Path, text: &str, edits: &mut Edits) -> bool {
    let add = |content: &[u8]| {
        ensure!(
            content.is_empty() || content.contains_str(SIGNATURE),
            "Backstep did not write it; rename it"
        );
        Ok(text.as_bytes().to_vec())
    };
    edits.add(what, path, &add, &|_| Ok(Vec::new()))
}

fn remove_file(what: &'static str, path: &Path, edits: &mut Edits) {
    if is_signed(path) {
        edits.remove(what, path, &|_| Ok(Vec::new()));
        // Without its receipt it has only been emptied, and the client would complain of that.
        if path.metadata().is_ok_and(|file| file.len() == 0) {
            let _ = std::fs::remove_file(path);
        }
    }
}
