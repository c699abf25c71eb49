//! The output of `undo`, `redo` and `restore`.

use backstep_model::{ActionKind, Conflict};
use serde::Serialize;

use super::{GapReport, RunReport, Thing, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanOutcome {
    /// A plan that was not applied, and could be.
    Ready,
    Nothing,
    /// Nothing was changed.
    Conflict,
    Done,
    Partial,
}

/// A plan, and once applied, how it went.
#[derive(Clone, Debug, Serialize)]
pub struct PlanReport {
    pub operation: ActionKind,
    pub outcome: PlanOutcome,
    /// The action that records it, once applied.
    pub id: Option<String>,
    /// Names what the plan takes back, so that applying can insist on the same.
    pub token: String,
    pub project: String,
    /// Why there is nothing to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub runs: Vec<RunReport>,
    /// Newest first.
    pub actions: Vec<PlannedAction>,
    pub databases: Vec<PlannedDatabase>,
    pub changes: Vec<PlannedChange>,
    pub git: Vec<String>,
    /// Calls to MCP servers, in order.
    pub calls: Vec<PlannedCall>,
    /// Calls that an earlier undo left waiting, and that are dropped.
    pub withdrawn: Vec<String>,
    /// Refs on git remotes, whether or not the remote part was asked for.
    pub pushes: Vec<PlannedPush>,
    pub conflicts: Vec<Problem>,
    /// Changes left alone because someone else may have made them.
    pub uncertain: Vec<Problem>,
    pub gaps: Vec<GapReport>,
    pub failures: Vec<Problem>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PlannedAction {
    pub id: String,
    pub run: String,
    pub tool: String,
    pub summary: String,
    /// Not asked for, but built on something that was.
    pub taken_along: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct PlannedDatabase {
    pub database: String,
    pub summary: Vec<String>,
    /// Schema statements as they are run, and row statements in outline.
    pub sql: Vec<String>,
    /// A few rows of each table: `-` as they are, `+` as they will be.
    pub values: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PlannedCall {
    pub server: String,
    pub tool: String,
    /// The tool and its arguments, redacted.
    pub text: String,
    /// What to start, if nothing is connected to the server. The call is made then.
    pub waits_for: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PlannedPush {
    /// The `path` of a conflict or failure that is about it.
    pub address: String,
    /// The remote's name, if it has one.
    pub remote: Option<String>,
    pub host: String,
    #[serde(rename = "ref")]
    pub name: String,
    pub step: PushStep,
    pub text: String,
    /// Once applied: how the local branch stands, and what to do next.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PushStep {
    /// The remote part was not asked for.
    Left,
    /// It is already as it should be.
    None,
    /// It gets one new commit, as a fast-forward.
    Revert,
    /// It is created again, or moved forward to where it was.
    Restore,
    Remove,
    Force,
    /// Somebody's later work is in the way.
    Blocked,
    /// The remote refused, and a new branch has the commit.
    Aside,
    Failed,
}

impl PushStep {
    /// Whether the ref ends up as it should be.
    pub fn is_direct(self) -> bool {
        !matches!(self, Self::Left | Self::Blocked | Self::Aside | Self::Failed)
    }
}

impl PlanReport {
    /// Whether it has steps other than those on git remotes.
    pub fn changes_anything_here(&self) -> bool {
        !(self.databases.is_empty()
            && self.changes.is_empty()
            && self.git.is_empty()
            && self.calls.is_empty())
    }

    /// Whether its remote part is still to be asked about.
    pub fn leaves_pushes(&self) -> bool {
        self.pushes.iter().any(|push| push.step == PushStep::Left)
    }

    /// What to ask before the remote part, naming each host and ref.
    pub fn remote_question(&self) -> String {
        let pushes = Vec::from_iter(self.pushes.iter().filter(|push| push.step.is_direct()));
        let short = |name: &str| name.splitn(3, '/').last().unwrap_or(name).to_owned();
        let mut refs: Vec<_> =
            pushes.iter().take(3).map(|push| format!("{} on {}", short(&push.name), push.host)).collect();
        refs.extend((pushes.len() > refs.len()).then(|| format!("{} more", pushes.len() - 3)));
        let verb = if self.operation == ActionKind::Redo { "Redo" } else { "Undo" };
        let force =
            if pushes.iter().any(|push| push.step == PushStep::Force) { ", by a forced update" } else { "" };
        backstep_git::remote::printable(
            format!("{verb} the push to {} too{force}?", refs.join(", ")).as_bytes(),
        )
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct PlannedChange {
    pub path: String,
    pub kind: Thing,
    pub step: Verb,
    /// The path itself, for a front end that hands it back.
    #[serde(skip)]
    pub exact_path: std::path::PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    /// It is missing, and comes back.
    Restore,
    /// Its contents go back.
    Revert,
    /// Its contents go back, around a later edit.
    Merge,
    /// Its mode, owner, attributes or time go back.
    Reset,
    Remove,
}

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub path: String,
    pub reason: String,
}

impl From<&Conflict> for Problem {
    fn from(conflict: &Conflict) -> Self {
        let part = conflict.part.as_ref().map(|part| format!("{part} ")).unwrap_or_default();
        Self { path: text(&conflict.path), reason: format!("{part}{}", conflict.reason) }
    }
}
