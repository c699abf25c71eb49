//! Effects.

use std::path::Path;

use backstep_model::{Doubt, Effect, Id, What, name_bytes};
use rusqlite::Row;

use super::Journal;
use super::columns::{Json, Word};
use crate::Result;

fn effect(row: &Row) -> rusqlite::Result<Effect> {
    Ok(Effect {
        seq: row.get(0)?,
        action: Id(row.get(1)?),
        doubt: row.get::<_, Word<_>>(3)?.0,
        what: row.get::<_, Json<_>>(4)?.0,
    })
}

impl Journal {
    /// Gives its `seq`.
    pub fn add_effect(&self, action: &Id, what: &What, doubt: Option<Doubt>) -> Result<i64> {
        let row = (&action.0, name_bytes(what.path().as_os_str()), Word(doubt), Json(what));
        self.run_sql("INSERT INTO effects VALUES (NULL, ?, ?, ?, ?)", row)?;
        Ok(self.database.last_insert_rowid())
    }

    pub fn effect(&self, seq: i64) -> Result<Option<Effect>> {
        self.one("SELECT * FROM effects WHERE seq = ?", [seq], effect)
    }

    /// Oldest first.
    pub fn effects(&self, action: &Id) -> Result<Vec<Effect>> {
        self.all("SELECT * FROM effects WHERE action = ? ORDER BY seq", [&action.0], effect)
    }

    /// Effects at `path`, beneath it, or on a folder above it.
    pub fn effects_near(&self, path: &Path) -> Result<Vec<Effect>> {
        let first = name_bytes(path.join("").as_os_str()).to_vec();
        let last = [first.as_slice(), &[0xff; 4]].concat();
        let mut found =
            self.all("SELECT * FROM effects WHERE path > ? AND path < ?", (first, last), effect)?;
        for above in path.ancestors() {
            found.extend(self.all(
                "SELECT * FROM effects WHERE path = ?",
                [name_bytes(above.as_os_str())],
                effect,
            )?);
        }
        Ok(found)
    }
}
