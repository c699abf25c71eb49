//! Planning the reversal of chosen actions: look at the present, then ask each kind of resource.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use backstep_files::{LinkSearch, Planner, Priority, Scope, Strictness};
use backstep_model::git::RepoChange;
use backstep_model::{
    Action, ActionKind, Change, Conflict, Doubt, Gap, Hash, Id, Node, OnConflict, RawPath, Steps, Weight,
    What,
};
use backstep_store::tree::{self, Difference, Finder};

use super::select::{Chosen, Selection};
use super::{Request, Target};
use crate::capture::{Look, Occasion};
use crate::paths::{self, PathSet};
use crate::{Engine, Progress, Result};

/// How many earlier states are searched for the other names of a hard link. Each costs a walk.
const PAST_TREES: usize = 8;

pub struct Plan {
    pub kind: ActionKind,
    pub project: PathBuf,
    pub summary: String,
    pub token: String,
    /// Newest first, each with whether it was taken along.
    pub actions: Vec<(Action, bool)>,
    /// What applying will have taken back: all of an action, or some of its paths.
    pub reverts: Vec<(Id, Option<Vec<RawPath>>)>,
    /// Where the steps write.
    pub scopes: Vec<Scope>,
    /// The tree of the present that the steps start from.
    pub present: Option<Hash>,
    pub steps: Steps,
    /// Git folders, whose files are reported in git's words.
    pub repositories: Vec<PathBuf>,
    pub git_summary: Vec<String>,
    pub conflicts: Vec<Conflict>,
    pub uncertain: Vec<(PathBuf, Doubt)>,
    pub gaps: Vec<Gap>,
    /// What to say if there turns out to be nothing to do.
    pub why_nothing: String,
}

/// A change to take back, and how.
pub struct Reversal<'a> {
    pub what: What,
    pub strictness: Strictness,
    /// Paths of it that an earlier undo already took back.
    pub done: Option<&'a PathSet>,
}

impl Plan {
    pub fn new(kind: ActionKind, project: PathBuf, summary: String, identity: &str) -> Self {
        Self {
            kind,
            project,
            summary,
            token: Hash::of(identity.as_bytes()).to_string()[..16].to_owned(),
            actions: Vec::new(),
            reverts: Vec::new(),
            scopes: Vec::new(),
            present: None,
            steps: Steps::default(),
            repositories: Vec::new(),
            git_summary: Vec::new(),
            conflicts: Vec::new(),
            uncertain: Vec::new(),
            gaps: Vec::new(),
            why_nothing: String::new(),
        }
    }
}

impl Engine {
    pub(super) fn plan_undo(
        &self,
        selection: Selection,
        request: &Request,
        progress: &dyn Progress,
    ) -> Result<Plan> {
        let Selection { here, chosen, only: only_paths } = selection;
        let only: PathSet = only_paths.iter().collect();
        let kind = if request.target == Target::Redo { ActionKind::Redo } else { ActionKind::Undo };
        let identity =
            chosen.iter().map(|chosen| format!("{} {:?};", chosen.action.id, chosen.action.undone_by));
        let project = chosen.last().map_or(here.project, |chosen| chosen.action.project.to_path_buf());
        let mut plan = Plan::new(kind, project, self.summarise(&chosen)?, &identity.collect::<String>());
        plan.why_nothing = why_nothing(kind, &chosen, &only, request, &plan.project);

        let mut done =
            chosen.iter().map(|chosen| self.paths_taken_back(&chosen.action)).collect::<Result<Vec<_>>>()?;
        if request.on_conflict == OnConflict::Force && !only.is_empty() {
            // An earlier undo of these paths may have skipped their conflicts.
            done.fill_with(PathSet::default);
        }
        let mut reversals = Vec::new();
        for (Chosen { action, effects, taken_along }, done) in chosen.into_iter().zip(&done) {
            let again = action.undone_by.is_some() && request.on_conflict != OnConflict::Force;
            let mut is_whole = true;
            let wanted = reversals.len();
            for effect in effects {
                let path = effect.what.path();
                let is_left = !effect.what.is_quiet() && !done.covers(path);
                if !only.is_empty() && !only.covers(path) {
                    is_whole &= !is_left || effect.doubt.is_some();
                    if !only.overlaps(path) || matches!(effect.what, What::Git(_)) {
                        continue;
                    }
                }
                match effect.doubt {
                    // Naming a path chooses it.
                    Some(doubt) if !request.include_uncertain && only.is_empty() => {
                        let is_news =
                            is_left && !matches!(&effect.what, What::File(change) if change.rebuildable);
                        plan.uncertain.extend(is_news.then(|| (path.to_owned(), doubt)));
                    }
                    doubt => {
                        let strictness = if again && doubt.is_none() {
                            Strictness::OnlyIfUntouched
                        } else {
                            Strictness::Merge
                        };
                        reversals
                            .push((effect.seq, Reversal { what: effect.what, strictness, done: Some(done) }));
                    }
                }
            }
            let is_relevant =
                |gap: &&Gap| only.is_empty() || gap.path.as_ref().is_none_or(|path| only.overlaps(path));
            if only.is_empty() || reversals[wanted..].iter().any(|(_, reversal)| !reversal.what.is_quiet()) {
                if action.undone_by.is_none() {
                    plan.gaps.extend(
                        action
                            .gaps
                            .iter()
                            .filter(|gap| gap.weight == Weight::Blind)
                            .filter(is_relevant)
                            .cloned(),
                    );
                    let some = || only_paths.iter().cloned().map(RawPath::from).collect();
                    plan.reverts.push((action.id.clone(), (!is_whole).then(some)));
                }
                plan.actions.push((action, taken_along));
            }
        }
        reversals.sort_by_key(|(seq, _)| -seq);
        let reversals: Vec<_> = reversals.into_iter().map(|(_, reversal)| reversal).collect();
        plan.scopes = reversals.iter().flat_map(|reversal| scopes(&reversal.what, &only)).collect();
        self.look_at_present(&mut plan, progress)?;
        let search: Vec<_> = plan
            .actions
            .iter()
            .flat_map(|(action, _)| action.watch.roots.iter().map(|root| root.to_path_buf()))
            .collect();
        self.plan_steps(&mut plan, reversals, &only, request.on_conflict, search)?;
        Ok(plan)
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
        let mut files = Planner::new(content, &present, on_conflict);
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
        for (dir, (changes, is_strict)) in repositories {
            let now = Finder::new(content).find(&present, &dir)?;
            let policy = if is_strict { on_conflict } else { OnConflict::Skip };
            let repository =
                self.git.plan(content, &dir, &changes.iter().collect::<Vec<_>>(), &now, policy)?;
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
        let files = files.finish(LinkSearch { folders: &search, past: &past })?;
        plan.steps.files = files.steps;
        plan.conflicts.extend(files.conflicts);
        plan.gaps.extend(files.gaps);
        Ok(())
    }

    fn summarise(&self, chosen: &[Chosen]) -> Result<String> {
        let asked: Vec<_> =
            chosen.iter().filter(|chosen| !chosen.taken_along).map(|chosen| &chosen.action).collect();
        let Some(first) = asked.first() else { return Ok(String::new()) };
        let prompt =
            self.store.journal.run(&first.run)?.map(|run| run.prompt).filter(|prompt| !prompt.is_empty());
        Ok(match prompt {
            _ if asked.len() == 1 => first.summary.clone(),
            Some(prompt) if asked.iter().all(|action| action.run == first.run) => prompt,
            _ => crate::report::count(asked.len() as u64, "action"),
        })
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
    let scope = |path: &Path, shallow| Scope {
        path: path.to_owned(),
        priority: Priority::Doomed,
        thorough: true,
        shallow,
    };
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

fn why_nothing(
    kind: ActionKind,
    chosen: &[Chosen],
    only: &PathSet,
    request: &Request,
    project: &Path,
) -> String {
    let place =
        if request.in_session.is_some() { "this session".into() } else { project.display().to_string() };
    match (kind, &request.target) {
        (ActionKind::Redo, _) if chosen.is_empty() => format!("no undo in {place} is left to take back"),
        (_, Target::Last(_)) if chosen.is_empty() => {
            format!(
                "no run in {place} has changes left to take back; `backstep log --all` shows every project"
            )
        }
        _ if chosen.is_empty() => "it has no changes left to take back".into(),
        _ if !only.is_empty() => {
            "it has no changes left at those paths; `backstep log --path PATH` finds what changed one".into()
        }
        _ if chosen.iter().all(|chosen| chosen.action.undone_by.is_some()) => "it is already undone".into(),
        _ if chosen.iter().all(|chosen| !chosen.action.matters()) => "it changed nothing".into(),
        _ => "what it changed is already as it was before".into(),
    }
}
