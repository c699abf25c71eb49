//! Knowing a database again after its server was out of reach. From outside, a container that is stopped
//! looks the same as one whose volume is deleted.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::connection::Connection;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    /// The cluster's identifier and the database's OID.
    identity: String,
    /// A copy of an older data folder has the same identity, but has seen fewer transactions.
    transactions: u64,
}

impl Sighting {
    /// In an open transaction. `None` if the server will not say.
    pub fn take(connection: &Connection) -> Result<Option<Self>> {
        let query = "SELECT concat(system_identifier, ' ', oid), pg_snapshot_xmax(pg_current_snapshot()) \
            FROM pg_control_system(), pg_database WHERE datname = current_database()";
        match connection.peek(Duration::from_secs(10), || connection.row(query)) {
            Ok(row) => Ok(Some(Self { identity: row.text(0).to_owned(), transactions: row.number(1)? })),
            Err(error) if error.is_recoverable() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether the database that was seen has lived on as this one.
    pub fn has_survived(&self, connection: &Connection) -> Result<bool> {
        let now = Self::take(connection)?;
        Ok(now.is_some_and(|now| now.identity == self.identity && now.transactions >= self.transactions))
    }
}
