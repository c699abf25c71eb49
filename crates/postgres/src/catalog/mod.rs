//! A model of a database's schema, read from its catalogs.
//!
//! What Postgres knows about each kind of object is in `queries/`. The Rust side sees only objects
//! that need one another and can be created, dropped and renamed.

mod diff;
mod object;
mod read;
pub mod sequences;
mod sighting;

use std::collections::BTreeMap;

use backstep_model::Hash;
use backstep_store::Content;
use serde::{Deserialize, Serialize};

pub use self::diff::Difference;
pub use self::object::{ColumnFacts, Id, Kind, Link, Object, TableFacts, is_false};
pub use self::read::{FINGERPRINT, VERSIONED};
pub use self::sighting::Sighting;
use crate::Result;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Catalog {
    /// OIDs mean the same in two catalogs only if this is equal. Empty if there is no database.
    pub instance: String,
    /// What follows the name in `CREATE DATABASE`.
    pub options: String,
    pub objects: BTreeMap<Id, Object>,
    /// A hash for each kind of object that is noticed but cannot be brought back.
    pub unmodelled: BTreeMap<String, String>,
    /// For a database that is only taken to be dropped, since its server could not be reached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_seen: Option<Sighting>,
}

/// A table that holds rows, with its columns in order.
#[derive(Clone, Debug)]
pub struct Table<'a> {
    pub object: &'a Object,
    pub facts: &'a TableFacts,
    pub name: String,
    pub columns: Vec<(&'a Object, &'a ColumnFacts)>,
}

impl Catalog {
    pub fn save(&self, content: &Content) -> Result<Hash> {
        Ok(content.put(&serde_json::to_vec(self)?)?)
    }

    pub fn load(content: &Content, hash: Hash) -> Result<Self> {
        Ok(serde_json::from_slice(&content.get(hash)?)?)
    }

    pub fn get(&self, id: &str) -> Option<&Object> {
        self.objects.get(id)
    }

    pub fn parent(&self, object: &Object) -> Option<&Object> {
        self.get(object.parent.as_ref()?)
    }

    /// The object itself, its parent, and so on up to the schema.
    pub fn lineage<'a>(&'a self, object: &'a Object) -> impl Iterator<Item = &'a Object> {
        std::iter::successors(Some(object), |object| self.parent(object))
    }

    pub fn table_of<'a>(&'a self, object: &'a Object) -> Option<&'a Object> {
        self.lineage(object).find(|object| object.kind == Kind::Table)
    }

    pub fn by_address(&self) -> BTreeMap<&str, &Object> {
        self.objects.values().map(|object| (object.address.as_str(), object)).collect()
    }

    /// Every table's columns in order, by the table's id.
    pub fn columns(&self) -> BTreeMap<&str, Vec<(&Object, &ColumnFacts)>> {
        let mut columns: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for object in self.objects.values() {
            if let (Some(table), Some(facts)) = (&object.parent, &object.column) {
                columns.entry(table.as_str()).or_default().push((object, facts));
            }
        }
        columns.values_mut().for_each(|columns| columns.sort_by_key(|(_, facts)| facts.number));
        columns
    }

    pub fn tables(&self) -> BTreeMap<&str, Table<'_>> {
        let mut columns = self.columns();
        let tables = self.objects.values().filter_map(|object| {
            let facts = object.table.as_ref().filter(|facts| facts.holds_rows)?;
            let columns = columns.remove(object.id.as_str()).unwrap_or_default();
            Some((object.id.as_str(), Table { object, facts, name: object.qualified(), columns }))
        });
        tables.collect()
    }
}

impl<'a> Table<'a> {
    pub fn column(&self, id: &str) -> Option<&'a Object> {
        self.columns.iter().map(|(column, _)| *column).find(|column| column.id == id)
    }

    pub fn without_generated(&self) -> Self {
        let columns = self.columns.iter().filter(|(column, _)| !column.is_generated()).copied().collect();
        Self { columns, ..self.clone() }
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|(column, _)| column.name.clone()).collect()
    }

    /// Whether `given` names this table, or the partitioned table that it is a part of.
    pub fn is_called(&self, given: &str) -> bool {
        std::iter::once(&self.name).chain(&self.facts.root).any(|name| crate::quote::names(given, name))
    }

    /// The first of this table's keys that is a key of `other` too, on the same columns.
    pub fn key_shared_with(&self, other: &Table) -> Vec<String> {
        let ids = |table: &Table, key: &[String]| {
            let columns = table.columns.iter().filter(|(column, _)| key.contains(&column.name));
            columns.map(|(column, _)| column.id.clone()).collect::<std::collections::BTreeSet<_>>()
        };
        let is_shared =
            |key: &&Vec<String>| other.facts.keys.iter().any(|theirs| ids(other, theirs) == ids(self, key));
        self.facts.keys.iter().find(is_shared).cloned().unwrap_or_default()
    }
}
