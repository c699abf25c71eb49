//! The output of `gc`, `pin`, `purge` and `check`.

use jiff::Timestamp;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct CollectReport {
    pub dry_run: bool,
    pub bytes_before: u64,
    /// An estimate, in a dry run.
    pub bytes_after: u64,
    /// Oldest first.
    pub removed: Vec<CollectedRun>,
    /// Actions whose content was held apart.
    pub freed_held: Vec<String>,
    pub rebuildable_folders: Vec<String>,
    /// What no limit removes.
    pub protected_runs: u64,
    pub protected_bytes: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct CollectedRun {
    pub id: String,
    pub project: String,
    pub time: Timestamp,
    pub actions: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct PinReport {
    pub id: String,
    pub run: String,
    pub pinned: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct PurgeReport {
    /// `None` for all of history.
    pub path: Option<String>,
    pub versions: usize,
    /// Other paths under which the same bytes are still saved.
    pub copies: Vec<String>,
    /// If so, the next scan saves it again.
    pub is_on_disk: bool,
    pub bytes_before: u64,
    pub bytes_after: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct CheckReport {
    pub ok: bool,
    pub read_content: bool,
    pub actions: u64,
    /// In the journal itself.
    pub faults: Vec<String>,
    pub damaged: Vec<Damage>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Damage {
    pub action: String,
    pub count: usize,
    /// The first few.
    pub paths: Vec<String>,
}
