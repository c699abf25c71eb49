//! Looking at the disk, which is the only way that effects come to be.
//!
//! The store keeps one tree of everything last seen. An observation scans some scopes, grafts them
//! onto that tree, and hands the differences to whichever open actions made them. Scanning takes no
//! lock; publishing does, so observations form one sequence and each change is seen exactly once.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use backstep_files::{Budget, Changed, LeavesOut, Links, Priority, Rules, Scan, Scope, Skipped};
use backstep_model::{Action, Hash, Node, What};
use backstep_store::tree::{self, Difference, Edit, Finder};

use super::attribute::Occasion;
use super::marks::{self, Pass};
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
    /// What is doomed does not fit under the store's cap: its size, and the held files among it.
    pub excess: Option<(u64, Vec<Hash>)>,
}

impl Engine {
    /// `then` runs in the transaction that publishes what was seen.
    pub(crate) fn observe<T>(&self, look: Look, then: impl FnOnce(&mut Seen) -> Result<T>) -> Result<T> {
        let (journal, content) = (&self.store.journal, &self.store.content);
        let (budget, marks) = (self.budget(&look)?, self.marks()?);
        let base = tree::root(self.known()?);
        let mut pass = self.pass(&base, &marks, &look, budget)?;
        let mut new = tree::graft(content, &base, pass.scan.edits.clone())?;
        let (doomed_bytes, held) = (pass.scan.doomed_bytes, std::mem::take(&mut pass.scan.held));
        let excess =
            (doomed_bytes > budget.room.large.max(self.settings.cap() / 10)).then_some((doomed_bytes, held));
        content.commit()?;

        let turn = self.store.lock("observe", budget.time.clamp(RESCAN * 2, RESCAN * 20))?;
        let _turn =
            turn.ok_or_else(|| Error::Refused("another Backstep process is holding the store".into()))?;
        let head = tree::root(self.known()?);
        if head != base {
            new = tree::graft(content, &head, pass.scan.edits.clone())?;
            if self.overtaken(&base, &head, &pass.scan)? {
                // Which of the two scans is newer cannot be told, so look again. All is cached by now.
                let spent = if look.start.is_some() {
                    Budget::for_saving(budget.time).saturating_sub(RESCAN)
                } else {
                    Duration::ZERO
                };
                let start = Instant::now().checked_sub(spent).unwrap_or(budget.start);
                let theirs = tree::diff(content, "/".as_ref(), &base, &head, &tree::no_units)?;
                marks::also_at(&mut pass.marks, theirs.into_iter().map(|change| change.into_change().path.0));
                pass = self.pass(
                    &new,
                    &pass.marks,
                    &look,
                    Budget { start, doomed_time: budget.time, ..budget },
                )?;
                new = tree::graft(content, &head, pass.scan.edits.clone())?;
            }
            content.commit()?;
        }

        let watched = look.occasion.ending().is_some()
            || look.occasion.lists_external_edits() && new != head
            || !journal.open_actions()?.iter().all(|open| open.before.is_none());
        let changes = if watched { self.differences(&head, &new, &pass.scan)? } else { Vec::new() };
        journal.write(|| {
            let mut open = journal.open_actions()?;
            if let Some(id) = look.occasion.ending().filter(|id| open.iter().all(|action| action.id != **id))
            {
                open.push(self.action(id)?);
            }
            let unchanged = open.clone();
            let unclaimed = self.attribute(changes, &mut open, look.occasion)?;
            if look.occasion.lists_external_edits() {
                self.record_external(unclaimed, head.as_dir().map(|dir| dir.tree), &open)?;
            }
            if new != head {
                self.set_known(&new)?;
            }
            self.publish_marks(&pass, &marks, &look)?;
            let Pass { scan: Scan { skipped, .. }, .. } = pass;
            let mut seen = Seen { tree: new.as_dir().map(|dir| dir.tree), skipped, open, excess };
            let value = then(&mut seen)?;
            for (action, _) in seen.open.iter().zip(&unchanged).filter(|(action, old)| action != old) {
                journal.update_action(action)?;
            }
            self.flag_open_calls(!journal.open_actions()?.is_empty());
            Ok(value)
        })
    }

    /// The tree of everything last seen.
    pub(crate) fn known(&self) -> Result<Option<Hash>> {
        Ok(self.store.journal.state(KNOWN)?)
    }

    /// Inside a journal transaction.
    pub(crate) fn set_known(&self, top: &Node) -> Result<()> {
        Ok(self.store.journal.set_state(KNOWN, top.as_dir().map(|dir| &dir.tree))?)
    }

    pub(crate) fn is_never_saved(&self, path: &Path) -> bool {
        path.starts_with(&self.env.store) || backstep_intent::shell::is_virtual(path)
    }

    /// Folders that a scan or a watch does not enter from above.
    pub(crate) fn off_limits(&self) -> [PathBuf; 4] {
        [self.env.store.clone(), "/proc".into(), "/sys".into(), "/dev".into()]
    }

    fn budget(&self, look: &Look) -> Result<Budget> {
        let (times, is_patient) = match look.occasion {
            Occasion::Ahead(time) => ([time; 3], true),
            _ => (self.settings.times(), false),
        };
        let [time, doomed_time, rebuildable_time] = times;
        let (free, room) = (self.store.free_space()?, self.room()?);
        Ok(match look.start {
            Some(start) => {
                let space = free.saturating_sub(self.settings.floor());
                Budget { start, time, doomed_time, rebuildable_time, space, room, is_patient }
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
                    room,
                    is_patient: true,
                }
            }
        })
    }

    pub(super) fn scan(
        &self,
        known: &Node,
        watched: &[(PathBuf, Changed)],
        look: &Look,
        budget: Budget,
    ) -> Result<Scan> {
        let roots = look.scopes.iter().filter(|scope| scope.priority == Priority::Project);
        let filter = self.filter(roots.map(|scope| scope.path.clone()))?;
        let leaves_out = filter.as_ref().map(|filter| |path: &Path, size| filter.leaves_out(path, size));
        let (ignores, meter) = (self.git.ignores(), Meter::new(look.progress));
        let rules = Rules {
            off_limits: &self.off_limits(),
            rebuildable_names: &self.settings.rebuildable,
            is_ignored: &|path| {
                ignores.is_ignored(path) && !filter.as_ref().is_some_and(|filter| filter.names(path))
            },
            leaves_out: leaves_out.as_ref().map(|leaves_out| leaves_out as LeavesOut),
            watched,
            links: match look.occasion {
                Occasion::Begin { only_unlinks: true } => Links::Make,
                Occasion::Begin { only_unlinks: false } | Occasion::Snapshot => Links::Distrust,
                _ => Links::Trust,
            },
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
        let depth = |set: &PathSet, path: &Path| set.above(path).next().map(|(at, _)| at.as_os_str().len());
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
