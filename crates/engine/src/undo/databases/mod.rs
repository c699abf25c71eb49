//! Taking back changes in databases. Each gets one transaction, before any file is touched.

mod commit;
mod plan;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use backstep_model::database::DatabaseStep;
use backstep_model::{Effect, RawPath, What};
use backstep_postgres::{Change, Prepared};

pub(super) use self::commit::Committing;
use crate::{Engine, Result};

/// Transactions that planning has left open, by their database's address.
pub(super) type Held = HashMap<RawPath, Prepared>;

/// Where `--only TABLE` points in a database.
pub(super) fn table_address(database: &Path, table: &str) -> PathBuf {
    database.join(table.replace('/', "_"))
}

impl Engine {
    /// Each with its effect's `seq`.
    pub(super) fn database_changes<'a>(
        &self,
        effects: impl Iterator<Item = &'a Effect>,
    ) -> Result<Vec<(i64, Change)>> {
        let load = |effect: &Effect| match &effect.what {
            What::Database(change) => Some(self.load(change.record).map(|change| (effect.seq, change))),
            _ => None,
        };
        effects.filter_map(load).collect()
    }

    pub(super) fn any_builds_on(&self, later: &[(i64, Change)], earlier: &[Change]) -> Result<bool> {
        let mut pairs =
            later.iter().flat_map(|(_, later)| earlier.iter().map(move |earlier| (later, earlier)));
        pairs.try_fold(false, |found, (later, earlier)| {
            Ok(found || later.builds_on(earlier, &self.store.content)?)
        })
    }

    pub(super) fn concerns(&self, change: &Change, tables: &[String]) -> Result<bool> {
        Ok(change.concerns(tables, &self.store.content)?)
    }

    fn changes_in(&self, step: &DatabaseStep) -> Result<Vec<Change>> {
        step.records.iter().map(|(record, done)| Ok(self.load::<Change>(*record)?.without(done))).collect()
    }
}
