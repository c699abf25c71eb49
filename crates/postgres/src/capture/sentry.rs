//! The course of one window: taking the snapshot, answering alarms, and closing.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use backstep_model::{Gap, Weight};

use super::authors::{self, Authors};
use super::company::Census;
use super::compare::{Comparison, Observed};
use super::pool::{Pool, Seat};
use super::scan::Scan;
use super::scratch::Scratch;
use super::seats::Claim;
use super::state::{Mark, State};
use super::tripwire::Alarm;
use super::watch::{HEARTBEAT, Start, Watch};
use super::{Call, Caller, Limits, gate};
use crate::catalog::{Catalog, Sighting, Table, sequences};
use crate::connection::Connection;
use crate::sql::{Script, Verb};
use crate::{ConnectFailure, Doubt, Error, Result};

/// Postgres gives up on `DROP DATABASE` after five seconds.
const BEFORE_DROP: Duration = Duration::from_secs(3);

pub enum Post {
    Watching(Box<Watch>),
    /// Every table is copied, and no connection is held.
    Away(Box<Start>, Option<Sighting>),
    Over,
}

pub struct Sentry {
    pub seat: Seat,
    pub scratch: Scratch,
    pub observed: Vec<Observed>,
    pub gaps: Vec<Gap>,
    pub is_unvisited: bool,
    call: Call,
    script: Option<Script>,
    /// `stall` is what is left of it.
    limits: Limits,
    /// The lock that closes the commit gate, while it is held.
    gate: Option<i64>,
    /// The last stretch is being compared.
    is_over: bool,
}

fn after(duration: Duration) -> Instant {
    Instant::now() + duration.min(Duration::from_secs(1 << 30))
}

impl Sentry {
    pub fn new(pool: &Arc<Pool>, mut call: Call, limits: Limits) -> Self {
        let script = call.sql.as_deref().map(Script::parse);
        call.is_database_work |= script.is_some() || call.may_drop_database;
        let claim = match call.caller {
            _ if !call.is_database_work => Claim::Bystander,
            Caller::Background if script.is_none() => Claim::BackgroundWork,
            _ => Claim::Work,
        };
        let (seat, scratch) = (pool.seat(claim), Scratch::new(pool.scratch.clone(), limits.bytes));
        Self {
            seat,
            scratch,
            observed: Vec::new(),
            gaps: Vec::new(),
            is_unvisited: false,
            call,
            script,
            limits,
            gate: None,
            is_over: false,
        }
    }

    pub fn take_post(&mut self) -> Result<Post> {
        let pool = &self.seat.pool;
        let doomed =
            || self.script.iter().flat_map(Script::targets).filter(|target| target.verb == Verb::Destroy);
        let is_copying = self.call.may_drop_database || doomed().next().is_some();
        // No heartbeat is sent during the first copies.
        let stall =
            self.limits.stall.saturating_add(if is_copying { self.limits.work } else { Duration::ZERO });
        let mut watch = Watch::open(pool, &Limits { stall, ..self.limits })?;
        if self.call.may_drop_database {
            return self.leave(watch, after(self.limits.work));
        }
        if is_copying {
            // Copied now, a table keeps nobody waiting.
            let (catalog, deadline) = (watch.start.state.catalog.clone(), after(self.limits.work));
            let is_doomed = |table: &&Table| doomed().any(|target| table.is_called(&target.table));
            for table in catalog.tables().values().filter(is_doomed) {
                watch.copy(table, &self.scratch, deadline, true)?;
            }
        }
        let is_gated =
            self.call.gate && self.script.as_ref().is_some_and(|script| script.gate_offset().is_some());
        if let Some(key) = self.call.sql.as_ref().filter(|_| is_gated).map(|sql| pool.lock_key(sql)) {
            self.gate = watch.close_gate(key)?.then_some(key);
        }
        Ok(Post::Watching(Box::new(watch)))
    }

    pub fn gated_sql(&self) -> Option<String> {
        Some(gate::splice(self.call.sql.as_ref()?, self.script.as_ref()?.gate_offset()?, self.gate?))
    }

    /// A database that is not there has nothing to lose, and a stopped one is no news to most commands.
    pub fn never_began(&self, error: &Error) -> Gap {
        let is_down = matches!(error, Error::Connect { failure: ConnectFailure::Unreachable, .. });
        Gap::new(format!("the database was not watched: {error}"))
            .note_if(error.is_missing_database() || is_down && !self.call.is_database_work)
    }

    pub fn stand(mut self, post: Post, finished: &Receiver<()>) -> Self {
        if let Err(error) = self.keep_watch(post, finished) {
            self.seat.pool.close_idle();
            self.gaps.push(Gap::new(format!(
                "watching the database failed, so its changes were not saved: {error}"
            )));
        }
        self
    }

    fn keep_watch(&mut self, mut post: Post, finished: &Receiver<()>) -> Result<()> {
        let (end, mut last_alarm, mut last_beat) =
            (after(self.limits.window), Instant::now(), Instant::now());
        loop {
            let watch = match post {
                Post::Watching(watch) => *watch,
                Post::Away(start, seen) if finished.recv().is_ok() => return self.come_back(&start, seen),
                _ => return Ok(()),
            };
            // Alarms come in bursts, and a call that has been quiet for long can wait a little longer.
            let pause =
                (last_alarm.elapsed() / 8).clamp(Duration::from_micros(500), Duration::from_millis(40));
            match finished.recv_timeout(pause) {
                Ok(()) => return self.close(watch),
                Err(RecvTimeoutError::Disconnected) => {
                    watch.end(&self.seat.pool);
                    return Ok(());
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            if Instant::now() >= end || self.seat.is_released() {
                let why = if self.seat.is_released() {
                    "Backstep let go of it"
                } else {
                    "the time allowed ran out"
                };
                self.gaps
                    .push(Gap::new(format!("the database was not watched to the end of the call: {why}")));
                let closed = self.close(watch);
                self.seat.pool.close_idle();
                return closed;
            }
            if last_beat.elapsed() > HEARTBEAT {
                watch.beat()?;
                last_beat = Instant::now();
            }
            post = match watch.poll(self.gate)? {
                None => Post::Watching(Box::new(watch)),
                Some(alarm) => {
                    let post = self.answer(alarm, watch)?;
                    last_alarm = Instant::now();
                    post
                }
            };
        }
    }

    fn answer(&mut self, alarm: Alarm, mut watch: Watch) -> Result<Post> {
        match alarm {
            Alarm::Tables(oids) => {
                let (began, deadline) = (Instant::now(), after(self.limits.stall));
                let is_needed = !self.script.as_ref().is_some_and(Script::keeps_data);
                let catalog = watch.start.state.catalog.clone();
                for table in catalog.tables().values().filter(|table| oids.contains(&table.facts.oid)) {
                    watch.copy(table, &self.scratch, deadline, is_needed)?;
                    watch.catch_up(table, &self.scratch, deadline)?;
                }
                self.limits.stall = self.limits.stall.saturating_sub(began.elapsed());
                // The gate goes with the old holder's transaction.
                self.gate = None;
                watch.unlock(&oids)?;
                Ok(Post::Watching(Box::new(watch)))
            }
            Alarm::Gate(pid) => self.pass_gate(watch, pid),
            Alarm::Snapshot => {
                // One snapshot ends this stretch and starts the next, so that nothing falls between.
                let stall = self.limits.stall.saturating_add(self.limits.work);
                let mut next = Watch::open(&self.seat.pool, &Limits { stall, ..self.limits })?;
                self.gate = None;
                // The call's own client is connected by now, and is no stranger.
                next.start.clients.retain(|client| watch.start.clients.contains(client));
                self.compare(&watch.start, Some(&watch.old), Some(&next.old), &next.start.state, None)?;
                watch.end(&self.seat.pool);
                Ok(Post::Watching(Box::new(next)))
            }
            Alarm::DropDatabase => self.leave(watch, after(self.limits.stall.min(BEFORE_DROP))),
        }
    }

    fn pass_gate(&mut self, watch: Watch, pid: i32) -> Result<Post> {
        let mut passage = watch.inspect(pid)?;
        // A server that commits each statement by itself sends the gate through alone.
        let Some(key) = self.gate.take().filter(|_| passage.xid.is_some() || !passage.written.is_empty())
        else {
            watch.remove_gate()?;
            return Ok(Post::Watching(Box::new(watch)));
        };
        let mark = watch.open_gate(key, Duration::from_secs(8))?;
        let (start, end) = (&watch.start.state, self.state_at(&watch.holder, mark, &watch.start)?);
        let own =
            |passage: &gate::Passage| passage.xid.iter().chain(&passage.subtransactions).copied().collect();
        match self.script.as_ref().filter(|_| Arc::ptr_eq(&start.catalog, &end.catalog)) {
            Some(script) => {
                let (during, deadline) = (passage.mark.clone(), after(self.limits.work));
                let marks = (&during, &end.mark);
                let scan =
                    Scan { old: &watch.scout, new: &watch.holder, marks, scratch: &self.scratch, deadline };
                let tables = passage.rows(&scan, &end.catalog, script, &mut self.gaps)?;
                self.observed.push(Observed::new(start, &end, tables, Authors::exactly(own(&passage))));
            }
            None => {
                self.compare(&watch.start, Some(&watch.old), Some(&watch.holder), &end, Some(own(&passage)))?
            }
        }
        watch.end(&self.seat.pool);
        Ok(Post::Over)
    }

    fn leave(&self, mut watch: Watch, deadline: Instant) -> Result<Post> {
        let catalog = watch.start.state.catalog.clone();
        catalog.tables().values().try_for_each(|table| watch.copy(table, &self.scratch, deadline, true))?;
        let seen = Sighting::take(&watch.holder)?;
        self.seat.pool.close_idle();
        Ok(Post::Away(Box::new(watch.start), seen))
    }

    fn come_back(&mut self, start: &Start, seen: Option<Sighting>) -> Result<()> {
        self.is_over = true;
        self.seat.pool.close_idle();
        let connection = match self.seat.pool.take() {
            Ok(connection) => connection,
            Err(error) => {
                let doubt =
                    Gap::new(format!("the database is taken to be dropped: {error}")).weighing(Weight::Note);
                self.gaps.extend((!error.is_missing_database()).then_some(doubt));
                let catalog = Arc::new(Catalog { last_seen: seen, ..Catalog::default() });
                return self.compare(start, None, None, &State { catalog, ..State::default() }, None);
            }
        };
        let mut end = self.state_at(&connection, Mark::take(&connection)?, start)?;
        if end.catalog.instance != start.state.catalog.instance {
            end.catalog = Arc::new((*end.catalog).clone().paired_by_name(&start.state.catalog));
            end.positions = Arc::new(sequences::read(&connection, &end.catalog, |_| true)?);
        } else {
            self.note_visits(&connection, start)?;
        }
        self.compare(start, None, Some(&connection), &end, None)
    }

    fn close(&mut self, watch: Watch) -> Result<()> {
        self.is_over = true;
        let mark = Mark::take(&watch.scout)?;
        self.note_visits(&watch.scout, &watch.start)?;
        if mark != watch.start.state.mark {
            watch.holder.run("ROLLBACK")?;
            let end = self.state_at(&watch.scout, mark, &watch.start)?;
            self.compare(&watch.start, Some(&watch.old), Some(&watch.scout), &end, None)?;
        }
        watch.end(&self.seat.pool);
        Ok(())
    }

    fn note_visits(&mut self, connection: &Connection, start: &Start) -> Result<()> {
        let census = Census { connection, pool: &self.seat.pool, start, call: &self.call, is_over: true };
        // After an earlier stretch, `start` is no longer that of the call.
        self.is_unvisited = self.call.logs_in && self.observed.is_empty() && !census.has_had_visit()?;
        Ok(())
    }

    fn state_at(&self, connection: &Connection, mark: Mark, start: &Start) -> Result<State> {
        let state = State::read(connection, mark, Some(&start.state))?;
        self.seat.pool.remember(Some(state.clone()));
        Ok(state)
    }

    /// `own` are the call's transactions, if the gate told them.
    fn compare(
        &mut self,
        start: &Start,
        old: Option<&Connection>,
        new: Option<&Connection>,
        end: &State,
        own: Option<BTreeSet<u32>>,
    ) -> Result<()> {
        // In a database made anew, all that happened is the call's doing.
        let same = new.filter(|_| start.state.catalog.instance == end.catalog.instance);
        let company = same
            .map(|connection| {
                Census { connection, pool: &self.seat.pool, start, call: &self.call, is_over: self.is_over }
                    .take()
            })
            .transpose()?
            .unwrap_or_default();
        let rival = (same.is_some() && self.seat.place.has_rival()).then_some(Doubt::OtherCall);
        let doubt = rival.or(company.is_busy.then_some(Doubt::OtherWriters));
        let mut authors = own.map_or_else(|| Authors::new(doubt), Authors::exactly);
        // With no snapshot, a deleted row names no transaction. If nothing was dropped, it may be anyone's.
        authors.is_all_in_doubt =
            old.is_none() && doubt.is_some() && start.state.fingerprint == end.fingerprint;
        let (script, deadline) = (self.script.as_ref(), after(self.limits.work));
        let mut comparison = Comparison {
            start,
            end,
            scratch: &self.scratch,
            script,
            company,
            deadline,
            gaps: &mut self.gaps,
        };
        let mut tables = Vec::new();
        if let Some(new) = same
            .filter(|_| authors.rest != authors::Author::Call && start.state.fingerprint != end.fingerprint)
            && (!start.state.catalog.diff(&end.catalog).is_empty() || !start.copies.is_empty())
        {
            authors.claim_migration(authors::of_schema(old, new, &start.state.mark)?, script);
        }
        if let Some((old, new)) = old.zip(new) {
            tables = comparison.changed(old, new, self.seat.pool.identity().port)?;
            old.run("ROLLBACK")?;
        }
        tables.extend(comparison.replaced(new, old.is_none())?);
        comparison.note_unmodelled();
        script.into_iter().for_each(|script| authors.claim_fitting(script, &mut tables));
        self.observed.push(Observed::new(&start.state, end, tables, authors));
        Ok(())
    }
}
