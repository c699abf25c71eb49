//! Noticing who waits for Backstep's locks, and copying a table before it is destroyed.
//!
//! Whatever drops, empties or rewrites a table first needs it to itself, however the SQL was sent.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::compare::reason;
use super::pool::IS_BEING_DROPPED;
use super::scan::{self, Scan};
use super::scratch::Scratch;
use super::state::{MARK, Mark};
use super::watch::{Copy, Watch};
use crate::catalog::{Kind, Table, sequences};
use crate::connection::{APPLICATION, LATEST, glance};
use crate::{Error, Result};

/// A table up to this size is copied even for SQL that seems harmless.
const SMALL_BYTES: u64 = 4 << 20;

pub enum Alarm {
    /// Backstep alone keeps someone from having these tables to themselves.
    Tables(BTreeSet<u32>),
    /// This server process is at the commit gate.
    Gate(i32),
    /// Someone waits for the snapshot itself, as `CREATE INDEX CONCURRENTLY` does.
    Snapshot,
    DropDatabase,
}

impl Watch {
    /// `gate` is the lock that closes the commit gate, if it is held.
    pub fn poll(&self, gate: Option<i64>) -> Result<Option<Alarm>> {
        // Nearly always nobody waits, or only the call at its gate. This costs a fraction of the query below.
        let waiters = self.scout.rows(
            "SELECT pid, locktype = 'advisory', classid::int8 << 32 | objid::int8 FROM pg_lock_status() \
             WHERE NOT granted OR locktype = 'object' AND mode = 'AccessExclusiveLock'",
        )?;
        match &waiters[..] {
            [] => return Ok(None),
            [only] if only.is(1) && Some(only.number(2)?) == gate => {
                return Ok(Some(Alarm::Gate(only.number(0)?)));
            }
            _ => {}
        }
        let [old, holder] = self.pids;
        let rows = self.scout.rows(&format!(
            "SELECT locktype, relation, pid FROM pg_locks WHERE CASE \
               WHEN granted OR locktype = 'object' THEN {IS_BEING_DROPPED} \
               WHEN mode = 'AccessExclusiveLock' OR locktype IN ('virtualxid', 'advisory') \
               THEN pg_blocking_pids(pid) && ARRAY[{old}, {holder}] AND NOT EXISTS ( \
                 SELECT FROM unnest(pg_blocking_pids(pid)) blocker \
                 WHERE (SELECT application_name FROM pg_stat_get_activity(blocker)) IS DISTINCT FROM '{APPLICATION}') END"
        ))?;
        let mut tables = BTreeSet::new();
        for row in rows {
            match row.text(0) {
                "object" => return Ok(Some(Alarm::DropDatabase)),
                "advisory" => return Ok(Some(Alarm::Gate(row.number(2)?))),
                "relation" if self.locked.contains(&row.number(1)?) => tables.extend([row.number::<u32>(1)?]),
                _ => return Ok(Some(Alarm::Snapshot)),
            }
        }
        Ok((!tables.is_empty()).then_some(Alarm::Tables(tables)))
    }

    /// Copies a table as of the snapshot, unless that has been done. A failure is kept as its reason.
    pub fn copy(
        &mut self,
        table: &Table,
        scratch: &Scratch,
        deadline: Instant,
        is_needed: bool,
    ) -> Result<()> {
        let oid = table.facts.oid;
        if !self.locked.contains(&oid) || matches!(self.start.copies.get(&oid), Some(Ok(_))) {
            return Ok(());
        }
        let copy = self.name_and_size(oid).and_then(|(name, size)| match size {
            SMALL_BYTES.. if !is_needed => {
                Err(Error::Limit("the SQL did not seem to call for a copy".into()))
            }
            // Text is rarely under a quarter of the size on disk, and a copy that cannot fit is a stall for nothing.
            _ if size / 4 > scratch.room() => Err(Scratch::full()),
            // A query would lock the table's indexes, which the waiter may hold. Plain COPY does not,
            // but it leaves out generated columns.
            _ if table.columns.iter().all(|(column, _)| !column.is_generated())
                || self.has_locked_index(oid)? =>
            {
                self.start.without_generated.insert(oid);
                scan::copy(&self.old, scratch, deadline, &name)
            }
            _ => scan::copy(
                &self.old,
                scratch,
                deadline,
                &format!("({})", scan::select("0", (&name, &table.names()))),
            ),
        });
        let copy = copy.map(|rows| Copy { rows, since: Default::default() });
        self.start.copies.insert(oid, reason(copy)?);
        Ok(())
    }

    /// Adds to a table's copy what has been committed since the snapshot. No one can write it now.
    pub fn catch_up(&mut self, table: &Table, scratch: &Scratch, deadline: Instant) -> Result<()> {
        let oid = table.facts.oid;
        let now = Mark::from_row(&self.holder.row(&format!("SELECT {MARK}"))?)?;
        if now == self.start.state.mark || !matches!(self.start.copies.get(&oid), Some(Ok(_))) {
            return Ok(());
        }
        self.note_sequences(table)?;
        if self.has_locked_index(oid)? {
            self.start.stale.insert(oid);
            return Ok(());
        }
        let (name, columns) = (self.name_and_size(oid)?.0, table.names());
        let marks = (&self.start.state.mark, &now);
        let scan = Scan { old: &self.old, new: &self.holder, marks, scratch, deadline };
        // If this fails, the copy alone is still far better than nothing.
        let since = reason(scan.both(&name, &columns, &columns))?;
        match (self.start.copies.get_mut(&oid), since) {
            (Some(Ok(copy)), Ok(since)) => copy.since = since,
            _ => self.start.stale.extend([oid]),
        }
        Ok(())
    }

    /// Others may have drawn from the table's sequences since the call began.
    fn note_sequences(&mut self, table: &Table) -> Result<()> {
        let catalog = self.start.state.catalog.clone();
        let parts =
            catalog.objects.values().filter(|part| matches!(part.kind, Kind::Identity | Kind::Default));
        let parts =
            parts.filter(|part| catalog.table_of(part).is_some_and(|owner| owner.id == table.object.id));
        let ids: BTreeSet<_> =
            parts.flat_map(|part| part.needs.iter().chain([&part.id])).map(String::as_str).collect();
        self.scout.run(&self.scout.begin(LATEST, Duration::from_millis(20)))?;
        let read = reason(sequences::read(&self.scout, &catalog, |id| ids.contains(id)))?;
        let known = Arc::make_mut(&mut self.start.state.positions);
        for (id, position) in read.unwrap_or_default() {
            let step = catalog.get(&id).and_then(|it| it.sequence.as_ref()).map_or(1, |facts| facts.step);
            known
                .entry(id)
                .and_modify(|old| *old = if position.is_past(*old, step) { position } else { *old });
        }
        self.scout.run("ROLLBACK")
    }

    /// To wait for such an index would be a deadlock, which Postgres may settle against the call.
    fn has_locked_index(&self, oid: u32) -> Result<bool> {
        let locks = format!(
            "SELECT FROM pg_locks JOIN pg_index ON indexrelid = relation \
             WHERE indrelid = {oid} AND mode = 'AccessExclusiveLock'"
        );
        Ok(!self.holder.glance(&locks)?.is_empty())
    }

    /// A table's schema can be renamed without any lock on the table.
    fn name_and_size(&self, oid: u32) -> Result<(String, u64)> {
        let row = self.holder.row(&glance(&format!(
            "SELECT format('%s.%I', relnamespace::regnamespace, relname), pg_relation_size(oid) \
             FROM pg_class WHERE oid = {oid}"
        )))?;
        Ok((row.text(0).to_owned(), row.number(1)?))
    }
}
