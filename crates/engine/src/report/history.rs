//! What happened: the output of `log`, `show`, `sessions` and `diff`.

use backstep_model::{ActionKind, Coverage, Gap, Node, Run, Tally, Weight};
use jiff::Timestamp;
use serde::Serialize;

use super::{text, time};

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
    /// Its run is kept whatever the limits.
    pub pinned: bool,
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
    /// A ref on a git remote.
    Push,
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

/// What followed one prompt, by its client's id for it.
#[derive(Clone, Debug, Serialize)]
pub struct TurnReport {
    pub turn: String,
    /// Those that changed something, or may have.
    pub runs: Vec<String>,
    pub counts: Tally,
    pub covered: bool,
    pub undone: bool,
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

impl From<&Gap> for GapReport {
    fn from(gap: &Gap) -> Self {
        Self {
            path: gap.path.as_deref().map(text),
            reason: gap.reason.clone(),
            harmless: gap.weight == Weight::Note,
        }
    }
}

impl From<Run> for RunReport {
    fn from(run: Run) -> Self {
        let (project, time) = (text(&run.project), time(run.time));
        Self { id: run.id.0, session: run.session, agent: run.agent, project, prompt: run.prompt, time }
    }
}

impl Thing {
    /// What a change is about: what is there afterwards, else what was there before.
    pub(crate) fn of(before: &Node, after: &Node) -> Self {
        match if after.exists() { after } else { before } {
            Node::Dir(_) => Self::Folder,
            Node::Link(_) => Self::Link,
            _ => Self::File,
        }
    }
}

impl Happened {
    pub(crate) fn of(before: &Node, after: &Node) -> Self {
        match (before.exists(), after.exists()) {
            (false, _) => Self::Added,
            (_, false) => Self::Deleted,
            _ => Self::Changed,
        }
    }
}
