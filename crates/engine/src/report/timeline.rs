//! History a page at a time, as the dashboard reads it.

use backstep_model::{Hash, RawPath, RunKind, Tally};
use serde::Serialize;

use super::{ActionReport, FileDiff, RunReport};

#[derive(Clone, Debug, Serialize)]
pub struct TimelinePage {
    /// Newest first.
    pub runs: Vec<RunOutline>,
    /// The `before` of the next page. A long search stops early, so even an empty page can have one.
    pub next: Option<i64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RunOutline {
    #[serde(flatten)]
    pub run: RunReport,
    /// Its place in the history.
    pub seq: i64,
    pub kind: RunKind,
    pub pinned: bool,
    pub counts: Tally,
    pub totals: ActionTotals,
    /// Oldest first. In a timeline, only the newest few of those that matter or that match.
    pub actions: Vec<ActionReport>,
    /// A few of the paths and tables in which the search was found.
    pub found: Vec<String>,
}

/// How many of a run's actions there are of each sort.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ActionTotals {
    pub all: u64,
    pub open: u64,
    /// Changed something, or may have, and are not undone.
    pub standing: u64,
    pub undone: u64,
    pub partial: u64,
    pub none: u64,
}

/// What a timeline can be filtered by.
#[derive(Clone, Debug, Serialize)]
pub struct Facets {
    pub projects: Vec<String>,
    pub agents: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ChangePage {
    pub changes: Vec<ChangeReport>,
    /// The `from` of the next page.
    pub next: Option<usize>,
    /// At least this many changes follow.
    pub left: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct ChangeReport {
    #[serde(flatten)]
    pub diff: FileDiff,
    /// The exact path or the table, with which an undo takes back this alone.
    pub only: Option<RawPath>,
    /// Why this may be someone else's doing.
    pub uncertain: Option<String>,
    pub rows: Option<Vec<RowDiff>>,
    pub image: Option<Sides<Image>>,
}

/// A side is missing where the thing did not exist.
#[derive(Clone, Debug, Serialize)]
pub struct Sides<T> {
    pub before: Option<T>,
    pub after: Option<T>,
}

pub type RowDiff = Sides<Vec<backstep_postgres::Cell>>;

#[derive(Clone, Debug, Serialize)]
pub struct Image {
    pub content: Hash,
    pub extension: String,
    pub bytes: u64,
}

impl From<FileDiff> for ChangeReport {
    fn from(diff: FileDiff) -> Self {
        Self { diff, only: None, uncertain: None, rows: None, image: None }
    }
}
