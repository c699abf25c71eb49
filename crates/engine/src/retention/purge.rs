//! Erasing every saved version of a path, or all of history.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::time::Duration;

use backstep_model::{Action, File, Gap, Hash, Omission, Weight, overlap};
use backstep_store::tree::{self, Rewriter};
use backstep_store::{ActionFilter, Store};

use super::CollectRequest;
use super::collect::ROWS;
use super::search::{Purpose, Search};
use crate::history::covered;
use crate::report::{PurgeReport, text};
use crate::{Engine, Environment, Error, Result, paths};

impl Engine {
    /// `path` is absolute, and may be a folder. History keeps its name, size and times.
    pub fn purge(&self, path: &Path) -> Result<PurgeReport> {
        let (turn, path) = (self.lock_for_tidying()?, paths::resolve(path));
        let (journal, content, bytes_before) = (&self.store.journal, &self.store.content, self.store.size()?);
        let erased = RefCell::new(HashSet::new());
        let mut eraser = Rewriter::new(content, |file: &mut File| {
            if let Ok(hash) = file.content {
                erased.borrow_mut().insert(hash);
                file.content = Err(Omission::Purged);
            }
        });
        // First, so that no action which begins from here on inherits an old version.
        self.alone(|| {
            let known = eraser.at(&tree::root(self.known()?), &path)?;
            content.commit()?;
            journal
                .write(|| self.set_known(&known).and_then(|()| self.drop_marks(|root| overlap(root, &path))))
        })?;
        let all = journal
            .actions(&ActionFilter::default())
            .map(|action| Ok(action?.id))
            .collect::<Result<Vec<_>>>()?;
        for ids in all.chunks(ROWS) {
            self.alone(|| {
                let actions = ids.iter().filter_map(|id| journal.action(id).transpose());
                let mut rows = Vec::new();
                for action in actions {
                    rows.extend(self.erase_from(action?, &path, &mut eraser)?);
                }
                content.commit()?;
                journal.write(|| {
                    rows.iter().try_for_each(|(action, effects)| {
                        effects.iter().try_for_each(|effect| journal.update_effect(effect))?;
                        Ok(journal.update_action(action)?)
                    })
                })
            })?;
        }
        // Even if nothing was found: an earlier purge may have been cut short, or the version may be garbage.
        let everything =
            CollectRequest { max_age: Some(Duration::MAX), max_bytes: Some(u64::MAX), ..Default::default() };
        self.collect_now(&turn, &everything, 0.0)?;
        let erased = erased.take();
        if erased.is_empty() {
            let path = path.display();
            return Err(Error::Refused(format!(
                "nothing is saved at {path}; `backstep log --path NAME` looks for a file by its name"
            )));
        }
        let (copies, still_named) = self.copies_of(&erased)?;
        // Collection leaves what is held apart alone.
        let mut held = content.held()?;
        held.retain(|file| erased.contains(&file.name) && !still_named.contains(&file.name));
        self.alone(|| Ok(content.release_held(&held)?))?;
        let (versions, bytes_after) = (erased.len(), self.store.size()?);
        Ok(PurgeReport {
            path: Some(text(&path)),
            versions,
            copies,
            is_on_disk: path.symlink_metadata().is_ok(),
            bytes_before,
            bytes_after,
        })
    }

    /// It opens the store itself, since this is also the way out of a full disk or a damaged journal.
    pub fn purge_all(env: &Environment) -> Result<PurgeReport> {
        match Self::open(env.clone()).and_then(|engine| engine.erase_all()) {
            Err(Error::Store(cause)) if cause.is_stuck() => {
                let bytes_before = Store::discard(&env.store)?;
                Ok(PurgeReport { bytes_before, ..Self::open(env.clone())?.erase_all()? })
            }
            other => other,
        }
    }

    fn erase_all(&self) -> Result<PurgeReport> {
        let (_turn, bytes_before) = (self.lock_for_tidying()?, self.store.size()?);
        let (journal, content) = (&self.store.journal, &self.store.content);
        self.alone(|| {
            journal.write_durably(|| journal.delete_everything())?;
            content.release_held(&[])?;
            backstep_store::layout::clear_scratch(self.store.dir())?;
            crate::policy::approvals::forget_settled(&self.env);
            content.compact(0.0, &|step| step().map(|()| true))?;
            Ok(journal.shrink(true)?)
        })?;
        Ok(PurgeReport { bytes_before, bytes_after: self.store.size()?, ..PurgeReport::default() })
    }

    /// The action and those of its effects that have changed, if any of it has.
    fn erase_from(
        &self,
        old: Action,
        path: &Path,
        eraser: &mut Rewriter<impl FnMut(&mut File)>,
    ) -> Result<Option<(Action, Vec<backstep_model::Effect>)>> {
        let (mut action, mut changed) = (old.clone(), Vec::new());
        if covered(&action).any(|place| overlap(&place, path)) {
            action.before = eraser.at(&tree::root(action.before), path)?.as_dir().map(|dir| dir.tree);
        }
        for old in self
            .store
            .journal
            .effects(&action.id)?
            .into_iter()
            .filter(|effect| overlap(effect.what.path(), path))
        {
            let (mut effect, inside) =
                (old.clone(), path.strip_prefix(old.what.path()).unwrap_or("".as_ref()));
            for node in effect.what.nodes_mut().into_iter().flatten() {
                *node = eraser.at(node, inside)?;
            }
            if effect != old {
                let is_touched = !matches!(&effect.what, backstep_model::What::File(change) if change.is_folder_metadata());
                action
                    .add_gap(Gap::at(path, Omission::Purged).weighing(Weight::Unsaved).note_if(!is_touched));
                changed.push(effect);
            }
        }
        Ok((action != old || !changed.is_empty()).then_some((action, changed)))
    }

    /// Other paths under which the same bytes are still saved, and which bytes those are.
    fn copies_of(&self, erased: &HashSet<Hash>) -> Result<(Vec<String>, HashSet<Hash>)> {
        let (journal, content, mut copies) = (&self.store.journal, &self.store.content, BTreeSet::new());
        let is_stored =
            |hash: &Hash| content.has(*hash).unwrap_or(true) || content.is_held(*hash).unwrap_or(true);
        let stored: HashSet<_> =
            erased.iter().filter(|hash| **hash != Hash::of(b"") && is_stored(hash)).collect();
        if stored.is_empty() {
            return Ok(Default::default());
        }
        let found = RefCell::new(HashSet::new());
        let is_copy = |hash, _: &File| {
            found.borrow_mut().extend(stored.get(&hash).copied());
            Ok(stored.contains(&hash))
        };
        let mut search = Search::new(self, Purpose::Copies, &is_copy);
        copies.extend(search.at("/".as_ref(), &tree::root(self.known()?))?);
        for action in journal.actions(&ActionFilter::default()) {
            let action = action?;
            let effects: Vec<_> =
                journal.effects(&action.id)?.into_iter().map(|effect| effect.what).collect();
            copies.extend(search.in_action(&action, &effects)?);
        }
        Ok((copies.iter().map(|path| text(path)).collect(), found.take()))
    }
}
