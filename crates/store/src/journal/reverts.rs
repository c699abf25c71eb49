//! Which undo or redo took back which action.

use backstep_model::{Id, RawPath};
use rusqlite::Row;

use super::Journal;
use super::columns::Json;
use crate::Result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revert {
    pub action: Id,
    pub target: Id,
    /// The paths taken back; `None` for all of the target.
    pub paths: Option<Vec<RawPath>>,
}

fn revert(row: &Row) -> rusqlite::Result<Revert> {
    Ok(Revert { action: Id(row.get(0)?), target: Id(row.get(1)?), paths: row.get::<_, Json<_>>(2)?.0 })
}

impl Journal {
    pub fn add_revert(&self, revert: &Revert) -> Result<()> {
        let row = (&revert.action.0, &revert.target.0, Json(&revert.paths));
        self.run_sql("REPLACE INTO reverts VALUES (?, ?, ?, 0)", row)
    }

    pub fn reverts_by(&self, action: &Id) -> Result<Vec<Revert>> {
        self.all("SELECT * FROM reverts WHERE action = ?", [&action.0], revert)
    }

    pub fn reverts_of(&self, target: &Id) -> Result<Vec<Revert>> {
        self.all("SELECT * FROM reverts WHERE target = ?", [&target.0], revert)
    }

    /// Reverts of a session's actions that its model has not heard of, oldest first.
    pub fn untold_reverts(&self, session: &str) -> Result<Vec<Revert>> {
        let sql = "SELECT r.* FROM reverts r INDEXED BY reverts_untold
            JOIN actions t ON t.id = r.target JOIN actions a ON a.id = r.action
            WHERE r.told = 0 AND t.session = ? ORDER BY a.seq, t.seq";
        self.all(sql, [session], revert)
    }

    pub fn mark_told(&self, revert: &Revert) -> Result<()> {
        self.run_sql(
            "UPDATE reverts SET told = 1 WHERE action = ? AND target = ?",
            [&revert.action.0, &revert.target.0],
        )
    }
}
