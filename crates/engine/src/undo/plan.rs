//! A plan, and the planning of an undo: sift the chosen actions' effects, then ask each kind of resource.

use std::path::PathBuf;

use backstep_files::{Scope, Strictness};
use backstep_model::{Action, ActionKind, Conflict, Doubt, Gap, Hash, Id, RawPath, Steps, What};

use super::databases::Held;
use super::disk::Reversal;
use super::select::Selection;
use super::sift::{Wanted, sift};
use super::wording::why_nothing;
use super::{Request, Target};
use crate::paths::PathSet;
use crate::report::{PlannedCall, PlannedDatabase, PlannedPush};
use crate::{Engine, Progress, Result};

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
    pub databases: Vec<PlannedDatabase>,
    /// If so, a database's rehearsal is not rolled back, but kept in `prepared` to be committed.
    pub is_to_be_applied: bool,
    pub prepared: Held,
    pub calls: Vec<PlannedCall>,
    pub withdrawn: Vec<String>,
    /// The remote part was asked for.
    pub changes_remotes: bool,
    pub wanted_pushes: Vec<super::pushes::Wanted>,
    pub pushes: Vec<PlannedPush>,
    pub conflicts: Vec<Conflict>,
    pub uncertain: Vec<(PathBuf, Doubt)>,
    pub gaps: Vec<Gap>,
    /// For the journal's record of the undo.
    pub notes: Vec<Gap>,
    /// What to say if there turns out to be nothing to do.
    pub why_nothing: String,
}

impl Plan {
    pub fn new(kind: ActionKind, project: PathBuf, summary: String, identity: &str) -> Self {
        Self {
            kind,
            project,
            summary,
            token: token(identity),
            actions: Vec::new(),
            reverts: Vec::new(),
            scopes: Vec::new(),
            present: None,
            steps: Steps::default(),
            repositories: Vec::new(),
            git_summary: Vec::new(),
            databases: Vec::new(),
            is_to_be_applied: false,
            prepared: Held::new(),
            calls: Vec::new(),
            withdrawn: Vec::new(),
            changes_remotes: false,
            wanted_pushes: Vec::new(),
            pushes: Vec::new(),
            conflicts: Vec::new(),
            uncertain: Vec::new(),
            gaps: Vec::new(),
            notes: Vec::new(),
            why_nothing: String::new(),
        }
    }

    pub fn mix_into_token(&mut self, more: &str) {
        self.token = token(&format!("{} {more}", self.token));
    }
}

fn token(identity: &str) -> String {
    Hash::of(identity.as_bytes()).to_string()[..16].to_owned()
}

impl Engine {
    pub(super) fn plan_undo(
        &self,
        selection: Selection,
        request: &Request,
        is_to_be_applied: bool,
        progress: &dyn Progress,
    ) -> Result<Plan> {
        let Selection { here, chosen, only: only_paths } = selection;
        chosen.iter().for_each(|chosen| self.included.add(&chosen.action.watch.included));
        let only: PathSet = only_paths.iter().collect();
        let is_redo = matches!(request.target, Target::Redo | Target::RedoOf(_));
        let kind = if is_redo { ActionKind::Redo } else { ActionKind::Undo };
        let identity =
            chosen.iter().map(|chosen| format!("{} {:?};", chosen.action.id, chosen.action.undone_by));
        let project = chosen.last().map_or(here.project, |chosen| chosen.action.project.to_path_buf());
        let mut plan = Plan::new(kind, project, self.summarise(&chosen)?, &identity.collect::<String>());
        plan.is_to_be_applied = is_to_be_applied;
        plan.changes_remotes = request.remote;
        plan.why_nothing = why_nothing(kind, &chosen, &only, request, &plan.project);

        let done = chosen
            .iter()
            .map(|chosen| self.taken_back(&chosen.action, request))
            .collect::<Result<Vec<_>>>()?;
        let mut wanted = Vec::new();
        for (chosen, done) in chosen.into_iter().zip(&done) {
            wanted.extend(sift(&mut plan, chosen, done, &only_paths, request));
        }
        wanted.sort_by_key(|wanted| -wanted.effect.seq);
        let (mut in_databases, mut on_disk, mut calls) = (Vec::new(), Vec::new(), Vec::new());
        for Wanted { effect, is_again, done } in wanted {
            let strictness = if is_again { Strictness::OnlyIfUntouched } else { Strictness::Merge };
            match effect.what {
                What::Database(change) if is_again && !self.was_unreached(&effect.action, &change)? => {}
                What::Database(change) => in_databases.push((change, done)),
                What::Push(_) => {}
                What::Remote(_) => calls.push((effect, is_again)),
                what => on_disk.push(Reversal { what, strictness, done: Some(done) }),
            }
        }
        self.plan_disk(&mut plan, on_disk, &only, request.on_conflict, progress)?;
        if only.is_empty() {
            self.plan_calls(&mut plan, calls, request.on_conflict)?;
            self.plan_pushes(&mut plan, request)?;
        }
        // Last, since its locks may be held from here on.
        self.plan_databases(&mut plan, in_databases, &request.tables(), request.on_conflict)?;
        Ok(plan)
    }
}
