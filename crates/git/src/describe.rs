//! What a person would say has changed between two states of a git folder.

use std::collections::BTreeSet;
use std::rc::Rc;

use backstep_model::git::{RepoChange, RepoItem};
use backstep_model::{Change, Node, RawPath};
use backstep_store::Content;
use bstr::BString;

use crate::layout::{self, CONFIGS, STASH};
use crate::saved::{Nested, Reader, Repo, join};
use crate::{Git, Result, wording};

impl Git {
    /// Reads the meaning of a change to a git folder. The summary is empty for mere bookkeeping.
    pub fn describe(&self, content: &Content, change: Change) -> Result<RepoChange> {
        let reader = Reader::new(content);
        let (before, after) =
            (Repo::new(&reader, change.before.clone()), Repo::new(&reader, change.after.clone()));
        let Differences { work, losses } = Differences::between(&before, &after);
        let mut summary: Vec<_> = work.into_iter().chain(losses).collect();
        if reader.check().is_err() {
            summary = vec![RepoItem { key: RawPath::default(), text: "repository changed".into() }];
        }
        Ok(RepoChange { dir: change.path, before: change.before, after: change.after, summary })
    }
}

#[derive(Default)]
pub struct Differences {
    /// What somebody meant to do.
    pub work: Vec<RepoItem>,
    /// What a `git gc` may do by itself: expired log entries and pruned objects.
    pub losses: Vec<RepoItem>,
}

impl Differences {
    pub fn between<'a>(before: &Rc<Repo<'a>>, after: &Rc<Repo<'a>>) -> Self {
        let mut all = Self::default();
        Comparison { before, after, nest: b"", all: &mut all }.run();
        all
    }

    pub fn is_empty(&self) -> bool {
        self.work.is_empty() && self.losses.is_empty()
    }
}

struct Comparison<'a, 'c> {
    before: &'c Rc<Repo<'a>>,
    after: &'c Rc<Repo<'a>>,
    /// The path from the outermost git folder.
    nest: &'c [u8],
    all: &'c mut Differences,
}

impl Comparison<'_, '_> {
    fn run(mut self) {
        let (before, after) = (self.before, self.after);
        if before.node == after.node || before.node == Node::Unknown || after.node == Node::Unknown {
            return;
        }
        if before.is_broken_from(after) {
            return self.whole();
        }
        self.refs();
        self.stash();
        self.index();
        self.configs();
        self.plain_files();
        self.losses();
        for kind in [Nested::Worktrees, Nested::Submodules] {
            for path in Repo::nested_paths(kind, &[before, after]) {
                let (before, after) = (&before.nested(kind, &path), &after.nested(kind, &path));
                Comparison { before, after, nest: &join(self.nest, &path), all: self.all }.run();
            }
        }
    }

    fn item(&self, key: &[u8], text: impl Into<String>) -> RepoItem {
        RepoItem {
            key: RawPath::from_bytes(&join(self.nest, key)),
            text: wording::within(self.nest, text.into()),
        }
    }

    fn work(&mut self, key: impl AsRef<[u8]>, text: impl Into<String>) {
        let item = self.item(key.as_ref(), text);
        if !self.all.work.contains(&item) {
            self.all.work.push(item);
        }
    }

    fn whole(&mut self) {
        let (before, after) = (self.before, self.after);
        let what = match (before.is_sound(), after.is_sound()) {
            _ if before.changes(after, "").is_empty() => return,
            _ if before.node.as_dir().is_none() => "created",
            _ if after.node.as_dir().is_none() => "deleted",
            (true, true) if !before.is_like(after) => "replaced by one of another format",
            (true, true) => "changed by hand",
            (true, false) => "damaged",
            (false, true) => "repaired or initialised",
            (false, false) => "changed while damaged",
        };
        self.work("", if self.nest.is_empty() { format!("repository {what}") } else { what.into() });
    }

    fn refs(&mut self) {
        let Some((old, new)) = self.before.refs().zip(self.after.refs()) else {
            if self.before.has_other_ref_files(self.after) {
                self.work("refs", "refs changed, and were not all saved");
            }
            return;
        };
        for name in old.map.keys().chain(new.map.keys()).collect::<BTreeSet<_>>() {
            let (from, to) = (old.map.get(name), new.map.get(name));
            if from == to || name == STASH || layout::is_incidental(name) {
                continue;
            }
            match layout::operation(name) {
                Some(operation) => self.operation(operation),
                None => self.all.work.push(self.item(name, wording::ref_change(name, from, to))),
            }
        }
    }

    fn operation(&mut self, operation: &str) {
        self.work(operation, format!("unfinished {operation}: state changed"));
    }

    fn stash(&mut self) {
        let Some((old, new)) = self.before.stash().zip(self.after.stash()) else {
            return;
        };
        for (what, ours, theirs) in [("dropped", &old, &new), ("added", &new, &old)] {
            for entry in ours.iter().filter(|entry| !theirs.contains(entry)) {
                self.work(STASH, format!("stash: {what} {}", wording::stash_entry(entry)));
            }
        }
    }

    fn index(&mut self) {
        if !self.before.stages_same(self.after) {
            let paths = self.before.index().zip(self.after.index()).map(|(old, new)| old.differing(new));
            let paths =
                paths.map(|paths| wording::some_of(paths.into_iter().map(|path| wording::printable(path))));
            self.work("index", format!("index: {}", paths.as_deref().unwrap_or("changed")));
        }
    }

    fn configs(&mut self) {
        for name in CONFIGS.into_iter().filter(|name| !self.before.changes(self.after, name).is_empty()) {
            let configs = self.before.config(name).zip(self.after.config(name));
            let keys = configs.iter().flat_map(|(old, new)| old.differing(new));
            let keys = wording::some_of(keys.map(|key| wording::config_key(key)));
            self.work(name, format!("{name}: {}", if keys.is_empty() { "edited" } else { &keys }));
        }
    }

    fn plain_files(&mut self) {
        for change in self.before.plain_changes(self.after) {
            let path = change.path.as_bytes();
            let what = match (change.before.exists(), change.after.exists()) {
                (false, _) => "added",
                (_, false) => "deleted",
                _ => "changed",
            };
            match layout::operation(path) {
                Some(operation) => self.operation(operation),
                None if layout::is_incidental(path) => {}
                None => self.work(path, format!("{}: {what}", wording::printable(path))),
            }
        }
    }

    fn losses(&mut self) {
        let (before, after) = (self.before, self.after);
        // A deleted ref takes its log along, which goes without saying.
        let remains = |name: &BString| after.refs().is_some_and(|refs| refs.map.contains_key(name));
        let logs = before.lost_logs(after).into_iter().filter(|(name, _)| remains(name));
        let entries = logs.map(|(_, entries)| entries.len()).sum();
        if entries > 0 {
            let text = format!("reflog: {} removed", wording::count(entries, "entry", "entries"));
            self.all.losses.push(self.item(b"logs", text));
        }
        let losses = [
            ("objects", "objects: pruned", before.pruned(after).len()),
            ("objects", "objects: overwritten", before.overwritten(after).len()),
            ("lfs", "large files: pruned", before.lost_large_files(after).len()),
        ];
        for (key, text, _) in losses.into_iter().filter(|&(.., files)| files > 0) {
            self.all.losses.push(self.item(key.as_bytes(), text));
        }
    }
}
