//! Walking with a watcher's help, and noting what a watcher would not tell the next scan.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use backstep_model::{Node, name_bytes};
use backstep_store::Result;
use backstep_store::tree::Tree;

use super::jobs::{Job, Wave};
use super::walk::{Place, Walker};
use crate::Changed;
use crate::changed::Extent;
use crate::disk::Stat;

impl<'a> Walker<'a> {
    /// What is about to be destroyed is looked at in full, whatever a watcher says.
    pub(super) fn changes_for(&self, job: &Job) -> Option<&'a Changed> {
        let (_, changed) = self.rules.watched.iter().find(|(root, _)| job.path.starts_with(root))?;
        (job.wave != Wave::Doomed && !self.content.has_lost_packs() && !changed.covers(&job.path))
            .then_some(changed)
    }

    pub(super) fn extent(&self, at: Place, path: &Path, stat: &Stat) -> Extent {
        match (at.changed, at.known.as_dir()) {
            (Some(changed), Some(dir)) if dir.complete => match changed.extent(path) {
                Extent::Nothing | Extent::Way if dir.meta.mtime != stat.meta.mtime => Extent::Entries,
                extent => extent,
            },
            _ => Extent::Everything,
        }
    }

    /// The listing of a folder in which only some subfolders changed.
    pub(super) fn follow_ways(&self, inside: Place, old: &Tree, changed: &Changed) -> Result<Tree> {
        let mut ways: Vec<&OsStr> = changed.ways(inside.folder_path).into_iter().collect();
        ways.retain(|name| !self.is_handed_off(inside.folder_path, name));
        let visit = |&name: &&OsStr| {
            let known = old.get(name_bytes(name)).unwrap_or(&Node::Absent);
            Ok((name_bytes(name).into(), self.visit(Place { name, known, near_sidecars: true, ..inside })?))
        };
        let seen = self.threads.map(&ways, (inside.depth, 1), visit)?;
        let entries: BTreeMap<_, _> = old.0.iter().cloned().chain(seen).collect();
        Ok(Tree(entries.into_iter().filter(|(_, node)| *node != Node::Absent).collect()))
    }

    pub(super) fn look_again(&self, folder: &Path) {
        let mut again = self.again.lock();
        if !again.folders.contains(folder) {
            again.folders.insert(folder.into());
        }
    }

    /// A write is reported only in the folder through which it was made, so a file with several names is looked at
    /// each time. Dependencies and git objects are often linked, and replaced rather than written.
    pub(super) fn note_hard_link(&self, at: Place, known: Option<&Node>, stat: &Stat) {
        if stat.stamp.links < 2
            || at.in_rebuildable
            || at.folder_path.ancestors().any(|folder| folder.ends_with(".git/objects"))
        {
            return;
        }
        self.look_again(at.folder_path);
        let is_known =
            |file: &backstep_model::File| file.stamp.inode == stat.stamp.inode && file.stamp.links > 1;
        if known.is_some_and(|known| !known.as_file().is_some_and(is_known)) {
            self.has_new_link.store(true, Relaxed);
        }
    }
}
