//! Deletes that are too large for the store: keeping them outside its cap for a day, and freeing them.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use backstep_model::{Action, File, FileStep, Gap, Hash, Id, Node, Weight, What};
use backstep_store::{ActionFilter, Apart, Held, Reach};
use bytesize::ByteSize;

use super::needs::Rebuildable;
use super::search::{Purpose, Search};
use super::{CollectRequest, DAY};
use crate::{Engine, Result, now};

const FOR_A_DAY: &str = "do not fit under `max_store_mb`, and are kept for a day unless it is pinned";
const FREED: &str = "what was held of its large files has been removed, to free the disk";

impl Engine {
    /// Inside a journal transaction. Gives what to tell the user.
    pub(crate) fn hold_apart(&self, action: &mut Action, bytes: u64, held: &[Hash]) -> Result<String> {
        self.store.journal.set_apart(&action.id, now() + DAY, bytes, held)?;
        let (size, id) = (ByteSize(bytes), action.id.clone());
        action.add_gap(Gap::new(format!("its {size} {FOR_A_DAY}")).weighing(Weight::Note));
        Ok(format!(
            "What this step removes or replaces ({size}) is too large for the store. It is kept for a day, unless the \
             disk runs short, and takes up its space until then. `backstep gc --held` frees it; `backstep pin {id}` \
             keeps it."
        ))
    }

    /// The same for what an undo is about to remove or replace, which it has saved whatever the cap.
    pub(crate) fn hold_replaced_apart(&self, undo: &mut Action, steps: &[FileStep]) -> Result<()> {
        let content = |node: &Node| node.as_file().and_then(|file| Some((file.content.ok()?, file.size)));
        let mut leaving: HashMap<_, _> = steps.iter().filter_map(|step| content(&step.from)).collect();
        for (staying, _) in steps.iter().filter_map(|step| content(&step.to)) {
            leaving.remove(&staying);
        }
        let bytes = leaving.values().sum();
        if bytes > self.settings.cap() / 4 * 3 {
            self.hold_apart(undo, bytes, &Vec::from_iter(leaving.into_keys().filter(Hash::is_provisional)))?;
        }
        Ok(())
    }

    /// Those that stay, and those whose time is over.
    pub(super) fn sort_apart(&self, request: &CollectRequest) -> Result<(Vec<Apart>, Vec<Apart>)> {
        let (journal, is_due) = (&self.store.journal, request.frees_held || self.is_disk_short()?);
        let (mut staying, mut over) = (Vec::new(), Vec::new());
        for apart in journal.apart()? {
            let action = self.action(&apart.action)?;
            let goes = apart.until < now() || is_due && !action.status.is_open();
            if goes && !journal.is_pinned(&action.run)? { over.push(apart) } else { staying.push(apart) }
        }
        if request.frees_held {
            over.extend(self.unpackable()?);
        }
        Ok((staying, over))
    }

    /// The actions whose deleted files packing has passed over, for want of room on the disk.
    fn unpackable(&self) -> Result<Vec<Apart>> {
        let (journal, packed) = (&self.store.journal, self.upkeep()?.packed);
        let mut files = self.store.content.held()?;
        files.retain(|file| file.apart.is_none() && file.seq <= packed);
        let (left, mut found) = (
            RefCell::new(HashMap::<_, _>::from_iter(files.iter().map(|file| (file.name, file.size)))),
            Vec::new(),
        );
        let bytes = Cell::new(0);
        let take = |name, _: &File| {
            Ok(left.borrow_mut().remove(&name).inspect(|size| bytes.update(|sum| sum + size)).is_some())
        };
        let mut search = Search::new(self, Purpose::Copies, &take);
        for action in journal.actions(&ActionFilter::default()).take_while(|_| !left.borrow().is_empty()) {
            let action = action?;
            for effect in journal.effects(&action.id)? {
                if let What::File(change) = effect.what {
                    search.at(&change.path, &change.before)?;
                }
            }
            let held = bytes.take();
            if held > 0 && !journal.is_pinned(&action.run)? {
                found.push(Apart { action: action.id, until: now(), packed: 0, held });
            }
        }
        Ok(found)
    }

    /// Inside a journal transaction. Its held files go with the next step, and the rest of it can still be undone.
    pub(super) fn end_time_apart(&self, mut action: Action) -> Result<()> {
        self.store.journal.end_apart(&action.id)?;
        action.gaps.retain(|gap| !gap.reason.ends_with(FOR_A_DAY));
        action.add_gap(Gap::new(FREED).weighing(Weight::Unsaved));
        Ok(self.store.journal.update_action(&action)?)
    }

    /// The held files that neither `staying` nor a pinned run needs. A file that was moved and then deleted is several
    /// actions' at once.
    pub(super) fn held_to_free(&self, staying: &[Apart], request: &CollectRequest) -> Result<Vec<Held>> {
        let (journal, packed) = (&self.store.journal, self.upkeep()?.packed);
        let staying: Vec<&Id> = staying.iter().map(|apart| &apart.action).collect();
        let mut files = self.store.content.held()?;
        files.retain(|file| match &file.apart {
            Some(action) => !staying.contains(&action),
            None => request.frees_held && file.seq <= packed,
        });
        if files.is_empty() {
            return Ok(files);
        }
        let mut keepers = staying.into_iter().map(|id| self.action(id)).collect::<Result<Vec<_>>>()?;
        for run in journal.pins()? {
            keepers.extend(journal.actions_of_run(&run)?);
        }
        let mut reach = Reach::new(&self.store.content)?;
        for action in keepers {
            self.reach_action(&mut reach, &action, None, Rebuildable::All)?;
        }
        files.retain(|file| !reach.has(&file.name));
        Ok(files)
    }

    /// On a full disk the journal cannot be written until they are gone. Says whether there were any.
    pub(super) fn free_held_unrecorded(&self, request: &CollectRequest) -> Result<bool> {
        let files = self.held_to_free(&self.sort_apart(request)?.0, request)?;
        self.alone(|| {
            Ok(files.iter().try_for_each(|file| self.store.content.remove_held_file(file.name))?)
        })?;
        Ok(!files.is_empty())
    }
}
