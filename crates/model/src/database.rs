//! What a call changed in a database, and the step that takes it back.

use serde::{Deserialize, Serialize};

use crate::{Hash, OnConflict, RawPath};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DatabaseChange {
    /// `postgres:` and the host, port and name. A table's address is beneath it.
    pub address: RawPath,
    /// The entry in `connections.json` through which it was seen.
    pub connection: String,
    pub rows: u64,
    pub objects: u64,
    /// One line for each table and schema object, or for the first of very many.
    pub summary: Vec<String>,
    /// The change itself, as JSON in the content store.
    pub record: Hash,
    /// For an undo's own change: the records that it took back, and whether it left nothing of them.
    pub reverses: Vec<Hash>,
    pub is_whole: bool,
}

/// All that an undo does in one database, which is one transaction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DatabaseStep {
    pub address: RawPath,
    pub connection: String,
    /// Newest first, each with the tables that an earlier undo has taken back.
    pub records: Vec<(Hash, Vec<String>)>,
    /// Empty for every table.
    pub only: Vec<String>,
    pub on_conflict: OnConflict,
    /// Its plan leaves something as it is.
    pub has_conflicts: bool,
}
