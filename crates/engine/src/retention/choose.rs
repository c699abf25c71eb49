//! Choosing what a collection keeps. Nothing is changed here.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use backstep_model::{Action, Hash, Id, Millis};
use backstep_store::{Depth, Reach, RunUse, Watermark, tree};

use super::needs::Rebuildable;
use super::{DAY, HOUR, MINUTE};
use crate::{Engine, Result, now, paths};

/// A session that has reported no end counts as live until it has been quiet for this long.
const LIVE: Millis = 12 * HOUR;

/// A limit that is `None` comes from the settings.
#[derive(Clone, Debug, Default)]
pub struct CollectRequest {
    pub max_age: Option<Duration>,
    pub max_bytes: Option<u64>,
    pub max_runs: Option<u64>,
    /// Free what is held apart before its day is over.
    pub frees_held: bool,
    pub dry_run: bool,
}

pub(super) struct Choice<'a> {
    pub reach: Reach<'a>,
    pub watermark: Watermark,
    /// Oldest first.
    pub doomed: Vec<RunUse>,
    /// Those of them that follow a run which stays. Their rows stay too, so that an undo does not pass over them.
    pub markers: HashSet<Id>,
    /// Actions whose time apart is over: those that lose all that was saved, and those that lose their held files.
    pub expired: Vec<Id>,
    pub lightened: Vec<Id>,
    /// The bytes of those files.
    pub freed: u64,
    /// Actions that stay, and lose their rebuildable content.
    pub thinned: Vec<Id>,
    /// What stays of the known tree, and the rebuildable folders in it that do not.
    pub places: BTreeSet<PathBuf>,
    pub dropped: Vec<PathBuf>,
    /// The bytes that had to be kept, and the number of runs.
    pub firm: u64,
    pub protected: u64,
    known: Option<Hash>,
    /// Kept actions with rebuildable content that has not been reached, newest first.
    thinnable: Vec<Id>,
}

/// External edits are kept with the runs around them, and take the place of none.
fn counts(run: &RunUse) -> bool {
    run.actions > 0 && run.session != crate::capture::EXTERNAL
}

impl Engine {
    pub(super) fn choose_what_to_keep(&self, request: &CollectRequest) -> Result<Choice<'_>> {
        let journal = &self.store.journal;
        let (watermark, runs, pins) = (journal.watermark()?, journal.runs_by_use()?, journal.pins()?);
        let (
            doomed,
            markers,
            expired,
            lightened,
            freed,
            thinned,
            places,
            dropped,
            firm,
            protected,
            thinnable,
        ) = Default::default();
        let (reach, known) = (Reach::new(&self.store.content)?, self.known()?);
        let mut choice = Choice {
            reach,
            watermark,
            doomed,
            markers,
            expired,
            lightened,
            freed,
            thinned,
            places,
            dropped,
            firm,
            protected,
            known,
            thinnable,
        };
        // Below the cap, so that there is room until the next collection.
        let target = request.max_bytes.unwrap_or(self.limits(&self.upkeep()?).bytes / 4 * 3);
        let is_short = self.is_disk_short()?;

        // What is held apart weighs nothing, or it would push everything else out.
        let (staying, over) = self.sort_apart(request)?;
        for apart in staying {
            self.reach_action(&mut choice.reach, &self.action(&apart.action)?, None, Rebuildable::Changed)?;
        }
        for apart in over {
            choice.freed += apart.held;
            let is_rest_small = apart.packed <= self.settings.cap() / 10;
            if is_rest_small { &mut choice.lightened } else { &mut choice.expired }.push(apart.action);
        }
        let held = self.store.content.held()?.into_iter().filter(|file| file.apart.is_some());
        held.map(|file| file.name).try_for_each(|name| choice.reach.record(&name))?;
        choice.reach.bytes = 0;

        let protected = self.protected_runs(&runs, &pins)?;
        for mark in self.marks()?.into_iter().filter(|mark| now() - mark.used < self.recent()) {
            choice.reach.at(known, &mark.root, Depth::Source)?;
            choice.places.insert(mark.root.0);
        }
        for run in runs.iter().filter(|run| protected.contains(&run.id)) {
            self.try_to_keep(&mut choice, run, u64::MAX)?;
            choice.protected += u64::from(counts(run));
        }
        choice.firm = choice.reach.bytes;
        let in_protected = std::mem::take(&mut choice.thinnable);
        self.keep_newest(&mut choice, &runs, &protected, request, target)?;

        // Rebuildable content comes after all real history.
        for id in &in_protected {
            let action = self.action(id)?;
            let extent = if pins.contains(&action.run) { Rebuildable::All } else { Rebuildable::Changed };
            self.reach_action(&mut choice.reach, &action, None, extent)?;
        }
        self.keep_rebuildable(&mut choice, &in_protected, if is_short { 0 } else { target })?;
        Ok(choice)
    }

    fn recent(&self) -> Millis {
        Millis::from(self.settings.keep_recent_minutes) * MINUTE
    }

    /// Those that no limit removes.
    fn protected_runs(&self, runs: &[RunUse], pins: &[Id]) -> Result<HashSet<Id>> {
        let (now, in_hand) = (now(), self.store.journal.runs_in_hand()?);
        let is_live = |run: &&RunUse| run.may_be_live && now - run.active < LIVE;
        let live: HashSet<_> = runs.iter().filter(is_live).map(|run| &run.session).collect();
        let mut has_snapshot = HashSet::new();
        let protected = runs.iter().filter(|run| {
            let age = now - run.active;
            run.is_snapshot && has_snapshot.insert(&run.project)
                || age < self.recent()
                || live.contains(&run.session)
                // A call whose client crashed stays open for as long as nobody works in its project.
                || in_hand.contains(&run.id) && age < 30 * DAY
        });
        Ok(protected.map(|run| run.id.clone()).chain(pins.iter().cloned()).collect())
    }

    fn keep_newest(
        &self,
        choice: &mut Choice,
        runs: &[RunUse],
        protected: &HashSet<Id>,
        request: &CollectRequest,
        target: u64,
    ) -> Result<()> {
        let days = self.limits(&self.upkeep()?).days;
        let max_age = request.max_age.unwrap_or(Duration::from_secs(u64::from(days) * 86_400));
        let oldest = now().saturating_sub(Millis::try_from(max_age.as_millis()).unwrap_or(Millis::MAX));
        let (mut count, mut is_full, mut projects, mut stays) =
            (choice.protected, false, HashSet::new(), Vec::new());
        // The clock may have been wrong, so the last in the journal's own order counts as well.
        let mut last_begun = HashMap::new();
        for run in runs.iter().filter(|run| counts(run) && !run.is_snapshot) {
            let seq = last_begun.entry(&run.project).or_insert(run.seq);
            *seq = run.seq.max(*seq);
        }
        for run in runs {
            // After a long break, the last thing that an agent did may be what its user comes back for.
            let is_last = counts(run) && !run.is_snapshot && projects.insert(&run.project)
                || last_begun.get(&run.project) == Some(&run.seq);
            if protected.contains(&run.id) {
                stays.push(true);
                continue;
            }
            let is_within = !is_full && run.active > oldest && request.max_runs.is_none_or(|max| count < max);
            let is_kept = (is_within || is_last) && self.try_to_keep(choice, run, target)?;
            // A run that would not fit even alone is no reason to drop those before it.
            is_full |= is_within && !is_kept && choice.firm + choice.reach.refused <= target;
            count += u64::from(is_kept && counts(run));
            stays.push(is_kept);
        }
        let mut follows_kept = HashMap::new();
        for (run, stays) in runs.iter().zip(stays).rev() {
            let follows_kept = follows_kept.entry(&run.project).or_insert(false);
            if stays {
                *follows_kept |= counts(run) && !run.is_snapshot;
                continue;
            }
            if *follows_kept && self.store.journal.actions_of_run(&run.id)?.iter().any(crate::undo::stands) {
                *follows_kept = !choice.markers.insert(run.id.clone());
            }
            choice.doomed.push(run.clone());
        }
        Ok(())
    }

    fn try_to_keep(&self, choice: &mut Choice, run: &RunUse, limit: u64) -> Result<bool> {
        let mut actions = self.store.journal.actions_of_run(&run.id)?;
        actions.retain(|action: &Action| !choice.expired.contains(&action.id));
        let (mut places, mut thinnable) = (Vec::new(), Vec::new());
        let fits = choice.reach.within(limit, |reach| -> Result<()> {
            reach.bytes += run.bytes;
            for action in actions.into_iter().rev() {
                let left_out = reach.left_out;
                places.extend(self.reach_action(reach, &action, choice.known, Rebuildable::None)?);
                thinnable.extend((reach.left_out > left_out).then_some(action.id));
            }
            Ok(())
        })?;
        if fits {
            choice.places.extend(places);
            choice.thinnable.extend(thinnable);
        }
        Ok(fits)
    }

    fn keep_rebuildable(&self, choice: &mut Choice, in_protected: &[Id], limit: u64) -> Result<()> {
        let (content, reach) = (&self.store.content, &mut choice.reach);
        let mut finder = tree::Finder::new(content);
        for place in paths::outermost(choice.places.iter().cloned()) {
            if reach.within(limit, |reach| reach.at(choice.known, &place, Depth::Everything))? {
                continue;
            }
            // A damaged listing hides only what is beneath it, and that is then kept.
            let _ = tree::walk(
                content,
                &place,
                &finder.find(&tree::root(choice.known), &place)?,
                &mut |path, node| {
                    let is_rebuildable = node.as_dir().is_some_and(|dir| dir.rebuildable);
                    choice.dropped.extend((is_rebuildable && !reach.covers(node)).then(|| path.to_owned()));
                    !is_rebuildable && !reach.covers(node)
                },
            );
        }
        let mut has_room = true;
        for (index, id) in in_protected.iter().chain(&choice.thinnable).enumerate() {
            let reach_all = |reach: &mut Reach| {
                self.reach_action(reach, &self.action(id)?, None, Rebuildable::All).map(drop)
            };
            has_room = has_room && reach.within(limit, reach_all)?;
            choice.thinned.extend((!has_room && index >= in_protected.len()).then(|| id.clone()));
        }
        Ok(())
    }
}
