//! Owners, privileges and comments. A new object starts with its creator's default privileges, which
//! may be wider than what it had, so these are set by looking at what is there.

use std::collections::BTreeMap;

use crate::catalog::{Catalog, Kind, Object};
use crate::quote;

/// The next statements that bring `wanted` into line. Owners come in a round of their own, since a
/// new owner takes over the old one's privileges.
pub fn statements(actual: &Catalog, wanted: &[&Object]) -> Vec<String> {
    let addresses = actual.by_address();
    let mut pairs: Vec<_> =
        wanted.iter().filter_map(|wanted| Some((*addresses.get(&*wanted.address)?, *wanted))).collect();
    pairs.sort_by_key(|(now, _)| now.kind);
    // A role can be given an object only in a schema where it may create.
    let (schemas, members) = pairs.split_at(pairs.partition_point(|(now, _)| now.kind == Kind::Schema));
    let rounds = [schemas, members].into_iter().flat_map(|pairs| [owners(pairs), privileges(actual, pairs)]);
    rounds.into_iter().find(|round| !round.is_empty()).unwrap_or_default()
}

fn owners(pairs: &[(&Object, &Object)]) -> Vec<String> {
    let changed = pairs.iter().filter(|(now, wanted)| now.owner != wanted.owner);
    changed
        .filter_map(|(now, wanted)| {
            Some(format!("ALTER {} OWNER TO {}", now.address, wanted.owner.as_ref()?))
        })
        .collect()
}

fn privileges(actual: &Catalog, pairs: &[(&Object, &Object)]) -> Vec<String> {
    let mut statements = Vec::new();
    for (now, wanted) in pairs {
        let (columns, object) = match now.kind {
            Kind::Column | Kind::Field => (
                format!(" ({})", now.name),
                format!("TABLE {}", actual.parent(now).unwrap_or(now).qualified()),
            ),
            Kind::View | Kind::MaterializedView => (String::new(), format!("TABLE {}", now.qualified())),
            _ => (String::new(), now.address.clone()),
        };
        for (is_granted, from, without) in
            [(false, &now.grants, &wanted.grants), (true, &wanted.grants, &now.grants)]
        {
            let mut by_role = BTreeMap::<_, Vec<_>>::new();
            for (role, privilege, may_pass_on) in from.difference(without) {
                by_role.entry((role, *may_pass_on)).or_default().push(format!("{privilege}{columns}"));
            }
            statements.extend(by_role.into_iter().map(|((role, may_pass_on), privileges)| {
                let privileges = quote::list(privileges);
                match (is_granted, may_pass_on) {
                    (false, _) => format!("REVOKE {privileges} ON {object} FROM {role} CASCADE"),
                    (true, false) => format!("GRANT {privileges} ON {object} TO {role}"),
                    (true, true) => format!("GRANT {privileges} ON {object} TO {role} WITH GRANT OPTION"),
                }
            }));
        }
        if now.comment != wanted.comment {
            statements.push(format!(
                "COMMENT ON {} IS {}",
                now.address,
                quote::nullable(wanted.comment.as_deref())
            ));
        }
    }
    statements
}
