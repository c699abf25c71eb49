//! Narrowing a schema change to some tables.

use std::collections::BTreeSet;

use crate::catalog::{Catalog, Difference, Id, Kind, Object};
use crate::quote;

impl crate::Change {
    /// Whether an undo of only these tables would take anything of it back.
    pub fn concerns(&self, tables: &[String], content: &backstep_store::Content) -> crate::Result<bool> {
        let mut found = tables.iter().any(|table| self.has_rows_of(table));
        for schema in self.steps.iter().flat_map(|step| &step.schema) {
            let load = |model| Catalog::load(content, model);
            found = found || !select(&load(schema.before)?, &load(schema.after)?, tables).is_empty();
        }
        Ok(found)
    }
}

/// The differences that concern `tables`, with all that those need and all that stands on them alone.
pub fn select<'a>(before: &'a Catalog, after: &'a Catalog, tables: &[String]) -> Vec<Difference<'a>> {
    let mut differences = before.diff(after);
    if tables.is_empty() {
        return differences;
    }
    let is_named = |catalog: &Catalog, object: Option<&Object>| {
        let Some(table) = object.and_then(|object| catalog.table_of(object)) else { return false };
        let names = [Some(table.qualified()), table.table.as_ref().and_then(|facts| facts.root.clone())];
        names.iter().flatten().any(|name| tables.iter().any(|given| quote::names(given, name)))
    };
    let all: BTreeSet<&Id> = differences.iter().map(|difference| &difference.object().id).collect();
    let named = differences.iter().filter(|it| is_named(before, it.before()) || is_named(after, it.after()));
    let mut chosen: BTreeSet<&Id> = named.map(|difference| &difference.object().id).collect();
    loop {
        let size = chosen.len();
        for difference in &differences {
            let object = difference.object();
            let changed_needs = || object.needs.iter().filter(|id| all.contains(id));
            let is_chosen_above = |id: &Id| chosen.contains(id) && !id.starts_with("pg_namespace/");
            let follows = match difference {
                Difference::Created(_) => object.needs.iter().any(is_chosen_above),
                _ if before.parent(object).is_some_and(|parent| is_chosen_above(&parent.id)) => true,
                Difference::Dropped(_) => {
                    object.kind != Kind::Column
                        && changed_needs().any(is_chosen_above)
                        && changed_needs().all(|id| chosen.contains(id))
                }
                Difference::Altered(..) => false,
            };
            if follows || chosen.contains(&object.id) {
                chosen.insert(&object.id);
                chosen.extend(changed_needs().filter(|_| difference.before().is_some()));
                // The new holder of a name has to go before the old one can return.
                let rivals = differences
                    .iter()
                    .filter_map(|it| it.after())
                    .filter(|new| new.address == object.address);
                chosen.extend(rivals.map(|new| &new.id));
            }
        }
        if chosen.len() == size {
            break;
        }
    }
    let chosen: BTreeSet<Id> = chosen.into_iter().cloned().collect();
    differences.retain(|difference| chosen.contains(&difference.object().id));
    differences
}
