//! Telling whether tables have changed between two moments, without keeping their rows.

use std::time::Duration;

use crate::connection::{Connection, SNAPSHOT};
use crate::{Address, Result, quote};

const LIMIT: Duration = Duration::from_secs(5);

/// For each table, by the parts of its name, a text that changes with any of its rows. `None` where it is missing,
/// locked or too large to read in time.
pub fn stamp(address: &Address, tables: &[Vec<String>]) -> Result<Vec<Option<String>>> {
    let connection = Connection::open(address)?;
    connection.run(&connection.begin(SNAPSHOT, LIMIT))?;
    let of = |parts: &Vec<String>| {
        let name = quote::join(parts.iter().map(|part| quote::identifier(part)), ".");
        // Every write gives a row a new xmin, which vacuum and freezing leave readable.
        let sql = format!("SELECT count(*) || ':' || coalesce(sum(xmin::text::bigint), 0) FROM {name}");
        connection.peek(LIMIT, || connection.row(&sql)).ok().map(|row| row.text(0).to_owned())
    };
    let stamps = tables.iter().map(of).collect();
    connection.run("ROLLBACK")?;
    Ok(stamps)
}
