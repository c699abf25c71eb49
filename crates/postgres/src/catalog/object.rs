//! One thing in a schema, with the statements that make it and remove it.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, Serialize};

/// Built from OIDs, such as `pg_class/16401/2` for a column. It survives a rename.
pub type Id = String;

/// In the order in which objects are created, unless one needs another sooner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Schema,
    Extension,
    Publication,
    Type,
    /// A value of an enum.
    Label,
    Domain,
    Table,
    Column,
    Sequence,
    Routine,
    // Rows are written here.
    Storage,
    Ownership,
    Default,
    NotNull,
    Identity,
    Constraint,
    Index,
    Inheritance,
    Partition,
    ForeignKey,
    View,
    MaterializedView,
    /// A column of a view.
    Field,
    Statistics,
    Trigger,
    Rule,
    Policy,
    Setting,
}

/// To whom, what, and whether they may pass it on.
pub type Grant = (String, String, bool);

/// All names are quoted, and all SQL names its schemas.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub id: Id,
    pub kind: Kind,
    /// Unique in a database. For an object with a name, it is what follows `COMMENT ON`.
    pub address: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub arguments: String,
    /// A statement. For a table it is what follows the columns, and for a column what follows the name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub create: String,
    /// Given unless it is `DROP` and the address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drop: Option<String>,
    /// The definition without any names, so that a rename elsewhere is no change here.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "String::is_empty")]
    pub shape: String,
    /// While this stays the same, `alter` (or else `create`) redefines the object in place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alter: Option<String>,
    /// It comes and goes with something else: a parent table's part, an enum or an extension.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_implied: bool,
    /// A constraint that is `NOT VALID`, which stored rows may break.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_unchecked: bool,
    /// The file of a materialized view that holds rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filled: Option<u32>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "BTreeSet::is_empty")]
    pub needs: BTreeSet<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub grants: BTreeSet<Grant>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub table: Option<TableFacts>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<ColumnFacts>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sequence: Option<SequenceFacts>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableFacts {
    pub oid: u32,
    /// A new file means that the table was emptied or rewritten.
    pub file: u32,
    /// False for a partitioned table.
    pub holds_rows: bool,
    /// The partitioned table that it belongs to.
    pub root: Option<String>,
    /// In full: row security hides nothing.
    pub is_readable: bool,
    pub is_writable: bool,
    /// The primary key first, then the other unique keys without nulls.
    pub keys: Vec<Vec<String>>,
    pub links: Vec<Link>,
}

/// A foreign key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub from: Vec<String>,
    pub table: String,
    pub to: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnFacts {
    pub number: i16,
    pub r#type: String,
    /// The type without its length, since a cast cuts short what an assignment refuses.
    pub cast: String,
    pub is_generated: bool,
    pub is_domain: bool,
    pub is_local: bool,
    /// What rows that are older than the column read as.
    pub filler: Option<String>,
    pub default: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SequenceFacts {
    pub oid: u32,
    pub step: i64,
    pub is_readable: bool,
}

/// The catalog queries give null where there is nothing.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

pub fn is_false(flag: &bool) -> bool {
    !flag
}

impl Object {
    pub fn qualified(&self) -> String {
        self.schema.as_ref().map_or_else(|| self.name.clone(), |schema| format!("{schema}.{}", self.name))
    }

    /// The leading words of the address, such as `MATERIALIZED VIEW`.
    pub fn keyword(&self) -> &str {
        match self.kind {
            Kind::MaterializedView => "MATERIALIZED VIEW",
            _ => self.address.split(' ').next().unwrap_or_default(),
        }
    }

    /// The address as people write it.
    pub fn label(&self) -> String {
        match self.kind {
            Kind::Routine => self.address.replacen("ROUTINE", "function", 1),
            _ if self.name.is_empty() => self.address.clone(),
            _ => {
                self.keyword().to_lowercase()
                    + &self.address[self.keyword().len()..].replacen(" ON ", " on ", 1)
            }
        }
    }

    pub fn is_generated(&self) -> bool {
        self.column.as_ref().is_some_and(|column| column.is_generated)
    }

    /// Whether `other`, which is the same object at another time, has another definition.
    pub fn is_redefined(&self, other: &Self) -> bool {
        self.shape != other.shape && self.create != other.create
    }

    pub fn is_renamed(&self, other: &Self) -> bool {
        self.name != other.name || self.parent != other.parent
    }

    pub fn differs(&self, other: &Self) -> bool {
        self.is_redefined(other)
            || self.is_renamed(other)
            || (&self.owner, &self.grants, &self.comment) != (&other.owner, &other.grants, &other.comment)
    }

    /// Whether two definitions say the same. Postgres does not always print what it has printed
    /// and read again as it did the first time: parentheses and casts to text come and go.
    pub fn reads_like(&self, other: &Self) -> bool {
        let gist = |text: &str| {
            let casts = ["::character varying", "::text", "[]"];
            casts.iter().fold(text.replace(['(', ')'], ""), |text, cast| text.replace(cast, ""))
        };
        self.create == other.create || self.kind != Kind::Routine && gist(&self.create) == gist(&other.create)
    }
}
