//! Planning for what is on disk: look at the present, then ask the files and each repository.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use backstep_files::{LinkSearch, Planner, Priority, Scope, Strictness};
use backstep_model::git::RepoChange;
use backstep_model::{Change, Node, OnConflict, What};
use backstep_store::tree::{self, Difference, Finder};

use super::plan::Plan;
use crate::capture::{Look, Occasion};
use crate::paths::{self, PathSet};
use crate::{Engine, Progress, Result};

/// How many earlier states are searched for the other names of a hard link. Each costs a walk.
const PAST_TREES: usize = 8;

/// A change to take back, and how.
pub struct Reversal<'a> {
    pub what: What,
    pub strictness: Strictness,
    /// Paths of it that an earlier undo already took back.
    pub done: Option<&'a PathSet>,
}

impl Engine {
    /// `reversals` are newest first.
    pub(super) fn plan_disk(
        &self,
        plan: &mut Plan,
        reversals: Vec<Reversal>,
        only: &PathSet,
        on_conflict: OnConflict,
        progress: &dyn Progress,
    ) -> Result<()> {
        plan.scopes = reversals.iter().flat_map(|reversal| scopes(&reversal.what, only)).collect();
        plan.scopes.extend(reversals.iter().flat_map(|reversal| self.leftover_logs(&reversal.what)));
        self.look_at_present(plan, progress)?;
        let roots = plan.actions.iter().flat_map(|(action, _)| &action.watch.roots);
        let search = roots.map(|root| root.to_path_buf()).collect();
        self.plan_steps(plan, reversals, only, on_conflict, search)
    }

    /// Scanning saves the present too, which is what makes the undo safe to take back.
    pub(super) fn look_at_present(
        &self,
        plan: &mut Plan,
        progress: &dyn Progress,
    ) -> Result<Vec<backstep_files::Skipped>> {
        if plan.scopes.is_empty() {
            return Ok(Vec::new());
        }
        let look = Look { scopes: plan.scopes.clone(), start: None, occasion: Occasion::Other, progress };
        let (tree, skipped) =
            self.observe(look, |seen| Ok((seen.tree, std::mem::take(&mut seen.skipped))))?;
        plan.present = tree;
        Ok(skipped)
    }

    /// `reversals` are newest first.
    pub(super) fn plan_steps(
        &self,
        plan: &mut Plan,
        reversals: Vec<Reversal>,
        only: &PathSet,
        on_conflict: OnConflict,
        search: Vec<PathBuf>,
    ) -> Result<()> {
        let content = &self.store.content;
        let present = tree::root(plan.present);
        let sqlite = self.sqlite();
        let mut files = Planner::new(content, &sqlite, &present, on_conflict);
        let mut repositories: BTreeMap<PathBuf, (Vec<RepoChange>, bool)> = BTreeMap::new();
        for Reversal { what, strictness, done } in reversals {
            let mut add_repository = |change: RepoChange| {
                if (only.is_empty() || only.covers(&change.dir))
                    && !done.is_some_and(|done| done.covers(&change.dir))
                {
                    let (changes, is_strict) = repositories.entry(change.dir.to_path_buf()).or_default();
                    changes.push(change);
                    *is_strict |= strictness == Strictness::Merge;
                }
            };
            let change = match what {
                What::File(change) => change,
                What::Database(_) | What::Remote(_) | What::Push(_) => continue,
                What::Git(change) => {
                    add_repository(change);
                    continue;
                }
            };
            let mut result = Ok(());
            tree::expand(
                content,
                change,
                &backstep_git::is_repository,
                &mut |difference| match difference {
                    Difference::Unit(Change { path, before, after, .. }) => {
                        add_repository(RepoChange { dir: path, before, after, summary: Vec::new() });
                    }
                    Difference::Path(change) if result.is_ok() && is_wanted(&change, only, done) => {
                        result = files.reverse(&change, strictness);
                    }
                    Difference::Path(_) => {}
                },
            )?;
            result?;
        }
        let pushed = self.pushed_by(plan)?;
        for (dir, (changes, is_strict)) in repositories {
            let now = Finder::new(content).find(&present, &dir)?;
            let policy = if is_strict { on_conflict } else { OnConflict::Skip };
            let repository =
                self.git.plan(content, &dir, &changes.iter().collect::<Vec<_>>(), &now, &pushed, policy)?;
            let strictness = if is_strict { Strictness::Merge } else { Strictness::OnlyIfUntouched };
            for change in repository.files {
                let mut leaves = Vec::new();
                tree::expand(content, change, &tree::no_units, &mut |leaf| leaves.push(leaf.into_change()))?;
                leaves.iter().try_for_each(|leaf| files.reverse(leaf, strictness))?;
            }
            plan.steps.git.extend(repository.steps);
            plan.conflicts.extend(repository.conflicts.into_iter().filter(|_| is_strict));
            plan.gaps.extend(repository.gaps);
            let place =
                paths::shown(dir.parent().filter(|_| dir.ends_with(".git")).unwrap_or(&dir), &plan.project);
            let is_own = dir.parent() == Some(&plan.project);
            plan.git_summary.extend(
                repository
                    .summary
                    .into_iter()
                    .map(|line| if is_own { line } else { format!("{line} (in {place})") }),
            );
            plan.repositories.push(dir);
        }
        let search = paths::outermost(
            search.into_iter().chain((!self.is_too_wide(&plan.project)).then(|| plan.project.clone())),
        );
        let oldest_first = plan.actions.iter().rev().take(PAST_TREES);
        let past: Vec<_> = oldest_first.map(|(action, _)| tree::root(action.before)).collect();
        let began = plan.actions.iter().map(|(action, _)| action.time).min();
        let files = files.finish(LinkSearch { folders: &search, past: &past }, began)?;
        plan.steps.files = files.steps;
        plan.conflicts.extend(files.conflicts);
        plan.gaps.extend(files.gaps);
        Ok(())
    }
}

fn is_wanted(change: &Change, only: &PathSet, done: Option<&PathSet>) -> bool {
    // A wanted file needs its folder back, and takes its folder's time along.
    let is_on_the_way = || {
        change.before.as_dir().is_some()
            && (change.is_quiet() || !change.is_folder_metadata())
            && only.overlaps(&change.path)
    };
    (only.is_empty() || only.covers(&change.path) || is_on_the_way())
        && !done.is_some_and(|done| done.covers(&change.path))
}

/// What must be looked at to plan this change's reversal.
fn scopes(what: &What, only: &PathSet) -> Vec<Scope> {
    match what {
        What::File(change) if change.is_folder_metadata() => vec![scope(&change.path, true)],
        What::File(change)
            if !only.is_empty() && !only.covers(&change.path) && matches!(change.after, Node::Dir(_)) =>
        {
            only.beneath(&change.path).map(|(path, ())| scope(path, false)).collect()
        }
        _ => vec![scope(what.path(), false)],
    }
}

/// A path that an undo may write, so it is read in full and saved first.
pub(super) fn scope(path: &Path, shallow: bool) -> Scope {
    Scope { path: path.to_owned(), priority: Priority::Doomed, thorough: true, shallow }
}
