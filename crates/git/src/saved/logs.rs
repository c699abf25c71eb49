//! The reflogs of a saved git folder, and the stash, which is one.

use std::collections::{BTreeMap, BTreeSet};

use backstep_model::Node;
use backstep_model::git::{LogEntry, RefTarget, StashEntry};
use bstr::BString;

use super::{Repo, join};
use crate::format::reflog;
use crate::format::reftable::Part;
use crate::layout::STASH;

/// Each log is oldest first.
pub type Logs = BTreeMap<BString, Vec<LogEntry>>;

impl Repo<'_> {
    /// The logs of `names`, without those that were not saved.
    pub fn logs(&self, names: impl IntoIterator<Item = BString>) -> Logs {
        let stack = self.format().reftable.then(|| self.stack(Part::Logs));
        let log = |name: &BString| match (&stack, self.at(join(b"logs", name))) {
            (Some(stack), _) => Some(stack.as_ref()?.log(name)),
            (None, Node::Absent | Node::Dir(_)) => Some(Vec::new()),
            (None, node) => Some(reflog::parse(&self.reader.bytes(&node)?)),
        };
        names.into_iter().filter_map(|name| log(&name).map(|log| (name, log))).collect()
    }

    /// The entries that `after` no longer has, the stash aside.
    pub fn lost_logs(&self, after: &Self) -> Logs {
        let mut names = self.logs_at_risk(after);
        names.retain(|name| name != STASH);
        if names.is_empty() {
            return Logs::new();
        }
        let (mut lost, kept) = (self.logs(names.clone()), after.logs(names));
        lost.retain(|name, entries| {
            let Some(kept) = kept.get(name) else {
                return false;
            };
            let kept: BTreeSet<_> = kept.iter().map(LogEntry::identity).collect();
            entries.retain(|entry| !kept.contains(&entry.identity()));
            !entries.is_empty()
        });
        lost
    }

    /// The refs whose logs did more than grow.
    fn logs_at_risk(&self, after: &Self) -> Vec<BString> {
        if self.format().reftable {
            let stack =
                (!self.changes(after, "reftable").is_empty()).then(|| self.stack(Part::Logs)).flatten();
            return stack.iter().flat_map(|stack| stack.logged_refs().cloned()).collect();
        }
        let mut names = Vec::new();
        for change in self.changes(after, "logs") {
            let (old, new) = (self.reader.bytes(&change.before), self.reader.bytes(&change.after));
            if !old.zip(new).is_some_and(|(old, new)| new.starts_with(&old)) {
                let files = self.reader.list(&self.node, change.path.as_bytes()).files;
                names.extend(files.keys().filter_map(|path| path.strip_prefix(b"logs/")).map(BString::from));
            }
        }
        names
    }

    /// Newest first; `None` where it was not saved.
    pub fn stash(&self) -> Option<Vec<StashEntry>> {
        match self.refs()?.map.get(STASH.as_bytes()) {
            Some(top) => Some(stash_of(Some(top), self.logs([STASH.into()]).pop_first()?.1)),
            None => Some(Vec::new()),
        }
    }
}

/// The stash that a ref and its log amount to, newest first.
pub fn stash_of(top: Option<&RefTarget>, log: Vec<LogEntry>) -> Vec<StashEntry> {
    let Some(RefTarget::Object(top)) = top else {
        return Vec::new();
    };
    // Moving the ref logs an entry of Backstep's own, which is still there if it was stopped midway.
    let logged = log.into_iter().rev().filter(|entry| entry.email != crate::live::EMAIL);
    let mut entries: Vec<_> = logged
        .map(|entry| StashEntry {
            object: entry.new.clone(),
            logged: Some(LogEntry { old: String::new(), ..entry }),
        })
        .collect();
    if entries.first().is_none_or(|newest| newest.object != *top) {
        entries.insert(0, StashEntry { object: top.clone(), logged: None });
    }
    entries
}
