//! Looking at the disk, which is the only way that effects come to be.
//!
//! The store keeps one tree of everything last seen. An observation scans some scopes, grafts them
//! onto that tree, and hands the differences to whichever open actions made them. Scanning takes no
//! lock; publishing does, so observations form one sequence and each change is seen exactly once.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use backstep_files::{Budget, Rules, Scan, Scope, Skipped};
use backstep_model::{Action, Hash, Node, What};
use backstep_store::tree::{self, Difference, Edit, Finder};

use super::attribute::Occasion;
use crate::paths::PathSet;
use crate::progress::Meter;
use crate::{Engine, Error, Progress, Result, Status};

const KNOWN: &str = "known";
/// How long a second scan may hold up other hooks.
const RESCAN: Duration = Duration::from_millis(1500);
const NO_LIMIT: Duration = Duration::from_secs(7 * 86_400);

pub struct Look<'a> {
    pub scopes: Vec<Scope>,
    /// When the hook began. Without it there is no time limit.
    pub start: Option<Instant>,
    pub occasion: Occasion<'a>,
    pub progress: &'a dyn Progress,
}

pub struct Seen {
    pub tree: Option<Hash>,
    pub skipped: Vec<Skipped>,
    /// The open actions, with their new effects counted. Changes to them are written back.
    pub open: Vec<Action>,
}

impl Engine {
    /// `then` runs in the transaction that publishes what was seen.
    pub(crate) fn observe<T>(&self, look: Look, then: impl FnOnce(&mut Seen) -> Result<T>) -> Result<T> {
        let (journal, content) = (&self.store.journal, &self.store.content);
        let budget = self.budget(look.start)?;
        let base = tree::root(journal.state(KNOWN)?);
        let mut scan = self.scan(&base, &look, budget)?;
        let mut new = tree::graft(content, &base, scan.edits.clone())?;
        content.commit()?;

        let turn = self.store.lock("observe", budget.time.clamp(RESCAN * 2, RESCAN * 20))?;
        let _turn =
            turn.ok_or_else(|| Error::Refused("another Backstep process is holding the store".into()))?;
        let head = tree::root(journal.state(KNOWN)?);
        if head != base {
            new = tree::graft(content, &head, scan.edits.clone())?;
            if self.overtaken(&base, &head, &scan)? {
                // Which of the two scans is newer cannot be told, so look again. All is cached by now.
                let spent =
                    if look.start.is_some() { budget.time.saturating_sub(RESCAN) } else { Duration::ZERO };
                let start = Instant::now().checked_sub(spent).unwrap_or(budget.start);
                scan = self.scan(&new, &look, Budget { start, doomed_time: budget.time, ..budget })?;
                new = tree::graft(content, &head, scan.edits.clone())?;
            }
            content.commit()?;
        }

        let watched = look.occasion.ending().is_some()
            || !journal.open_actions()?.iter().all(|open| open.before.is_none());
        let changes = if watched { self.differences(&head, &new, &scan)? } else { Vec::new() };
        journal.write(|| {
            let mut open = journal.open_actions()?;
            if let Some(id) = look.occasion.ending().filter(|id| open.iter().all(|action| action.id != **id))
            {
                open.push(self.action(id)?);
            }
            let unchanged = open.clone();
            self.attribute(changes, &mut open, look.occasion)?;
            let mut seen = Seen { tree: new.as_dir().map(|dir| dir.tree), skipped: scan.skipped, open };
            if new != head {
                journal.set_state(KNOWN, seen.tree.as_ref())?;
            }
            let value = then(&mut seen)?;
            for (action, _) in seen.open.iter().zip(&unchanged).filter(|(action, old)| action != old) {
                journal.update_action(action)?;
            }
            Ok(value)
        })
    }

    pub(crate) fn off_limits(&self) -> [PathBuf; 4] {
        [self.env.store.clone(), "/proc".into(), "/sys".into(), "/dev".into()]
    }

    fn budget(&self, start: Option<Instant>) -> Result<Budget> {
        let [time, doomed_time, rebuildable_time] = self.settings.times();
        let free = self.store.free_space()?;
        Ok(match start {
            Some(start) => {
                let space = free.saturating_sub(u64::from(self.settings.min_free_mb) << 20);
                Budget { start, time, doomed_time, rebuildable_time, space }
            }
            // A person asked for this, perhaps because the disk is full, so the floor gives way.
            None => {
                let space = free.saturating_sub((64 << 20).min(free / 2));
                Budget {
                    start: Instant::now(),
                    time: NO_LIMIT,
                    doomed_time: NO_LIMIT,
                    rebuildable_time,
                    space,
                }
            }
        })
    }

    fn scan(&self, known: &Node, look: &Look, budget: Budget) -> Result<Scan> {
        let (ignores, meter) = (self.git.ignores(), Meter::new(look.progress));
        let rules = Rules {
            off_limits: &self.off_limits(),
            rebuildable_names: &self.settings.rebuildable,
            is_ignored: &|path| ignores.is_ignored(path),
            databases: &self.sqlite(),
            on_saved: &|bytes| meter.add(bytes, |bytes| Status::Saving { bytes }),
        };
        Ok(backstep_files::scan(&self.store.content, known, &look.scopes, budget, &rules)?)
    }

    /// Whether another observation has since published something about the same paths.
    fn overtaken(&self, base: &Node, head: &Node, scan: &Scan) -> Result<bool> {
        let mut finder = Finder::new(&self.store.content);
        for (path, _) in scan.edits.iter().filter(|(_, edit)| matches!(edit, Edit::Set(_))) {
            if finder.find(base, path)? != finder.find(head, path)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn differences(&self, old: &Node, new: &Node, scan: &Scan) -> Result<Vec<What>> {
        let content = &self.store.content;
        let unseen: PathSet = scan.skipped.iter().filter(|skip| skip.unseen).map(|skip| &skip.path).collect();
        let seen: PathSet = scan
            .edits
            .iter()
            .filter(|(_, edit)| matches!(edit, Edit::Set(_)))
            .map(|(path, _)| path)
            .collect();
        let depth = |set: &PathSet, path: &std::path::Path| {
            set.above(path).next().map(|(at, _)| at.as_os_str().len())
        };
        let mut changes = Vec::new();
        for difference in tree::diff(content, "/".as_ref(), old, new, &backstep_git::is_repository)? {
            let what = match difference {
                Difference::Path(change) => What::File(change),
                Difference::Unit(change) => What::Git(self.git.describe(content, change)?),
            };
            // Inside a folder that was not entered, the new tree only repeats an older scan.
            let stale = what
                .path()
                .parent()
                .and_then(|folder| depth(&unseen, folder))
                .is_some_and(|at| Some(at) >= depth(&seen, what.path()));
            if !stale && !matches!(&what, What::Git(change) if change.summary.is_empty()) {
                changes.push(what);
            }
        }
        Ok(changes)
    }
}
