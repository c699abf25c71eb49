//! What one of a connection's databases defines.

use std::collections::BTreeMap;

use rusqlite::Connection;

use crate::error::{Error, Result};

/// Numbers in the header that programs set; migration tools keep their place in the first.
pub const SETTINGS: [&str; 2] = ["user_version", "application_id"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    /// `table`, `index`, `view` or `trigger`.
    pub kind: String,
    pub name: String,
    pub sql: String,
    /// A table that has pages of its own, which a virtual one has not.
    pub has_rows: bool,
}

/// By kind and name, without SQLite's own objects.
pub type Schema = BTreeMap<(String, String), Object>;

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn read(db: &Connection, side: &str) -> Result<Schema> {
    let mut query = db.prepare(&format!(
        "SELECT type, name, sql, type = 'table' AND rootpage > 0 FROM {side}.sqlite_schema
         WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"
    ))?;
    let objects = query.query_map([], |row| {
        let object = Object { kind: row.get(0)?, name: row.get(1)?, sql: row.get(2)?, has_rows: row.get(3)? };
        Ok(((object.kind.clone(), object.name.clone()), object))
    })?;
    Ok(objects.collect::<rusqlite::Result<_>>()?)
}

pub fn setting(db: &Connection, side: &str, name: &str) -> Result<i64> {
    Ok(db.query_row(&format!("PRAGMA {side}.{name}"), [], |row| row.get(0))?)
}

impl Object {
    pub fn is_virtual(&self) -> bool {
        self.kind == "table" && !self.has_rows
    }

    /// Whether this is a table in which the virtual table `owner` keeps its data.
    pub fn is_shadow_of(&self, owner: &Self) -> bool {
        self.has_rows && self.name.strip_prefix(&owner.name).is_some_and(|rest| rest.starts_with('_'))
    }
}

/// How a table's rows are read and told apart.
pub struct Table {
    pub name: String,
    /// Those that are stored and not generated, and then the rowid if it is no column's.
    pub columns: Vec<String>,
    /// Positions in `columns`.
    pub key: Vec<usize>,
    /// The position of a rowid that no column declares. It is kept where it can be, but is not data.
    pub rowid: Option<usize>,
}

impl Table {
    pub fn read(db: &Connection, side: &str, name: &str) -> Result<Self> {
        let mut query = db.prepare("SELECT name, pk > 0, hidden FROM pragma_table_xinfo(?1, ?2)")?;
        let all = query.query_map([name, side], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        let all: Vec<(String, bool, i64)> = all.collect::<rusqlite::Result<_>>()?;
        let stored = || all.iter().filter(|(.., hidden)| *hidden == 0);
        let mut columns: Vec<_> = stored().map(|(name, ..)| name.clone()).collect();
        let mut key: Vec<_> = stored().enumerate().filter(|(_, column)| column.1).map(|(at, _)| at).collect();
        // A primary key has an index of its own unless it is the rowid, and that index ends with the
        // rowid unless the table has none.
        let has_hidden_rowid = key.is_empty()
            || db
                .prepare(
                    "SELECT 1 FROM pragma_index_list(?1, ?2) AS i, pragma_index_xinfo(i.name, ?2) AS c
                     WHERE i.origin = 'pk' AND c.cid = -1",
                )?
                .exists([name, side])?;
        let is_free = |alias: &&str| all.iter().all(|(name, ..)| !name.eq_ignore_ascii_case(alias));
        let alias = ["rowid", "_rowid_", "oid"].into_iter().find(is_free).filter(|_| has_hidden_rowid);
        let rowid = alias.map(|_| columns.len());
        columns.extend(alias.map(String::from));

        // SQLite lets NULL into such a key, any number of times, and then it tells no rows apart.
        let nulls: Vec<_> = key.iter().map(|&at| format!("{} IS NULL", quoted(&columns[at]))).collect();
        let with_nulls = format!("SELECT 1 FROM {side}.{} WHERE {}", quoted(name), nulls.join(" OR "));
        if key.is_empty() || has_hidden_rowid && db.prepare(&with_nulls)?.exists([])? {
            let no_key = || Error::Conflict(format!("the rows of table {name} cannot be told apart"));
            key = vec![rowid.ok_or_else(no_key)?];
        }
        Ok(Self { name: name.to_owned(), columns, key, rowid })
    }

    /// For comparing two versions of one table: a key must hold in both.
    pub fn shared(db: &Connection, sides: [&str; 2], name: &str) -> Result<Self> {
        let first = Self::read(db, sides[0], name)?;
        if first.is_keyless() { Ok(first) } else { Self::read(db, sides[1], name) }
    }

    pub fn is_keyless(&self) -> bool {
        self.rowid.is_some_and(|rowid| self.key == [rowid])
    }

    /// The positions of the columns that are data.
    pub fn data(&self) -> std::ops::Range<usize> {
        0..self.rowid.unwrap_or(self.columns.len())
    }

    pub fn at(&self, side: &str) -> String {
        format!("{side}.{}", quoted(&self.name))
    }

    pub fn list(&self) -> String {
        self.columns.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
    }
}
