//! Foreign keys, which are switched off while merging so that nothing cascades, and checked afterwards.

use std::collections::BTreeMap;

use rusqlite::Connection;

use crate::error::{Error, Result};
use crate::schema::{self, quoted};

/// By table and parent table, how many rows refer to a row that is not there.
pub struct Broken(BTreeMap<(String, String), u64>);

pub fn broken(db: &Connection, side: &str) -> Result<Broken> {
    let mut counts = BTreeMap::new();
    for table in schema::read(db, side)?.into_values().filter(|object| object.has_rows) {
        let mut check = match db.prepare(&format!("PRAGMA {side}.foreign_key_check({})", quoted(&table.name)))
        {
            // A key that names no unique column cannot be enforced by the database's own program either.
            Err(cause) if cause.to_string().contains("foreign key mismatch") => continue,
            other => other?,
        };
        let mut rows = check.query([])?;
        while let Some(row) = rows.next()? {
            *counts.entry((table.name.clone(), row.get(2)?)).or_default() += 1;
        }
    }
    Ok(Broken(counts))
}

impl Broken {
    /// Many programs never switch foreign keys on, so what was broken already may stay so.
    pub fn allow(&mut self, other: Self) {
        for (pair, count) in other.0 {
            let most = self.0.entry(pair).or_default();
            *most = count.max(*most);
        }
    }

    pub fn check_against(&self, tolerated: &Self) -> Result<()> {
        match self.0.iter().find(|(pair, count)| Some(*count) > tolerated.0.get(*pair)) {
            Some(((table, parent), _)) => Err(Error::Conflict(format!(
                "rows of table {table} would refer to rows of {parent} that are gone"
            ))),
            None => Ok(()),
        }
    }
}
