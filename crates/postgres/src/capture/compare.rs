//! Comparing the database after a call with what was held of it from before.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use backstep_model::{Gap, Weight};

use super::authors::Authors;
use super::company::Company;
use super::scan::{self, Scan};
use super::scratch::{Scratch, Spool};
use super::state::State;
use super::watch::{self, Start};
use crate::catalog::sequences::{self, Position};
use crate::catalog::{Catalog, Table};
use crate::change::TableChange;
use crate::connection::Connection;
use crate::sql::Script;
use crate::{Result, quote};

pub const HIDDEN: &str =
    "this role may not read all its rows; grant it SELECT, and BYPASSRLS if row security applies";

/// A table up to this size is always searched.
const SMALL_BYTES: u64 = 1 << 20;

/// The time spent on large tables that nothing points to, when the statistics may be behind.
const ON_SUSPICION: Duration = Duration::from_secs(3);

/// One stretch of a call, from one snapshot to the next, before it is stored.
pub struct Observed {
    pub before: Arc<Catalog>,
    pub after: Arc<Catalog>,
    pub sequences: BTreeMap<String, Position>,
    pub tables: Vec<Seen>,
    pub authors: Authors,
}

pub struct Seen {
    pub outline: TableChange,
    pub old: Spool,
    pub new: Spool,
    /// For a table that was copied: what changed in it between the snapshot and its destruction.
    pub since: Option<(TableChange, Spool, Spool)>,
    /// The call's SQL only updates it.
    pub is_only_updated: bool,
    /// It was copied along with all the others, and this role could not write it back.
    pub is_read_only: bool,
}

impl Seen {
    pub fn new(outline: TableChange, old: Spool, new: Spool) -> Self {
        Self { outline, old, new, since: None, is_only_updated: false, is_read_only: false }
    }
}

impl Observed {
    pub fn new(before: &State, after: &State, tables: Vec<Seen>, authors: Authors) -> Self {
        let sequences =
            sequences::lost((&before.catalog, &before.positions), (&after.catalog, &after.positions));
        Self { before: before.catalog.clone(), after: after.catalog.clone(), sequences, tables, authors }
    }
}

/// Turns a failure that concerns one table into its reason. A lost connection stays an error.
pub fn reason<T>(result: Result<T>) -> Result<Result<T, String>> {
    match result {
        Err(error) if error.state() == Some(&tokio_postgres::error::SqlState::QUERY_CANCELED) => {
            Ok(Err("the time allowed ran out".into()))
        }
        Err(error) if error.is_recoverable() => Ok(Err(error.to_string())),
        other => other.map(Ok),
    }
}

pub struct Comparison<'a> {
    pub start: &'a Start,
    pub end: &'a State,
    pub scratch: &'a Scratch,
    pub script: Option<&'a Script>,
    pub company: Company,
    pub deadline: Instant,
    pub gaps: &'a mut Vec<Gap>,
}

/// Whether the old snapshot can no longer show what the table held.
fn is_destroyed(before: &Table, after: &Table) -> bool {
    before.facts.file != after.facts.file
        || before.columns.iter().any(|(column, _)| after.column(&column.id).is_none())
}

impl Comparison<'_> {
    /// The rows that changed in tables that are still what they were.
    pub fn changed(&mut self, old: &Connection, new: &Connection, port: u16) -> Result<Vec<Seen>> {
        let (start, end, company) = (self.start, self.end, self.company);
        let (earlier, later) = (start.state.catalog.tables(), end.catalog.tables());
        let pairs = earlier.iter().filter_map(|(id, before)| Some((before, later.get(id)?)));
        let pairs: Vec<_> = pairs.filter(|(before, after)| !is_destroyed(before, after)).collect();
        let oids = |wanted: fn(&Table) -> bool| {
            pairs.iter().filter(|it| wanted(it.1)).map(|it| it.1.facts.oid).collect()
        };
        let (all, readable): (BTreeSet<_>, BTreeSet<_>) =
            (oids(|_| true), oids(|table| table.facts.is_readable));
        let facts = new.peek(Duration::from_secs(10), || {
            new.row(&format!(
                "SELECT {}, coalesce(inet_server_port() = {port}, true), (SELECT string_agg(oid::text, ',') \
                 FROM unnest('{{{}}}'::oid[]) oid WHERE CASE WHEN oid IN (SELECT relation FROM pg_locks \
                 WHERE mode = 'AccessExclusiveLock') THEN true ELSE pg_relation_size(oid) > {SMALL_BYTES} END)",
                watch::writes_of(&all),
                quote::list(&readable)
            ))
        })?;
        let (writes, large) = (watch::writes(&facts, 0), facts.numbers::<u32, BTreeSet<_>>(2));
        // A client's counts arrive when it leaves, but up to ten seconds late while it, or its pooler, stays.
        let are_counts_in = !writes.is_empty()
            && facts.is(1)
            && !company.is_busy
            && !company.has_newcomer
            && self.script.is_none();
        let is_suspect = |table: &Table| {
            writes.get(&table.facts.oid) != start.writes.get(&table.facts.oid)
                || self
                    .script
                    .is_some_and(|script| script.targets().any(|target| table.is_called(&target.table)))
        };

        let marks = (&start.state.mark, &end.mark);
        let mut scan = Scan { old, new, marks, scratch: self.scratch, deadline: self.deadline };
        let (pairs, hidden): (Vec<_>, Vec<_>) =
            pairs.into_iter().partition(|(_, after)| after.facts.is_readable);
        let (large, small): (Vec<_>, Vec<_>) =
            pairs.into_iter().partition(|(_, after)| large.contains(&after.facts.oid));
        let names: Vec<_> = small.iter().map(|(_, after)| after.name.as_str()).collect();
        let found = reason(scan.guarded(|| scan.probe(&names)))?.ok();
        let small =
            small.iter().enumerate().filter(|(at, _)| found.as_ref().is_none_or(|found| found.contains(at)));
        let (suspects, others): (Vec<_>, Vec<_>) = large.iter().partition(|(_, after)| is_suspect(after));
        let likely: Vec<_> = small.map(|(_, pair)| pair).chain(suspects).collect();

        let (mut seen, mut missed) = (Vec::new(), BTreeMap::<String, Vec<&str>>::new());
        for (index, (before, after)) in
            likely.iter().chain(others.iter().filter(|_| !are_counts_in)).enumerate()
        {
            if index == likely.len() {
                scan.deadline = self.deadline.min(Instant::now() + ON_SUSPICION);
            }
            let kept =
                before.columns.iter().filter_map(|(column, _)| Some(after.column(&column.id)?.name.clone()));
            match reason(scan.both(&after.name, &kept.collect::<Vec<_>>(), &after.names()))? {
                Ok((old, new)) if old.is_empty() && new.is_empty() => {}
                Ok((old, new)) => {
                    seen.push(Seen::new(TableChange::between(Some(before), Some(after)), old, new))
                }
                Err(why) => missed.entry(why).or_default().push(&after.name),
            }
        }
        let hidden =
            hidden.iter().filter(|(_, it)| it.facts.is_writable && (!are_counts_in || is_suspect(it)));
        hidden.for_each(|(_, table)| missed.entry(HIDDEN.into()).or_default().push(&table.name));
        self.gaps.extend(missed.iter().map(|(why, tables)| {
            let more =
                if tables.len() > 3 { format!(" and {} more", tables.len() - 3) } else { String::new() };
            Gap::new(format!(
                "any changes to {}{more} were not saved: {why}",
                quote::list(tables.iter().take(3))
            ))
        }));
        Ok(seen)
    }

    /// The tables that came, went or were destroyed. With `all`, no snapshot was held, and every table
    /// counts. `new` is missing if the database is.
    pub fn replaced(&mut self, new: Option<&Connection>, all: bool) -> Result<Vec<Seen>> {
        let (start, end) = (self.start, self.end);
        let (earlier, later) = (start.state.catalog.tables(), end.catalog.tables());
        let author = format!("CASE WHEN {} THEN xmin ELSE '0' END", start.state.mark.may_precede("xmin"));
        let mut seen = Vec::new();
        for id in earlier.keys().chain(later.keys()).collect::<BTreeSet<_>>() {
            let (before, after) = (earlier.get(id), later.get(id));
            let is_left_out = match before.zip(after) {
                Some((before, after)) => !all && !is_destroyed(before, after),
                // An extension fills its own tables.
                None => after.is_some_and(|table| table.object.is_implied),
            };
            let is_read_only = all
                && before
                    .zip(after)
                    .is_some_and(|(old, new)| !old.facts.is_writable && !new.facts.is_writable);
            // What this role can neither read nor write belongs to some other service.
            if is_left_out || is_read_only && after.is_some_and(|table| !table.facts.is_readable) {
                continue;
            }
            let copied = before
                .filter(|table| start.without_generated.contains(&table.facts.oid))
                .map(Table::without_generated);
            let before = copied.as_ref().or(before);
            let mut outline = TableChange { is_whole: true, ..TableChange::between(before, after) };
            let copy = before.map(|table| match start.copies.get(&table.facts.oid) {
                Some(copy) => copy.as_ref().map_err(Clone::clone),
                None if table.facts.is_readable => Err("someone else had it locked".to_owned()),
                None => Err(HIDDEN.to_owned()),
            });
            let rows = match (copy.transpose(), after.zip(new)) {
                (Err(why), _) => Err(why),
                (Ok(_), Some((table, _))) if !table.facts.is_readable => Err(HIDDEN.to_owned()),
                (Ok(copy), Some((table, new))) => {
                    let source = format!("({})", scan::select(&author, (&table.name, &table.names())));
                    let rows = scan::copy(new, self.scratch, self.deadline, &source);
                    reason(rows)?.map(|rows| (copy, rows))
                }
                (Ok(copy), None) => Ok((copy, Spool::default())),
            };
            if self.company.is_busy && before.is_some_and(|table| start.stale.contains(&table.facts.oid)) {
                let reason =
                    format!("the last writes to {} before it was altered were not saved", outline.name());
                self.gaps.push(Gap::new(reason));
            }
            match rows {
                Ok((copy, new)) => {
                    let since = copy.map(|copy| {
                        (TableChange::between(before, before), copy.since.0.clone(), copy.since.1.clone())
                    });
                    seen.push(Seen {
                        outline,
                        old: copy.map(|copy| copy.rows.clone()).unwrap_or_default(),
                        new,
                        since,
                        is_only_updated: false,
                        is_read_only,
                    });
                }
                Err(why) => {
                    let reason = format!("the rows of {} were not saved: {why}", outline.name());
                    self.gaps.push(Gap::new(reason).weighing(Weight::Unsaved).note_if(before.is_none()));
                    outline.unsaved = Some(why);
                    seen.push(Seen::new(outline, Spool::default(), Spool::default()));
                }
            }
        }
        Ok(seen)
    }

    /// Lists what changed in the schema that cannot be brought back.
    pub fn note_unmodelled(&mut self) {
        let (before, after) = (&self.start.state.catalog, &self.end.catalog);
        let is_same = before.instance == after.instance;
        let kinds: BTreeSet<_> = before.unmodelled.keys().chain(after.unmodelled.keys()).collect();
        for kind in
            kinds.into_iter().filter(|kind| before.unmodelled.get(*kind) != after.unmodelled.get(*kind))
        {
            // Every database has these, and in a new one they hash differently whether or not they differ.
            let is_usual = !is_same && ["roles", "privileges on the database"].contains(&kind.as_str());
            self.gaps.push(Gap::new(format!("changes to {kind} cannot be undone")).note_if(is_usual));
        }
        for view in before.objects.values().filter(|view| view.filled.is_some() && is_same) {
            if after.get(&view.id).is_some_and(|later| later.filled != view.filled) {
                self.gaps.push(Gap::new(format!("{} was refreshed", view.label())).weighing(Weight::Note));
            }
        }
    }
}
