//! Whether one change stands on another, so that the earlier cannot be undone alone.

use std::collections::{BTreeSet, HashSet};

use backstep_store::Content;

use super::lines::{self, MOST_HELD};
use super::{Change, Side, TableChange};
use crate::Result;
use crate::catalog::{Catalog, Difference, Kind};

/// The addresses of the schema objects that a change has to do with.
#[derive(Default)]
struct Footprint {
    changed: BTreeSet<String>,
    /// What the changed objects depend on.
    used: BTreeSet<String>,
    /// Tables that came, went or were renamed, or whose columns or constraints changed.
    reshaped: BTreeSet<String>,
}

impl Change {
    /// Whether this later change touched the rows or objects of `earlier`, depends on them, or
    /// holds rows that refer to them.
    pub fn builds_on(&self, earlier: &Self, content: &Content) -> Result<bool> {
        if !self.database.is_same(&earlier.database) {
            return Ok(false);
        }
        let (ours, theirs) = (self.footprint(content)?, earlier.footprint(content)?);
        let has_rows_in = |change: &Self, tables: &BTreeSet<String>| {
            change.table_changes().flat_map(TableChange::sides).any(|side| tables.contains(&side.table))
        };
        if !ours.changed.is_disjoint(&theirs.changed)
            || !ours.used.is_disjoint(&theirs.changed)
            || !ours.changed.is_disjoint(&theirs.used)
            || has_rows_in(self, &theirs.reshaped)
            || has_rows_in(earlier, &ours.reshaped)
        {
            return Ok(true);
        }
        for later in self.table_changes() {
            for earlier in earlier.table_changes() {
                if later.shares_rows_with(earlier, content)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn footprint(&self, content: &Content) -> Result<Footprint> {
        let mut footprint = Footprint::default();
        for schema in self.steps.iter().flat_map(|step| &step.schema) {
            let (before, after) =
                (Catalog::load(content, schema.before)?, Catalog::load(content, schema.after)?);
            for difference in before.diff(&after) {
                let is_structural = !matches!(difference, Difference::Altered(a, b) if !a.is_redefined(b) && !a.is_renamed(b));
                for (catalog, object) in [(&before, difference.before()), (&after, difference.after())] {
                    let Some(object) = object else { continue };
                    footprint.changed.insert(object.address.clone());
                    let needs = object.needs.iter().filter_map(|id| catalog.get(id));
                    footprint.used.extend(needs.map(|needed| needed.address.clone()));
                    let shapes_rows = matches!(
                        object.kind,
                        Kind::Table | Kind::Column | Kind::NotNull | Kind::Constraint | Kind::ForeignKey
                    );
                    let table = catalog.table_of(object).filter(|_| shapes_rows && is_structural);
                    footprint.reshaped.extend(table.map(|table| table.qualified()));
                    if object.kind == Kind::Label {
                        let users = catalog
                            .objects
                            .values()
                            .filter(|user| object.parent.iter().any(|id| user.needs.contains(id)));
                        footprint
                            .reshaped
                            .extend(users.filter_map(|user| Some(catalog.table_of(user)?.qualified())));
                    }
                }
            }
        }
        Ok(footprint)
    }
}

impl TableChange {
    fn shares_rows_with(&self, earlier: &Self, content: &Content) -> Result<bool> {
        let meet =
            |ours: (&Option<Side>, &[String]), theirs: (&Option<Side>, &[String])| match (ours.0, theirs.0) {
                (Some(a), Some(b)) => intersect(content, (a, ours.1), (b, theirs.1), self.counts.total()),
                _ => Ok(false),
            };
        let named = |side: &Option<Side>, name: &str| side.as_ref().is_some_and(|side| side.table == name);
        if named(&earlier.after, self.name()) {
            let all = || {
                self.sides()
                    .take(1)
                    .flat_map(|side| &side.columns)
                    .map(|column| column.name.clone())
                    .collect()
            };
            let key: Vec<_> = if self.key.is_empty() { all() } else { self.key.clone() };
            if meet((&self.before, &key), (&earlier.after, &key))?
                || !self.key.is_empty() && meet((&self.after, &key), (&earlier.before, &key))?
            {
                return Ok(true);
            }
        }
        // A child of a row that the earlier change added.
        for link in
            self.links.iter().filter(|link| earlier.counts.added > 0 && named(&earlier.after, &link.table))
        {
            if meet((&self.after, &link.from), (&earlier.after, &link.to))? {
                return Ok(true);
            }
        }
        // The parent, now deleted, of a row that the earlier change removed or moved.
        for link in
            earlier.links.iter().filter(|link| self.counts.deleted > 0 && named(&self.before, &link.table))
        {
            if meet((&self.before, &link.to), (&earlier.before, &link.from))? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl super::Counts {
    fn total(self) -> u64 {
        self.added + self.changed + self.deleted
    }
}

/// Whether a row of each side has the same values in the given columns. `size` is about that of `a`.
fn intersect(content: &Content, a: (&Side, &[String]), b: (&Side, &[String]), size: u64) -> Result<bool> {
    let places = |(side, names): (&Side, &[String])| {
        names.iter().map(|name| side.place(name)).collect::<Option<Vec<_>>>()
    };
    let (Some(ours), Some(theirs)) = (places(a), places(b)) else { return Ok(false) };
    let (passes, mut is_found) = (size.div_ceil(MOST_HELD).max(1), false);
    for pass in 0..passes {
        let mut seen = HashSet::new();
        lines::each(content, a.0.rows, &mut |line| {
            seen.extend(
                Some(lines::digest(&lines::fields(line), &ours)).filter(|digest| digest % passes == pass),
            );
            true
        })?;
        lines::each(content, b.0.rows.filter(|_| !seen.is_empty() && !is_found), &mut |line| {
            is_found = seen.contains(&lines::digest(&lines::fields(line), &theirs));
            !is_found
        })?;
    }
    Ok(is_found)
}
