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
