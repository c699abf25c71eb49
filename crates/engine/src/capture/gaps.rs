//! An action's bookkeeping: what it changed in numbers, what was not saved, and telling the user.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use backstep_files::Skipped;
use backstep_model::{
    Action, ActionKind, Change, Coverage, Doubt, Gap, Node, Omission, RawPath, Tally, Weight, What,
};
use backstep_store::ActionFilter;
use backstep_store::tree::{self, Difference};

use crate::paths::{self, PathSet};
use crate::{Engine, Result};

/// Beyond this many paths with one reason, their folders are listed instead.
const MAX_LISTED: usize = 12;
const MAX_UNSEEN: usize = 256;
/// How many of a session's actions are searched for a reminder.
const MAX_REMEMBERED: usize = 1000;

impl Engine {
    pub(crate) fn account(&self, action: &mut Action, what: &What, doubt: Option<Doubt>) -> Result<()> {
        match what {
            _ if what.is_quiet() => {}
            _ if doubt.is_some() => action.tally.uncertain += 1,
            What::Git(_) => action.tally.git += 1,
            What::Database(change) => {
                action.tally += Tally { rows: change.rows, objects: change.objects, ..Tally::default() };
            }
            What::Remote(_) => action.tally.calls += 1,
            What::Push(_) => action.tally.pushes += 1,
            What::File(change) => {
                let mut lost = Vec::new();
                action.tally += self.tally(change, &mut lost)?;
                if action.gaps.len() < MAX_UNSEEN {
                    add_gaps(action, lost);
                }
            }
        }
        Ok(())
    }

    /// Counts a change by files, and collects what of its earlier state is not in the store.
    pub(crate) fn tally(&self, change: &Change, lost: &mut Vec<Gap>) -> Result<Tally> {
        let mut tally = Tally::default();
        tree::expand(&self.store.content, change.clone(), &backstep_git::is_repository, &mut |difference| {
            let Difference::Path(Change { path, before, after, rebuildable }) = difference else {
                return tally.git += 1;
            };
            let why = match &before {
                Node::File(file) if !before.same_body(&after) => {
                    file.content.err().map(|why| why.to_string())
                }
                Node::Dir(dir) if !dir.complete && after.as_dir().is_none() => {
                    Some("was only partly scanned".into())
                }
                Node::Unknown => Some("was not scanned".into()),
                _ => None,
            };
            lost.extend(why.map(|why| Gap::at(path, why).weighing(Weight::Unsaved).note_if(rebuildable)));
            match (&before, &after) {
                (Node::Absent, Node::Dir(_)) | (Node::Dir(_), Node::Absent) => {}
                (Node::Absent, _) => tally.added += 1,
                (_, Node::Absent) => tally.deleted += 1,
                _ => tally.changed += 1,
            }
        })?;
        if tally.is_empty() {
            // Nothing but empty folders, which is still a change.
            *if change.before.exists() { &mut tally.deleted } else { &mut tally.added } = 1;
        }
        Ok(tally)
    }

    /// Warns of a new action's gaps, unless the session's previous action had the very same ones. Of a
    /// Supabase project that is not connected, a session is reminded once.
    pub(crate) fn first_warning(&self, action: &Action) -> Result<Option<String>> {
        if action.coverage == Coverage::Full {
            return Ok(None);
        }
        let filter = ActionFilter { projects: None, session: Some(action.session.clone()) };
        let previous = self.store.journal.actions(&filter).nth(1).transpose()?;
        let told = previous.filter(|previous| previous.run == action.run).map(|previous| previous.gaps);
        let mut told = told.unwrap_or_default();
        let is_reminder = |gap: &Gap| crate::supabase::unconnected_in(gap).is_some();
        if action.gaps.iter().any(is_reminder) {
            for earlier in self.store.journal.actions(&filter).take(MAX_REMEMBERED) {
                let Action { seq, gaps, .. } = earlier?;
                told.extend(gaps.into_iter().filter(|gap| seq < action.seq && is_reminder(gap)));
            }
        }
        Ok(warning(action, &told))
    }
}

/// Marks what the scan before a call left out.
pub(super) fn note_before(action: &mut Action, skipped: &[Skipped]) {
    let written: PathSet =
        action.watch.claims.iter().filter(|claim| claim.writes).map(|claim| &claim.path).collect();
    let unseen = skipped.iter().filter(|skip| skip.unseen).map(|skip| skip.path.clone());
    let mut kept = paths::coarsen(unseen.clone(), MAX_UNSEEN);
    // A written path counts as scanned unless it is listed, so coarsening must not hide one.
    let listed: PathSet = kept.iter().collect();
    let hidden = unseen.filter_map(|path| {
        let (named, ()) = written.above(&path).next()?;
        (!listed.above(&path).any(|(folder, ())| folder.starts_with(named))).then(|| named.clone())
    });
    kept.extend(hidden.collect::<BTreeSet<_>>());
    action.watch.unseen = kept.into_iter().map(RawPath::from).collect();
    let gaps = skipped.iter().map(|skip| {
        // What its user cannot read, the agent is unlikely to change; and if it does, that shows.
        // A snapshot is taken to be restored, so what it lacks is news each time.
        let is_known = skip.known && action.kind != ActionKind::Snapshot;
        let standing = (is_known || matches!(skip.why, Omission::Unreadable | Omission::Excluded))
            && !written.covers(&skip.path);
        gap(skip).note_if(standing)
    });
    add_gaps(action, gaps.collect());
}

/// Marks what the scan after a call did not reach. Bytes missing there cost nothing: undo saves them.
pub(super) fn note_after(action: &mut Action, skipped: &[Skipped]) {
    let watched: PathSet =
        action.watch.roots.iter().chain(action.watch.claims.iter().map(|claim| &claim.path)).collect();
    let known: PathSet = action.watch.unseen.iter().collect();
    let is_new = |skip: &&Skipped| skip.unseen && watched.covers(&skip.path) && !known.covers(&skip.path);
    add_gaps(
        action,
        skipped.iter().filter(is_new).map(|skip| gap(skip).note_if(skip.why == Omission::Excluded)).collect(),
    );
}

fn gap(skip: &Skipped) -> Gap {
    let weight = if skip.unseen { Weight::Blind } else { Weight::Unsaved };
    Gap::at(skip.path.as_path(), skip.why).weighing(weight).note_if(skip.rebuildable)
}

fn add_gaps(action: &mut Action, gaps: Vec<Gap>) {
    condense(gaps).into_iter().for_each(|gap| action.add_gap(gap));
}

/// Keeps a list readable by naming folders where there are too many files. Weightiest first.
pub(crate) fn condense(gaps: Vec<Gap>) -> Vec<Gap> {
    let mut groups: BTreeMap<(Weight, String), (bool, Vec<PathBuf>)> = BTreeMap::new();
    for Gap { path, reason, weight } in gaps {
        let (general, paths) = groups.entry((weight, reason)).or_default();
        *general |= path.is_none();
        paths.extend(path.map(|path| path.0));
    }
    let mut condensed = Vec::new();
    for ((weight, reason), (general, paths)) in groups.into_iter().rev() {
        let paths = paths::coarsen(paths, MAX_LISTED).into_iter().map(|path| Some(path.into()));
        let all = general.then_some(None).into_iter().chain(paths);
        condensed.extend(all.map(|path| Gap { path, reason: reason.clone(), weight }));
    }
    condensed
}

/// The reason that an action's coverage is not full, leaving out what is in `told`.
pub(crate) fn reason(action: &Action, told: &[Gap]) -> Option<String> {
    let is_news = |gap: &&Gap| gap.weight > Weight::Note && !told.contains(gap);
    let gaps: Vec<_> = action.gaps.iter().filter(is_news).collect();
    let mut parts: Vec<_> = (gaps.iter().take(3))
        .map(|gap| match &gap.path {
            Some(path) => format!("{}: {}", paths::shown(path, &action.project), gap.reason),
            None => gap.reason.clone(),
        })
        .collect();
    if gaps.len() > parts.len() {
        parts.push(format!("and {} more", gaps.len() - parts.len()));
    }
    (!parts.is_empty()).then(|| parts.join("; "))
}

pub(crate) fn warning(action: &Action, told: &[Gap]) -> Option<String> {
    let extent = if action.coverage == Coverage::None { "not" } else { "only partly" };
    let reason = reason(action, told)?.replace(crate::report::redraws, "?");
    Some(format!("This step is {extent} protected. {reason} (`backstep show {}`)", action.id))
}
