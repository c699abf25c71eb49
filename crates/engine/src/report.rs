//! What the engine tells front ends. These types are the `--json` output and the JS API's results,
//! so a field, once released, stays. Paths are absolute, with bytes that are not UTF-8 replaced.

use std::path::Path;

use backstep_model::{ActionKind, Conflict, Coverage, Gap, Millis, Tally, Weight};
use jiff::Timestamp;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct ActionReport {
    pub id: String,
    pub run: String,
    pub session: String,
    pub agent: String,
    pub via: String,
    pub project: String,
    pub prompt: String,
    pub kind: ActionKind,
    pub tool: String,
    pub summary: String,
    /// For an MCP call, what decided how it is saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<String>,
    pub time: Timestamp,
    /// `running`, `background`, `done`, `failed`, `interrupted` or `undone`.
    pub status: String,
    pub coverage: Coverage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub undone_by: Option<String>,
    pub counts: Tally,
    pub gaps: Vec<GapReport>,
    /// Left out of the log unless asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effects: Option<Vec<EffectReport>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Happened {
    Added,
    Changed,
    Deleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Thing {
    File,
    Folder,
    Link,
    Git,
    Database,
    /// A call to an MCP server.
    Call,
}

#[derive(Clone, Debug, Serialize)]
pub struct EffectReport {
    pub path: String,
    pub kind: Thing,
    pub change: Happened,
    /// For a repository, what changed in it; for a folder, how much it holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Why this may be someone else's doing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncertain: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct GapReport {
    pub path: Option<String>,
    pub reason: String,
    /// Rebuildable or untouched: listed, but no loss.
    pub harmless: bool,
}

/// An id's entry in full: one action, or a run and all of its actions.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Entry {
    Action(Box<ActionReport>),
    Run {
        #[serde(flatten)]
        run: RunReport,
        actions: Vec<ActionReport>,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct RunReport {
    pub id: String,
    pub session: String,
    pub agent: String,
    pub project: String,
    pub prompt: String,
    pub time: Timestamp,
}

#[derive(Clone, Debug, Serialize)]
pub struct SessionReport {
    pub id: String,
    pub agent: String,
    pub project: String,
    pub started: Timestamp,
    pub last_active: Timestamp,
    pub runs: u64,
    pub first_prompt: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileDiff {
    pub path: String,
    pub kind: Thing,
    pub change: Happened,
    /// Unified hunks, for text.
    pub patch: Option<String>,
    /// What a patch cannot show: a mode, a link's target, that the file is binary.
    pub notes: Vec<String>,
    /// The values in a file of secrets are hidden.
    pub masked: bool,
}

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

#[derive(Clone, Debug, Serialize)]
pub struct StatusReport {
    pub version: &'static str,
    pub store: String,
    pub format: i64,
    pub store_bytes: u64,
    pub free_bytes: u64,
    pub paused: bool,
    pub project: String,
    pub sessions: i64,
    pub runs: i64,
    pub actions: i64,
    pub limits: Limits,
    pub connections: Vec<ConnectionReport>,
    /// The project's recent actions whose coverage is not full.
    pub gaps: Vec<ActionReport>,
    /// An undo that was cut short.
    pub unfinished: Option<String>,
    /// Undos that wait for their server.
    pub waiting: Vec<String>,
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ConnectionReport {
    pub kind: &'static str,
    pub name: String,
    /// `None` for one from `wrap --pg`.
    pub project: Option<String>,
    /// When it is watched, in words.
    pub watched: &'static str,
    /// What cannot be watched there. Known only on connecting.
    pub gaps: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Limits {
    pub hook_seconds: f64,
    pub destructive_seconds: f64,
    pub min_free_bytes: u64,
}

impl From<&Gap> for GapReport {
    fn from(gap: &Gap) -> Self {
        Self {
            path: gap.path.as_deref().map(text),
            reason: gap.reason.clone(),
            harmless: gap.weight == Weight::Note,
        }
    }
}

impl From<&Conflict> for Problem {
    fn from(conflict: &Conflict) -> Self {
        let part = conflict.part.as_ref().map(|part| format!("{part} ")).unwrap_or_default();
        Self { path: text(&conflict.path), reason: format!("{part}{}", conflict.reason) }
    }
}

impl From<backstep_model::Run> for RunReport {
    fn from(run: backstep_model::Run) -> Self {
        let (project, time) = (text(&run.project), time(run.time));
        Self { id: run.id.0, session: run.session, agent: run.agent, project, prompt: run.prompt, time }
    }
}

impl Thing {
    /// What a change is about: what is there afterwards, else what was there before.
    pub(crate) fn of(before: &backstep_model::Node, after: &backstep_model::Node) -> Self {
        match if after.exists() { after } else { before } {
            backstep_model::Node::Dir(_) => Self::Folder,
            backstep_model::Node::Link(_) => Self::Link,
            _ => Self::File,
        }
    }
}

impl Happened {
    pub(crate) fn of(before: &backstep_model::Node, after: &backstep_model::Node) -> Self {
        match (before.exists(), after.exists()) {
            (false, _) => Self::Added,
            (_, false) => Self::Deleted,
            _ => Self::Changed,
        }
    }
}

pub(crate) fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

pub(crate) fn time(millis: Millis) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap_or_default()
}

/// The start of a long text.
pub(crate) fn brief(text: &str) -> String {
    const LENGTH: usize = 80;
    if text.len() <= LENGTH {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(LENGTH)])
    }
}

/// A plain enum as it is spelled in JSON.
pub fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(Into::into)).unwrap_or_default()
}

/// `1 file`, `2 files`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
