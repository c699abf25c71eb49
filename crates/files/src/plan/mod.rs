//! Planning: what each path should become, given the changes to take back and the present.
//! Nothing outside the store is written here, and only who has a database open is read.

mod database;
mod links;
mod merge;
mod structure;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use backstep_model::{Change, Conflict, DatabaseFiles, FileStep, Gap, Millis, Node, OnConflict};
use backstep_store::tree::Finder;
use backstep_store::{Content, Result};

pub use self::database::left_behind;
pub use self::links::LinkSearch;
pub use self::merge::is_text;

#[derive(Debug, Default)]
pub struct FilePlan {
    pub steps: Vec<FileStep>,
    pub conflicts: Vec<Conflict>,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    /// A later change is merged around, or is a conflict.
    Merge,
    /// A path that has changed since is left alone without a word: this was undone once already.
    OnlyIfUntouched,
}

/// Takes changes newest first, each on top of what the ones before it left.
pub struct Planner<'a> {
    content: &'a Content,
    databases: &'a dyn DatabaseFiles,
    finder: Finder<'a>,
    present: &'a Node,
    on_conflict: OnConflict,
    slots: BTreeMap<PathBuf, Slot>,
    conflicts: BTreeMap<PathBuf, String>,
    gaps: Vec<Gap>,
    /// A folder that went away, of which not all is known.
    vanished: Option<PathBuf>,
}

struct Slot {
    present: Node,
    target: Node,
    merged: bool,
    rebuildable: bool,
}

impl Slot {
    fn changes(&self) -> bool {
        self.target != self.present && !self.target.same_state(&self.present)
    }

    fn leave(&mut self) {
        self.target = self.present.clone();
    }
}

impl<'a> Planner<'a> {
    /// `present` is the top of a tree that is up to date for every path to be reversed.
    pub fn new(
        content: &'a Content,
        databases: &'a dyn DatabaseFiles,
        present: &'a Node,
        on_conflict: OnConflict,
    ) -> Self {
        let (slots, conflicts, gaps) = Default::default();
        Self {
            content,
            databases,
            finder: Finder::new(content),
            present,
            on_conflict,
            slots,
            conflicts,
            gaps,
            vanished: None,
        }
    }

    /// Takes back the change of one path. A folder here is the folder alone.
    pub fn reverse(&mut self, change: &Change, strictness: Strictness) -> Result<()> {
        let (content, on_conflict) = (self.content, self.on_conflict);
        let Change { path, before, after, rebuildable } = change;
        let slot = self.slot(path)?;
        slot.rebuildable = *rebuildable;
        if [before, after, &slot.target].contains(&&Node::Unknown) {
            self.gap(path, "was not scanned, so it is left as it is");
            return Ok(());
        }
        let after = &links::as_it_is_now(content, after, &slot.target)?.clone();
        let may_merge = strictness == Strictness::Merge && !rebuildable;
        match reversed(content, before, after, &slot.target, may_merge)? {
            Some((target, merged)) => (slot.target, slot.merged) = (target, slot.merged || merged),
            None => {
                if self.reverse_by_rows(change, may_merge)? {
                    return Ok(());
                }
                let slot = self.slot(path)?;
                let reason = conflict_reason(before, after, &slot.target);
                let is_special = slot.target == Node::Special;
                if on_conflict == OnConflict::Force && may_merge && !is_special {
                    (slot.target, slot.merged) = (before.clone(), false);
                }
                if may_merge && is_special {
                    self.blocked(path, "is now a pipe, socket or device, which has to be removed first");
                } else if may_merge {
                    self.conflicts.entry(path.to_path_buf()).or_insert(reason.into());
                }
                return Ok(());
            }
        }
        if before.as_dir().is_some_and(|dir| !dir.complete) && after.as_dir().is_none() {
            self.gap(path, "was only partly scanned, so some of it may not come back");
            if !rebuildable && !before.as_dir().is_some_and(|dir| dir.rebuildable) {
                self.vanished = Some(path.to_path_buf());
            }
        }
        Ok(())
    }

    /// `began` is the time of the oldest change, if that is known.
    pub fn finish(mut self, search: LinkSearch, began: Option<Millis>) -> Result<FilePlan> {
        self.adopt_moved_files()?;
        self.keep_what_spoiled_its_link()?;
        self.keep_what_may_have_moved(began);
        self.drop_what_is_not_saved();
        self.guard_databases()?;
        self.guard_servers();
        self.provide_parents()?;
        self.keep_occupied_folders()?;
        let mut steps = self.steps();
        self.relink(&mut steps, search)?;
        let conflict = |(path, reason): (PathBuf, String)| Conflict { path: path.into(), part: None, reason };
        Ok(FilePlan { steps, conflicts: self.conflicts.into_iter().map(conflict).collect(), gaps: self.gaps })
    }

    fn slot(&mut self, path: &Path) -> Result<&mut Slot> {
        use std::collections::btree_map::Entry;
        Ok(match self.slots.entry(path.to_owned()) {
            Entry::Occupied(slot) => slot.into_mut(),
            Entry::Vacant(slot) => {
                let present = self.finder.find(self.present, path)?;
                slot.insert(Slot { target: present.clone(), present, merged: false, rebuildable: false })
            }
        })
    }

    fn gap(&mut self, path: &Path, reason: impl ToString) {
        let rebuildable = self.slots.get(path).is_some_and(|slot| slot.rebuildable);
        self.gaps.push(Gap::at(path, reason).note_if(rebuildable));
    }

    /// A conflict that force cannot settle. It is then a gap, so that the undo does not pass for whole.
    fn blocked(&mut self, path: &Path, reason: &str) {
        if self.on_conflict == OnConflict::Force {
            self.conflicts.remove(path);
            self.gap(path, reason);
        } else {
            self.conflicts.insert(path.to_owned(), reason.into());
        }
    }

    /// Neither side of a step may be missing from the store: one is needed now, the other for a redo.
    fn drop_what_is_not_saved(&mut self) {
        for (path, slot) in self.slots.iter_mut().filter(|(_, slot)| !slot.target.same_body(&slot.present)) {
            let omission = |node: &Node| node.as_file()?.content.err();
            let reason = match (omission(&slot.target), omission(&slot.present)) {
                (Some(why), _) => format!("cannot come back: {why}"),
                (_, Some(why)) => format!("is left as it is, since it could not be saved first: {why}"),
                _ => continue,
            };
            slot.leave();
            self.gaps.push(Gap::at(path.as_path(), reason).note_if(slot.rebuildable));
        }
    }

    fn steps(&self) -> Vec<FileStep> {
        let changing = || self.slots.iter().filter(|(_, slot)| slot.changes());
        let is_retimed_folder = |slot: &Slot| matches!((&slot.present, &slot.target), (Node::Dir(a), Node::Dir(b)) if a.meta.same_access(&b.meta));
        let touched: std::collections::HashSet<_> = changing()
            .filter(|(_, slot)| !is_retimed_folder(slot))
            .filter_map(|(path, _)| path.parent())
            .collect();
        changing()
            .filter(|(path, slot)| !is_retimed_folder(slot) || touched.contains(path.as_path()))
            .map(|(path, slot)| FileStep {
                path: path.as_path().into(),
                from: slot.present.clone(),
                to: slot.target.clone(),
                merged: slot.merged,
                in_place: false,
                anew: false,
                link_to: None,
            })
            .collect()
    }
}

/// What `present` becomes with the change taken out, and whether that took a merge. `None` is a conflict.
fn reversed(
    content: &Content,
    before: &Node,
    after: &Node,
    present: &Node,
    may_merge: bool,
) -> Result<Option<(Node, bool)>> {
    let same_kind = |a: &Node, b: &Node| std::mem::discriminant(a) == std::mem::discriminant(b);
    let metadata_only = before.same_body(after);
    let (mut target, merged) = match (before, after, present) {
        (_, _, Node::Special) => return Ok(None),
        _ if links::are_relinked(before, after) && present.same_state(after) => (before.clone(), false),
        _ if metadata_only && !same_kind(present, after) => return Ok(Some((present.clone(), false))),
        _ if metadata_only || present.same_body(before) => (present.clone(), false),
        _ if present.same_body(after) => (before.clone(), false),
        (Node::File(before), Node::File(after), Node::File(present))
            if may_merge && !present.is_database() =>
        {
            match merge::lines(content, before, after, present)? {
                Some(merged) => (Node::File(merged), true),
                None => return Ok(None),
            }
        }
        _ => return Ok(None),
    };
    if let (true, Some(old), Some(new), Some(now), Some(meta)) =
        (same_kind(before, after), before.meta(), after.meta(), present.meta(), target.meta_mut())
    {
        let Some(access) = merge::access(old, new, now) else { return Ok(None) };
        let mtime = if metadata_only && now.mtime == new.mtime { old.mtime } else { meta.mtime };
        *meta = backstep_model::Meta { mtime, ..access };
    }
    Ok(Some((target, merged)))
}

fn conflict_reason(before: &Node, after: &Node, present: &Node) -> &'static str {
    match (before, after, present) {
        (_, _, Node::Absent) => "has been deleted or moved since",
        (_, Node::Absent, _) => "has been created again since, with other contents",
        (Node::Absent, _, _) => "has been changed since it was created",
        (Node::File(_), Node::File(_), Node::File(_)) => {
            "has been changed since, and the changes cannot be merged"
        }
        _ => "has been replaced since",
    }
}
