//! Where sequences stand. They are outside transactions, so no snapshot shows this.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Catalog, Id};
use crate::connection::Connection;
use crate::{Result, quote};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub value: i64,
    /// Whether `value` itself has been handed out.
    pub is_used: bool,
}

pub type Positions = BTreeMap<Id, Position>;

impl Position {
    pub fn is_past(self, other: Self, step: i64) -> bool {
        let next = |at: Self| {
            (i128::from(at.value) + i128::from(at.is_used) * i128::from(step)) * i128::from(step.signum())
        };
        next(self) > next(other)
    }
}

/// Takes locks that last until the transaction ends, even past `ROLLBACK TO`.
pub fn read(connection: &Connection, catalog: &Catalog, wanted: impl Fn(&str) -> bool) -> Result<Positions> {
    let sequences = catalog.objects.values().filter(|object| wanted(&object.id));
    let sequences: Vec<_> = sequences
        .filter_map(|object| Some((object, object.sequence.as_ref().filter(|facts| facts.is_readable)?.oid)))
        .collect();
    if sequences.is_empty() {
        return Ok(Positions::new());
    }
    let oids = quote::list(sequences.iter().map(|(_, oid)| oid));
    let rows = connection
        .rows(&format!("SELECT pg_sequence_last_value(oid) FROM unnest('{{{oids}}}'::oid[]) oid"))?;
    let (mut positions, mut unused) = (Positions::new(), Vec::new());
    for ((object, _), row) in sequences.iter().zip(&rows) {
        match row.number(0) {
            Ok(value) => drop(positions.insert(object.id.clone(), Position { value, is_used: true })),
            Err(_) => unused.push(format!(
                "SELECT {}, last_value, is_called FROM {}",
                quote::literal(&object.id),
                object.qualified()
            )),
        }
    }
    if !unused.is_empty() {
        for row in connection.rows(&unused.join("; "))? {
            positions.insert(row.text(0).to_owned(), Position { value: row.number(1)?, is_used: row.is(2) });
        }
    }
    Ok(positions)
}

/// The earlier positions, by name, of the sequences that were dropped or set back.
pub fn lost(before: (&Catalog, &Positions), after: (&Catalog, &Positions)) -> BTreeMap<String, Position> {
    let lost = before.1.iter().filter_map(|(id, old)| {
        let object = before.0.get(id)?;
        let is_lost = match after.1.get(id) {
            Some(new) => old.is_past(*new, object.sequence.as_ref()?.step),
            None => after.0.get(id).is_none(),
        };
        is_lost.then(|| (object.qualified(), *old))
    });
    lost.collect()
}
