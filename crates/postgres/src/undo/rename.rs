//! Giving objects their names and schemas back. Each statement uses the names of its own moment.

use std::collections::BTreeMap;

use super::migrate::Migration;
use crate::catalog::{Catalog, Kind, Object};
use crate::quote;

#[derive(Default)]
pub struct Renames {
    pub names: Vec<String>,
    /// For when the schemas to move into exist.
    pub moves: Vec<String>,
}

/// Parts before wholes, and routines before the types in their arguments.
fn phase(object: &Object) -> u8 {
    match object.kind {
        Kind::Column
        | Kind::Field
        | Kind::Constraint
        | Kind::ForeignKey
        | Kind::Trigger
        | Kind::Rule
        | Kind::Policy => 0,
        Kind::Routine => 1,
        Kind::Schema => 3,
        _ => 2,
    }
}

pub fn statements(migration: &Migration) -> Renames {
    let Migration { present, target, .. } = *migration;
    let pairs = present.objects.values().filter(|object| migration.survives(&object.id));
    let pairs: Vec<_> = pairs.filter_map(|object| Some((object, target.get(&object.id)?))).collect();
    let is_own = |object: &Object| {
        object.kind != Kind::Label && !(object.is_implied && phase(object) == 0 && object.kind != Kind::Field)
    };
    let mut renames = Renames::default();
    for current in 0..=3 {
        let renamed = pairs
            .iter()
            .filter(|(now, wanted)| phase(now) == current && now.name != wanted.name && is_own(now));
        renames.names.extend(rename_all(present, &renamed.copied().collect::<Vec<_>>()));
    }
    let mut moved: Vec<_> =
        pairs.iter().filter(|(now, wanted)| now.parent != wanted.parent && !now.is_implied).collect();
    moved.sort_by_key(|(now, _)| (now.kind == Kind::Routine, now.kind));
    for (now, wanted) in moved {
        let Some((from, to)) =
            present.parent(now).zip(target.parent(wanted)).filter(|(_, to)| to.kind == Kind::Schema)
        else {
            continue;
        };
        let is_tied = |link: &Object| {
            link.kind == Kind::Ownership && link.needs.contains(&now.id) && migration.survives(&link.id)
        };
        // A sequence moves with the table that owns it.
        if now.kind != Kind::Sequence || !present.objects.values().any(is_tied) {
            let from = now
                .schema
                .as_ref()
                .map(|_| format!("{}.", target.get(&from.id).unwrap_or(from).name))
                .unwrap_or_default();
            let (keyword, Object { name, arguments, .. }) = (now.keyword(), wanted);
            renames.moves.push(format!("ALTER {keyword} {from}{name}{arguments} SET SCHEMA {}", to.name));
        }
    }
    renames
}

/// Renames the values of enums, and gives the new name of each, by its type and its present name.
pub fn labels(present: &Catalog, target: &Catalog) -> (Vec<String>, BTreeMap<(String, String), String>) {
    let labels = present.objects.values().filter(|object| object.kind == Kind::Label);
    let pairs = labels
        .filter_map(|label| Some((label, target.get(&label.id).filter(|wanted| wanted.name != label.name)?)));
    let pairs: Vec<_> = pairs.collect();
    let names = pairs
        .iter()
        .filter_map(|(now, wanted)| Some(((now.parent.clone()?, now.name.clone()), wanted.name.clone())));
    (rename_all(present, &pairs), names.collect())
}

/// A name that another of them still holds is reached by way of a temporary one.
fn rename_all(present: &Catalog, pairs: &[(&Object, &Object)]) -> Vec<String> {
    let (mut aside, mut direct, mut back) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (now, wanted)) in pairs.iter().enumerate() {
        if pairs.iter().any(|(other, _)| other.name == wanted.name) {
            let temporary = format!("backstep_rename_{index}");
            aside.push(rename(present, now, &now.name, &temporary));
            back.push(rename(present, now, &temporary, &wanted.name));
        } else {
            direct.push(rename(present, now, &now.name, &wanted.name));
        }
    }
    [aside, direct, back].concat()
}

fn rename(present: &Catalog, object: &Object, from: &str, to: &str) -> String {
    let (keyword, parent) = (object.keyword(), present.parent(object).unwrap_or(object));
    match object.kind {
        Kind::Label => format!(
            "ALTER {} RENAME VALUE {} TO {}",
            parent.address,
            quote::literal(from),
            quote::literal(to)
        ),
        Kind::Trigger | Kind::Rule | Kind::Policy => {
            format!("ALTER {keyword} {from} ON {} RENAME TO {to}", parent.qualified())
        }
        _ if phase(object) == 0 => format!("ALTER {} RENAME {keyword} {from} TO {to}", parent.address),
        _ => {
            let schema = object.schema.as_ref().map(|schema| format!("{schema}.")).unwrap_or_default();
            format!("ALTER {keyword} {schema}{from}{} RENAME TO {to}", object.arguments)
        }
    }
}
