//! Deciding which transactions were the call's. A row's header names only a transaction id.

use std::collections::BTreeSet;
use std::time::Duration;

use super::compare::Seen;
use super::scratch::Xid;
use super::state::Mark;
use crate::catalog::VERSIONED;
use crate::connection::Connection;
use crate::sql::{Script, Verb};
use crate::{Doubt, Result, quote};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Call,
    Unknown,
    Other,
}

pub struct Authors {
    pub own: BTreeSet<Xid>,
    /// Who wrote everything else.
    pub rest: Author,
    pub doubt: Doubt,
    /// The schema changed, and perhaps not by this call. Nothing can then be claimed.
    pub is_all_in_doubt: bool,
}

impl Authors {
    /// For a window in which nothing but the call was at work, unless `doubt` says otherwise.
    pub fn new(doubt: Option<Doubt>) -> Self {
        let rest = if doubt.is_some() { Author::Unknown } else { Author::Call };
        Self {
            own: BTreeSet::new(),
            rest,
            doubt: doubt.unwrap_or(Doubt::OtherWriters),
            is_all_in_doubt: false,
        }
    }

    pub fn exactly(own: BTreeSet<Xid>) -> Self {
        Self { own, rest: Author::Other, ..Self::new(None) }
    }

    pub fn of(&self, xid: Xid) -> Author {
        if self.own.contains(&xid) { Author::Call } else { self.rest }
    }

    /// Claims the transactions that did what the SQL says, if they are no more than it can have made.
    pub fn claim_fitting(&mut self, script: &Script, tables: &mut [Seen]) {
        for table in tables.iter_mut().filter(|_| self.rest == Author::Unknown) {
            let mut verbs =
                script.targets().filter(|it| table.outline.is_called(&it.table)).map(|it| it.verb).peekable();
            table.is_only_updated = verbs.peek().is_some() && verbs.all(|verb| verb == Verb::Update);
        }
        let mut fitting = BTreeSet::new();
        for target in script.targets() {
            for table in tables.iter().filter(|table| table.outline.is_called(&target.table)) {
                let (old, new) =
                    table.since.as_ref().map_or((&table.old, &table.new), |since| (&since.1, &since.2));
                let fits = |xid: &&Xid| {
                    matches!(
                        (target.verb, old.xids.contains_key(xid), new.xids.contains_key(xid)),
                        (Verb::Insert, false, true)
                            | (Verb::Delete, true, false)
                            | (Verb::Update, true, true)
                            | (Verb::Merge, ..)
                    )
                };
                fitting.extend(old.xids.keys().chain(new.xids.keys()).filter(fits).filter(|xid| **xid != 0));
            }
        }
        if self.rest == Author::Unknown && fitting.difference(&self.own).count() <= script.most_transactions()
        {
            self.own.append(&mut fitting);
        }
    }

    /// Claims the transactions that changed the schema: applications rarely do.
    pub fn claim_migration(&mut self, xids: BTreeSet<Xid>, script: Option<&Script>) {
        self.is_all_in_doubt = match self.rest {
            Author::Call => false,
            Author::Other => !xids.is_subset(&self.own),
            Author::Unknown => {
                script.map_or(self.doubt == Doubt::OtherCall, |script| !script.may_change_schema())
            }
        };
        self.own.extend(xids);
    }
}

/// The transactions that wrote the catalogs between two snapshots.
pub fn of_schema(old: Option<&Connection>, new: &Connection, since: &Mark) -> Result<BTreeSet<Xid>> {
    let mut xids = BTreeSet::new();
    for (connection, column) in old.map(|old| (old, "xmax")).into_iter().chain([(new, "xmin")]) {
        let writers =
            quote::join(VERSIONED.map(|rows| format!("SELECT {column} FROM {rows}")), " UNION ALL ");
        let query = format!(
            "SELECT string_agg(DISTINCT id::text, ',') FROM ({writers}) w (id) WHERE {}",
            since.may_precede("id")
        );
        xids.append(&mut connection.peek(Duration::from_secs(10), || connection.row(&query))?.numbers(0));
    }
    Ok(xids)
}

/// A migration tool's own table, whose row goes with the migration whichever transaction wrote it.
pub fn is_history(table: &str) -> bool {
    const NAMES: [&str; 7] = [
        "alembic_version",
        "databasechangelog",
        "flyway_schema_history",
        "goose_db_version",
        "schema_version",
        "sequelizemeta",
        "atlas_schema_revisions",
    ];
    let name = quote::parts(table).pop().unwrap_or_default().to_lowercase();
    NAMES.contains(&&*name)
        || ["migration", "migrations", "migrationshistory"].iter().any(|end| name.ends_with(end))
}
