//! Which of a chosen action's effects a request takes back, and what that leaves of the action.

use std::path::PathBuf;

use backstep_model::{Action, Effect, Gap, OnConflict, RawPath, Weight, What};

use super::Request;
use super::databases::table_address;
use super::plan::Plan;
use super::select::Chosen;
use crate::paths::PathSet;
use crate::{Engine, Result};

pub struct Wanted<'a> {
    pub effect: Effect,
    /// It was taken back once already, so whatever has changed since is left alone without a word.
    pub is_again: bool,
    pub done: &'a PathSet,
}

/// What earlier undos have done about an action.
#[derive(Default)]
pub struct TakenBack {
    /// Taken back one by one, with `--only`.
    paths: PathSet,
    /// What the undo that stands did write, as opposed to what it skipped.
    written: PathSet,
}

impl Engine {
    pub(super) fn taken_back(&self, action: &Action, request: &Request) -> Result<TakenBack> {
        let is_forced = request.on_conflict == OnConflict::Force;
        // An earlier undo of the named paths may have skipped their conflicts.
        if is_forced && !request.only.is_empty() {
            return Ok(TakenBack::default());
        }
        let effects =
            action.undone_by.as_ref().filter(|_| is_forced).map(|undo| self.store.journal.effects(undo));
        let effects = effects.transpose()?.unwrap_or_default();
        let written = effects.iter().filter_map(|effect| match &effect.what {
            What::File(change) if !change.is_folder_metadata() => Some(&change.path),
            _ => None,
        });
        Ok(TakenBack { paths: self.paths_taken_back(action)?, written: written.collect() })
    }
}

/// Enters the action, its gaps and its uncertain changes in the plan, and gives the effects to take back.
pub fn sift<'a>(
    plan: &mut Plan,
    Chosen { action, effects, taken_along, has_named_table }: Chosen,
    earlier: &'a TakenBack,
    named: &[PathBuf],
    request: &Request,
) -> Vec<Wanted<'a>> {
    let (only, done): (PathSet, _) = (named.iter().collect(), &earlier.paths);
    let again = action.undone_by.is_some() && request.on_conflict != OnConflict::Force;
    let (mut wanted, mut is_whole, mut parts) = (Vec::new(), true, named.to_vec());
    for effect in effects {
        let path = effect.what.path();
        let is_left = !effect.what.is_quiet() && !done.covers(path);
        if let (What::Database(_), false) = (&effect.what, only.is_empty()) {
            is_whole &= !is_left || effect.doubt.is_some();
            if !has_named_table.contains(&effect.seq) {
                continue;
            }
            parts.extend(request.tables().iter().map(|table| table_address(path, table)));
        } else if !only.is_empty() && !only.covers(path) {
            is_whole &= !is_left || effect.doubt.is_some();
            if !only.overlaps(path) || matches!(effect.what, What::Git(_)) {
                continue;
            }
        }
        match effect.doubt {
            // Naming a path chooses it.
            Some(doubt) if !request.include_uncertain && only.is_empty() => {
                let is_news = is_left && !matches!(&effect.what, What::File(change) if change.rebuildable);
                plan.uncertain.extend(is_news.then(|| (path.to_owned(), doubt)));
            }
            doubt => {
                let is_again = again && doubt.is_none() || earlier.written.covers(path);
                wanted.push(Wanted { effect, is_again, done });
            }
        }
    }
    if only.is_empty() || wanted.iter().any(|wanted| !wanted.effect.what.is_quiet()) {
        if action.undone_by.is_none() {
            let is_relevant = |gap: &&Gap| {
                gap.weight == Weight::Blind
                    && (only.is_empty() || gap.path.as_ref().is_none_or(|path| only.overlaps(path)))
            };
            plan.gaps.extend(action.gaps.iter().filter(is_relevant).cloned());
            let some = || parts.into_iter().map(RawPath::from).collect();
            plan.reverts.push((action.id.clone(), (!is_whole).then(some)));
        }
        plan.actions.push((action, taken_along));
    }
    wanted
}
