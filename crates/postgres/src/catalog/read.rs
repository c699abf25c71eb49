//! Running the catalog queries, and tying their rows into one model.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::time::Duration;

use serde::Deserialize;

use super::object::Grant;
use super::{Catalog, Id, Kind, Object};
use crate::connection::Connection;
use crate::{Result, quote};

const SCHEMAS: &str =
    "SELECT oid FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'";

const OBJECTS: [&str; 4] = [
    include_str!("queries/relations.sql"),
    include_str!("queries/parts.sql"),
    include_str!("queries/settings.sql"),
    include_str!("queries/types.sql"),
];

/// The rows of which every change to the model writes at least one.
pub const VERSIONED: [&str; 32] = [
    "pg_namespace WHERE nspname !~ '^pg_'",
    "pg_class WHERE oid >= 16384 AND relpersistence <> 't'",
    "pg_attribute WHERE attrelid >= 16384 AND attnum > 0",
    "pg_type WHERE oid >= 16384",
    "pg_proc WHERE oid >= 16384",
    "pg_constraint WHERE oid >= 16384",
    "pg_rewrite WHERE oid >= 16384",
    "pg_description WHERE objoid >= 16384 OR objoid = 2200",
    "pg_index WHERE indexrelid >= 16384",
    "pg_cast WHERE oid >= 16384",
    "pg_operator WHERE oid >= 16384",
    "pg_opfamily WHERE oid >= 16384",
    "pg_collation WHERE oid >= 16384",
    "pg_ts_config_map WHERE mapcfg >= 16384",
    "pg_ts_config",
    "pg_ts_dict",
    "pg_attrdef",
    "pg_enum",
    "pg_sequence",
    "pg_inherits",
    "pg_trigger",
    "pg_policy",
    "pg_extension",
    "pg_default_acl",
    "pg_statistic_ext",
    "pg_publication",
    "pg_publication_rel",
    "pg_publication_namespace",
    "pg_event_trigger",
    "pg_foreign_server",
    "pg_seclabel",
    "pg_db_role_setting WHERE setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())",
];

/// A query whose one value changes whenever the model does, and that costs far less than the model.
pub static FINGERPRINT: LazyLock<String> = LazyLock::new(|| {
    let versions =
        VERSIONED.map(|rows| format!("SELECT hashtextextended(xmin::text, hashtid(ctid)) FROM {rows}"));
    format!(
        "SELECT concat_ws(' ', sum(hash), pg_postmaster_start_time()) FROM ({} \
         UNION ALL (SELECT oid::int8 FROM pg_largeobject_metadata ORDER BY oid DESC LIMIT 1000) \
         UNION ALL SELECT hashtextextended(r::text, 0) FROM pg_roles r \
         UNION ALL SELECT hashtextextended(m::text, 0) FROM pg_auth_members m \
         UNION ALL SELECT hashtextextended((oid, datdba, datacl)::text, 0) FROM pg_database \
         WHERE datname = current_database()) v (hash)",
        quote::join(versions, " UNION ALL ")
    )
});

#[derive(Deserialize)]
#[serde(tag = "fact", rename_all = "snake_case")]
enum Fact {
    Access { id: Id, owner: Option<String>, grants: BTreeSet<Grant> },
    Comment { id: Id, text: String },
    Needs { id: Id, other: Id },
    PartOf { id: Id, other: Id },
    Unmodelled { what: String, hash: String },
    Database { instance: String, options: String },
}

impl Catalog {
    /// Reads inside the open transaction. With no search path, Postgres qualifies every name it prints.
    pub fn read(connection: &Connection) -> Result<Self> {
        let rows = |queries: &str| {
            let queries = queries.replace(":schemas", SCHEMAS);
            connection.peek(Duration::from_secs(60), || {
                connection.rows(&format!("SET LOCAL search_path = ''; {queries}"))
            })
        };
        let mut catalog = Self::default();
        for row in rows(&OBJECTS.join("\n"))? {
            let object: Object = serde_json::from_str(row.text(0))?;
            catalog.objects.insert(object.id.clone(), object);
        }
        let (mut needs, mut wholes) = (Vec::new(), BTreeMap::new());
        for row in rows(include_str!("queries/facts.sql"))? {
            match serde_json::from_str(row.text(0))? {
                Fact::Access { id, owner, grants } => {
                    if let Some(object) = catalog.objects.get_mut(&id) {
                        (object.owner, object.grants) = (owner, grants);
                    }
                }
                Fact::Comment { id, text } => {
                    if let Some(object) = catalog.objects.get_mut(&id) {
                        object.comment = Some(text);
                    }
                }
                Fact::Needs { id, other } => needs.push((id, other)),
                Fact::PartOf { id, other } => drop(wholes.insert(id, other)),
                Fact::Unmodelled { what, hash } => drop(catalog.unmodelled.insert(what, hash)),
                Fact::Database { instance, options } => {
                    (catalog.instance, catalog.options) = (instance, options)
                }
            }
        }
        catalog.leave_out_parts(&wholes);
        catalog.connect(needs, &wholes);
        Ok(catalog)
    }

    /// Removes what Postgres makes by itself, such as a key's index or an extension's types. An
    /// extension's tables stay, for the sake of their rows.
    fn leave_out_parts(&mut self, wholes: &BTreeMap<Id, Id>) {
        let is_left_out = |object: &Object| {
            // The options of a key's index stay, and will hang on the key.
            let is_exempt = |above: &Object| {
                above.kind == Kind::Schema || above.kind == Kind::Index && object.kind == Kind::Setting
            };
            let is_part =
                self.lineage(object).any(|above| !is_exempt(above) && wholes.contains_key(&above.id));
            let is_adrift = self
                .lineage(object)
                .last()
                .is_some_and(|top| top.parent.is_some() && top.kind != Kind::Extension);
            (is_part, is_adrift || is_part && !matches!(object.kind, Kind::Table | Kind::Column))
        };
        let verdicts: Vec<_> = self.objects.values().map(is_left_out).collect();
        let mut verdicts = verdicts.into_iter();
        self.objects.retain(|id, object| {
            let (is_part, is_left_out) = verdicts.next().unwrap_or_default();
            object.is_implied |= is_part || wholes.contains_key(id);
            !is_left_out
        });
    }

    /// Points every dependency at an object of the model: a row type at its table, and so on.
    fn connect(&mut self, mut needs: Vec<(Id, Id)>, wholes: &BTreeMap<Id, Id>) {
        let resolve = |id: &str| {
            let mut id = id;
            for _ in 0..8 {
                if self.get(id).is_some_and(|object| object.kind != Kind::Field) {
                    return Some(id.to_owned());
                }
                id = wholes.get(id).map(String::as_str).or_else(|| Some(id.rsplit_once('/')?.0))?;
            }
            None
        };
        let mut edges = Vec::new();
        for object in self.objects.values() {
            let whole = wholes.get(&object.id);
            needs.extend(object.needs.iter().chain(whole).map(|other| (object.id.clone(), other.clone())));
        }
        for (id, other) in &needs {
            let pair = resolve(id).zip(resolve(other)).filter(|(id, other)| id != other);
            // An extension's members depend on one another, and on the tables among them.
            edges.extend(
                pair.filter(|(id, other)| {
                    !id.starts_with("pg_extension/") || !self.objects[other].is_implied
                }),
            );
        }
        let parents = self.objects.values().map(|object| {
            let parent = object.parent.as_deref()?;
            if self.objects.contains_key(parent) { Some(parent.to_owned()) } else { resolve(parent) }
        });
        let parents: Vec<_> = parents.collect();
        for (object, parent) in self.objects.values_mut().zip(parents) {
            object.needs = parent.iter().cloned().collect();
            object.parent = parent;
        }
        for (id, other) in edges {
            self.objects.entry(id).and_modify(|object| object.needs.extend([other]));
        }
    }
}
