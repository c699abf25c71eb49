//! A database's schema and sequences at one snapshot, read again only when something has changed.

use std::sync::Arc;
use std::time::Duration;

use crate::Result;
use crate::catalog::sequences::{self, Positions};
use crate::catalog::{Catalog, FINGERPRINT};
use crate::connection::{Connection, Row};

/// How long a read waits for someone else's exclusive lock.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// The columns that [`Mark::from_row`] reads.
pub const MARK: &str = "concat(pg_current_snapshot(), ' ', pg_postmaster_start_time()), \
    pg_snapshot_xmin(pg_current_snapshot()), pg_snapshot_xmax(pg_current_snapshot())";

/// A snapshot. If two are equal, no transaction ended between them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mark {
    text: String,
    /// Every transaction below this had ended.
    pub oldest: u64,
    /// No transaction from this one on had.
    pub next: u64,
}

impl Mark {
    pub fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { text: row.text(0).to_owned(), oldest: row.number(1)?, next: row.number(2)? })
    }

    /// Opens a snapshot.
    pub fn take(connection: &Connection) -> Result<Self> {
        let begin = connection.begin(crate::connection::SNAPSHOT, LOCK_TIMEOUT);
        Self::from_row(&connection.row(&format!("{begin}; SELECT {MARK}"))?)
    }

    /// A condition: the transaction in `column` may have ended after this snapshot.
    pub fn may_precede(&self, column: &str) -> String {
        format!("age({column}) <= (SELECT age('{}'::xid))", self.oldest as u32)
    }
}

#[derive(Clone, Default)]
pub struct State {
    pub mark: Mark,
    pub fingerprint: String,
    pub catalog: Arc<Catalog>,
    pub positions: Arc<Positions>,
}

impl State {
    /// Reads in the open snapshot, which is then left with locks on sequences.
    pub fn read(connection: &Connection, mark: Mark, known: Option<&Self>) -> Result<Self> {
        let fingerprint = fingerprint(connection)?;
        let catalog = match known.filter(|known| known.fingerprint == fingerprint) {
            Some(known) => known.catalog.clone(),
            None => Arc::new(Catalog::read(connection)?),
        };
        let positions = Arc::new(sequences::read(connection, &catalog, |_| true)?);
        Ok(Self { mark, fingerprint, catalog, positions })
    }
}

pub fn fingerprint(connection: &Connection) -> Result<String> {
    Ok(connection.glance_again(&FINGERPRINT)?.pop().unwrap_or_default().text(0).to_owned())
}
