//! Scanning with the watcher's help.
//!
//! A *mark* says that the known tree of one root holds all that happened before a cursor of the keeper's watch, but
//! for the places listed with it. It is written together with that tree. Without a mark that the keeper can answer
//! for, the root is scanned in full.

use std::path::{Path, PathBuf};
use std::time::Instant;

use backstep_files::watch::Cursor;
use backstep_files::{Budget, Changed, Priority, Scan};
use backstep_model::{Millis, Node, RawPath, overlap};
use backstep_store::tree;
use serde::{Deserialize, Serialize};

use super::{Look, Occasion};
use crate::{Engine, Result, keeper, now, paths};

const MARKS: &str = "marks";
const MAX_MARKS: usize = 32;
/// Every hook reads the marks, so a longer list of places is replaced by the folders above them.
const MAX_AGAIN: usize = 256;
/// A keeper that does not answer costs each hook a wait, so it is left alone for this long.
const RETRY: Millis = 10_000;
const FRESH: Millis = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub root: RawPath,
    pub used: Millis,
    /// When it was last scanned in full, and how many entries that found.
    pub scanned: Millis,
    entries: u64,
    /// Why the last scan was a full one, if it was.
    pub full_because: Option<String>,
    cursor: Option<Cursor>,
    again: Changed,
    /// A digest of the settings that decide what is saved.
    settings: String,
    retry: Millis,
}

/// A scan, and the marks that hold for its result.
pub(super) struct Pass {
    pub scan: Scan,
    pub marks: Vec<Mark>,
}

impl Mark {
    pub fn has_cursor(&self) -> bool {
        self.cursor.is_some()
    }

    pub fn look_again(&mut self, more: Changed) {
        self.again.extend(more.within(&self.root));
        if self.again.len() > MAX_AGAIN {
            let Changed { folders, trees } = std::mem::take(&mut self.again);
            let all = folders.into_iter().chain(trees).map(|path| path.0);
            self.again.trees = paths::coarsen(all, MAX_AGAIN).into_iter().map(Into::into).collect();
        }
    }
}

impl Engine {
    /// To be read before the known tree: an older mark holds for a newer tree, but not the other way round.
    pub(crate) fn marks(&self) -> Result<Vec<Mark>> {
        Ok(self.store.journal.state(MARKS)?.unwrap_or_default())
    }

    /// Inside the journal transaction that changes the known tree in another way than by a scan.
    pub(crate) fn drop_marks(&self, is_spoiled: impl Fn(&Path) -> bool) -> Result<()> {
        let mut marks = self.marks()?;
        marks.retain(|mark| !is_spoiled(&mark.root));
        Ok(self.store.journal.set_state(MARKS, Some(&marks))?)
    }

    pub(crate) fn is_watchable(&self, mark: &Mark) -> bool {
        self.settings.watch && mark.entries >= self.settings.watch_min_files.into()
    }

    /// Sessions that start together need one scan between them.
    pub(crate) fn is_freshly_scanned(&self, mark: &Mark) -> bool {
        (0..FRESH.min(self.settings.full_scan_interval())).contains(&(now() - mark.scanned))
    }

    pub(super) fn pass(&self, known: &Node, old: &[Mark], look: &Look, budget: Budget) -> Result<Pass> {
        let (mut marks, mut watched, mut stalled) = (Vec::new(), Vec::new(), None);
        for scope in look.scopes.iter().filter(|scope| scope.priority == Priority::Project) {
            if marks.iter().any(|mark: &Mark| *mark.root == *scope.path) {
                continue;
            }
            let old = old.iter().find(|mark| *mark.root == *scope.path).cloned();
            let mut mark =
                old.unwrap_or_else(|| Mark { root: scope.path.as_path().into(), ..Mark::default() });
            // A keeper that has kept one root waiting is not asked about the others.
            if stalled.is_some() {
                (mark.retry, mark.full_because) = (now() + RETRY, stalled.clone());
            }
            let asked = Instant::now();
            let changed = self.advance(&mut mark, look.occasion);
            mark.full_because = changed.as_ref().err().cloned();
            if asked.elapsed() >= keeper::WATCHER / 2 && !mark.has_cursor() {
                stalled.clone_from(&mark.full_because);
            }
            watched.extend(changed.map(|changed| (scope.path.clone(), changed)));
            marks.push(mark);
        }
        let mut scan = self.scan(known, &watched, look, budget)?;
        if scan.has_new_link && !watched.is_empty() {
            let seen = tree::graft(&self.store.content, known, scan.edits)?;
            self.store.content.commit()?;
            let doomed_bytes = scan.doomed_bytes;
            scan = self.scan(&seen, &[], look, budget)?;
            scan.doomed_bytes = scan.doomed_bytes.max(doomed_bytes);
            marks.iter_mut().for_each(|mark| mark.full_because = Some("a file has a new hard link".into()));
        }
        for mark in &mut marks {
            if mark.full_because.is_some() {
                (mark.scanned, mark.entries) = (now(), scan.entries);
            }
            mark.look_again(scan.again.clone());
        }
        Ok(Pass { scan, marks })
    }

    /// Moves the mark's cursor to the present. Gives what has changed since the old one, or why that cannot be told.
    fn advance(&self, mark: &mut Mark, occasion: Occasion) -> Result<Changed, String> {
        let (since, again) = (mark.cursor.take(), std::mem::take(&mut mark.again));
        let has_same_settings =
            std::mem::replace(&mut mark.settings, self.settings.scan_digest()) == mark.settings;
        mark.used = now();
        if !self.is_watchable(mark) {
            return Err(match (self.settings.watch, mark.scanned) {
                (false, _) => "the setting `watch` is off",
                (_, 0) => "it had not been scanned before",
                _ => "the project is small",
            }
            .into());
        }
        if (now()..=now() + RETRY).contains(&mark.retry) {
            return Err(mark.full_because.take().unwrap_or_default());
        }
        let report = self.ask_watcher(&mark.root, since).map_err(|cause| {
            mark.retry = now() + RETRY;
            cause.to_string()
        })?;
        mark.cursor = Some(report.cursor);
        // Not after a call: what a watch has missed would be taken for that call's doing.
        let is_due = match occasion {
            Occasion::Ahead(_) => !self.is_freshly_scanned(mark),
            Occasion::End(_) => false,
            _ => !(0..2 * self.settings.full_scan_interval()).contains(&(now() - mark.scanned)),
        };
        match report.changed {
            None => Err("the watch is new, or too much has changed".into()),
            Some(_) if !has_same_settings => Err("the settings have changed".into()),
            Some(_) if is_due => Err("a full scan was due".into()),
            Some(mut changed) => {
                changed.extend(again);
                Ok(changed)
            }
        }
    }

    /// Inside the transaction that publishes the pass. `at_start` are the marks that it began with.
    pub(super) fn publish_marks(&self, pass: &Pass, at_start: &[Mark], look: &Look) -> Result<()> {
        let before = self.marks()?;
        let mut marks = pass.marks.clone();
        for mark in before.iter().filter(|mark| pass.marks.iter().all(|own| own.root != mark.root)) {
            let mut mark = mark.clone();
            if look.scopes.iter().any(|scope| overlap(&scope.path, &mark.root)) {
                // What this scan saw there may be older than a cursor that was published meanwhile.
                let then = at_start.iter().find(|then| then.root == mark.root);
                mark.cursor = then.and_then(|then| then.cursor).filter(|_| !pass.scan.has_new_link);
                mark.look_again(then.map(|then| then.again.clone()).unwrap_or_default());
                mark.look_again(pass.scan.again.clone());
            }
            marks.push(mark);
        }
        marks.truncate(MAX_MARKS);
        if marks != before {
            self.store.journal.set_state(MARKS, Some(&marks))?;
        }
        Ok(())
    }
}

/// Where a second pass has to look besides: at what another observation has published since the first began.
pub(super) fn also_at(marks: &mut [Mark], changes: impl Iterator<Item = PathBuf>) {
    let folders =
        changes.flat_map(|path| [path.parent().map(Into::into), Some(path.into())]).flatten().collect();
    let changed = Changed { folders, ..Changed::default() };
    marks.iter_mut().for_each(|mark| mark.look_again(changed.clone()));
}
