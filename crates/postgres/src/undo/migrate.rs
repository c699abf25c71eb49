//! The statements that turn the present schema into the target: drop, rename, create.
//!
//! Nothing is dropped with `CASCADE`. What depends on a dropped object is dropped by name and, if it
//! is to stay, created again.

use std::collections::{BTreeMap, BTreeSet};

use super::rename;
use crate::catalog::{Catalog, ColumnFacts, Id, Kind, Object};
use crate::quote;

pub struct Migration<'a> {
    pub present: &'a Catalog,
    pub target: &'a Catalog,
    /// What is dropped, if only for a while. A plain column among these is emptied and retyped instead.
    doomed: BTreeSet<&'a str>,
    /// What is created, or redefined in place.
    made: BTreeSet<&'a str>,
}

#[derive(Default)]
pub struct Statements {
    /// Drops foreign keys, so that tables can be emptied.
    pub unlink: Vec<String>,
    pub before_rows: Vec<String>,
    pub after_rows: Vec<String>,
}

impl<'a> Migration<'a> {
    pub fn new(present: &'a Catalog, target: &'a Catalog) -> Self {
        let mut migration = Self { present, target, doomed: BTreeSet::new(), made: BTreeSet::new() };
        let mut doomed = Vec::new();
        for object in present.objects.values() {
            match target.get(&object.id) {
                Some(wanted) if !object.is_redefined(wanted) => {}
                Some(wanted) if wanted.fit.is_some() && wanted.fit == object.fit => {
                    migration.made.extend([&*wanted.id])
                }
                _ => doomed.push(object),
            }
        }
        migration
            .made
            .extend(target.objects.keys().filter(|id| present.get(id).is_none()).map(String::as_str));
        migration.doom(doomed);
        migration
    }

    /// Adds these objects, and all that depends on them, to what is dropped.
    pub fn doom(&mut self, mut objects: Vec<&'a Object>) {
        let mut dependents: BTreeMap<&str, Vec<&Object>> = BTreeMap::new();
        for object in self.present.objects.values().filter(|_| !objects.is_empty()) {
            object.needs.iter().for_each(|id| dependents.entry(id).or_default().push(object));
        }
        while let Some(object) = objects.pop() {
            let stays = self.target.get(&object.id).is_some();
            if stays && matches!(object.kind, Kind::Table | Kind::Extension)
                || !self.doomed.insert(&object.id)
            {
                continue;
            }
            self.made.extend(stays.then_some(&*object.id));
            // What stays in a schema that goes is moved out of it.
            if object.kind != Kind::Schema {
                objects.extend(dependents.get(&*object.id).into_iter().flatten());
            }
        }
    }

    pub fn is_doomed(&self, id: &str) -> bool {
        self.doomed.contains(id)
    }

    pub fn is_made(&self, id: &str) -> bool {
        self.made.contains(id)
    }

    /// Whether the object that is there now is the one that will be there afterwards.
    pub fn survives(&self, id: &str) -> bool {
        self.present.get(id).zip(self.target.get(id)).is_some_and(|(now, wanted)| {
            !self.is_doomed(id) || now.kind == Kind::Column && !now.is_generated() && !wanted.is_generated()
        })
    }

    pub fn statements(&self) -> Statements {
        let mut statements = Statements::default();
        let mut emptied_last = Vec::new();
        for object in order(self.present, &self.doomed, |object| object.kind).into_iter().rev() {
            let has_survivor = || {
                self.present
                    .objects
                    .values()
                    .any(|it| it.parent.as_ref() == Some(&object.id) && self.survives(&it.id))
            };
            let list = match object.kind {
                Kind::ForeignKey => &mut statements.unlink,
                Kind::Schema if has_survivor() => &mut emptied_last,
                _ => &mut statements.before_rows,
            };
            list.extend(self.drop(object));
        }
        // A domain's own rules cannot be added once an array or a composite holds its values.
        let rank = |object: &Object| match self.target.parent(object) {
            Some(parent) if parent.kind == Kind::Domain && self.is_made(&parent.id) => Kind::Domain,
            _ => object.kind,
        };
        let (made, columns) = (order(self.target, &self.made, rank), self.target.columns());
        let create =
            |object: &&Object| self.create(object, columns.get(&*object.id).map_or(&[], Vec::as_slice));
        let schemas = made.iter().take_while(|object| object.kind == Kind::Schema).count();
        let early = made.iter().rposition(|object| rank(object) <= Kind::Routine).map_or(0, |last| last + 1);
        let renames = rename::statements(self);
        statements.before_rows.extend(renames.names);
        statements.before_rows.extend(made[..schemas].iter().flat_map(create));
        statements.before_rows.extend(renames.moves.into_iter().chain(emptied_last));
        statements.before_rows.extend(made[schemas..early].iter().flat_map(create));
        statements.after_rows.extend(made[early..].iter().flat_map(create));
        let filled = made.iter().filter(|view| view.filled.is_some());
        statements.after_rows.extend(filled.map(|view| format!("REFRESH {}", view.address)));
        statements
    }

    fn drop(&self, object: &Object) -> Option<String> {
        let present = self.present;
        let whole = present.lineage(object).skip(1).filter(|above| above.kind != Kind::Schema).last();
        if let Some(whole) = whole.filter(|whole| self.is_doomed(&whole.id)) {
            // It goes with its table, unless it would hold up something else that goes sooner.
            let is_outside = |id: &Id| {
                present.get(id).is_some_and(|it| present.lineage(it).all(|above| above.id != whole.id))
            };
            if object.is_implied || object.kind == Kind::Column || !object.needs.iter().any(is_outside) {
                return None;
            }
        }
        if object.is_implied && !self.changes_place(present, &self.doomed, object) {
            return None;
        }
        if object.kind != Kind::Column {
            return Some(object.drop.clone().unwrap_or_else(|| format!("DROP {}", object.address)));
        }
        let (table, name) = (&present.parent(object)?.address, &object.name);
        if !self.survives(&object.id) {
            return Some(format!("ALTER {table} DROP COLUMN {name}"));
        }
        let loses_type = object.needs.iter().any(|id| self.is_doomed(id));
        loses_type.then(|| format!("ALTER {table} ALTER COLUMN {name} TYPE text USING NULL"))
    }

    /// Whether the object's table joins or leaves a partitioned one, and so has its parts to itself.
    fn changes_place(&self, catalog: &Catalog, among: &BTreeSet<&str>, object: &Object) -> bool {
        let Some(table) = catalog.table_of(object).filter(|table| table.id != object.id) else {
            return false;
        };
        let mut places = among.iter().filter(|id| id.contains("#under ")).filter_map(|id| catalog.get(id));
        places.any(|place| place.kind == Kind::Partition && place.parent.as_ref() == Some(&table.id))
    }

    fn create(&self, object: &Object, columns: &[(&Object, &ColumnFacts)]) -> Vec<String> {
        let target = self.target;
        let parent = target.parent(object);
        let is_inline = parent.is_some_and(|parent| parent.kind == Kind::Table && self.is_made(&parent.id));
        if object.is_implied && !self.changes_place(target, &self.made, object) {
            return Vec::new();
        }
        match (object.kind, parent) {
            (Kind::Column | Kind::Inheritance, _) if is_inline => Vec::new(),
            (Kind::Table, _) => vec![self.create_table(object, columns)],
            (Kind::Column, Some(table)) => {
                let (table, Object { name, create, .. }) = (&table.address, object);
                let filler = object.column.as_ref().and_then(|column| column.filler.as_deref());
                match filler.filter(|_| !object.is_generated()) {
                    _ if self.survives(&object.id) => {
                        vec![format!("ALTER {table} ALTER COLUMN {name} TYPE {create} USING NULL")]
                    }
                    Some(filler) => vec![
                        format!(
                            "ALTER {table} ADD COLUMN {name} {create} DEFAULT {}",
                            quote::literal(filler)
                        ),
                        format!("ALTER {table} ALTER COLUMN {name} DROP DEFAULT"),
                    ],
                    None => vec![format!("ALTER {table} ADD COLUMN {name} {create}")],
                }
            }
            // A sequence can be tied only to a table with the same owner.
            (Kind::Ownership, Some(column)) => {
                let sequence =
                    object.needs.iter().filter_map(|id| target.get(id)).find(|it| it.kind == Kind::Sequence);
                let table = target.table_of(column).and_then(|table| self.present.get(&table.id));
                let owner = table.and_then(|table| table.owner.as_ref());
                let give = sequence.filter(|it| !self.survives(&it.id)).zip(owner);
                let give =
                    give.map(|(sequence, owner)| format!("ALTER {} OWNER TO {owner}", sequence.address));
                give.into_iter().chain([object.create.clone()]).collect()
            }
            _ if self.survives(&object.id) => vec![object.alter.as_ref().unwrap_or(&object.create).clone()],
            (Kind::Routine, _) => vec![object.create.clone()],
            // Postgres prints `x IN ('a')` on a varchar in a form that it reads back as another expression.
            _ => vec![object.create.replace(
                "::character varying])::text[]",
                "::character varying]::character varying[])::text[]",
            )],
        }
    }

    fn create_table(&self, table: &Object, columns: &[(&Object, &ColumnFacts)]) -> String {
        let links = self.made.iter().filter(|id| id.contains("#under ")).filter_map(|id| self.target.get(id));
        let links =
            links.filter(|link| link.kind == Kind::Inheritance && link.parent.as_ref() == Some(&table.id));
        let parents = links
            .flat_map(|link| &link.needs)
            .filter(|id| **id != table.id)
            .filter_map(|id| self.target.get(id));
        let parents = quote::list(parents.map(Object::qualified));
        let columns = columns.iter().filter(|(_, facts)| facts.is_local || parents.is_empty());
        let columns = quote::list(columns.map(|(column, _)| format!("{} {}", column.name, column.create)));
        let inherits = if parents.is_empty() { parents } else { format!("INHERITS ({parents})") };
        format!("CREATE {} ({columns}) {inherits}{}", table.address, table.create).trim_end().to_owned()
    }
}

/// By rank, except that each object comes after those it needs. A table needs what its columns do.
fn order<'a>(catalog: &'a Catalog, ids: &BTreeSet<&str>, rank: impl Fn(&Object) -> Kind) -> Vec<&'a Object> {
    let mut objects: Vec<_> = ids.iter().filter_map(|id| catalog.get(id)).collect();
    objects.sort_by_key(|object| {
        (rank(object), object.column.as_ref().map(|it| it.number), object.id.len(), &object.id)
    });
    let mut needs: BTreeMap<&str, Vec<&Id>> = BTreeMap::new();
    for object in &objects {
        needs.entry(&object.id).or_default().extend(&object.needs);
        if let Some(table) =
            object.parent.as_ref().filter(|_| matches!(object.kind, Kind::Column | Kind::Inheritance))
        {
            let is_outside = |id: &&Id| catalog.get(id).is_some_and(|it| it.parent.as_ref() != Some(table));
            needs.entry(table).or_default().extend(object.needs.iter().filter(is_outside));
        }
    }
    let (mut ordered, mut entered) = (Vec::new(), BTreeSet::new());
    let mut stack: Vec<_> = objects.into_iter().rev().map(|object| (object, false)).collect();
    while let Some((object, is_ready)) = stack.pop() {
        if is_ready {
            ordered.push(object);
        } else if entered.insert(&object.id) {
            stack.push((object, true));
            let needed = needs[&*object.id].iter().filter(|id| ids.contains(id.as_str()));
            stack.extend(needed.filter_map(|id| Some((catalog.get(id)?, false))));
        }
    }
    ordered
}
