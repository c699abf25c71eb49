//! The database windows that the keeper holds open, by action.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use backstep_model::{Gap, Id};
use backstep_postgres::{Address, Call, Captured, Watcher, Window};
use parking_lot::Mutex;

use super::{Limits, Watched};
use crate::databases::Connection;
use crate::{Environment, Resident, Result};

pub struct Windows {
    env: Environment,
    engine: Resident,
    /// By the connection's name.
    watchers: Mutex<HashMap<String, Kept>>,
    open: Mutex<HashMap<Id, Open>>,
}

/// A watcher, with what it was made for.
type Kept = (Connection, Address, Arc<Watcher>);

struct Open {
    watched: Vec<Watched>,
    limits: Limits,
    since: Instant,
    /// One for each of `watched`, or none while paused.
    windows: Vec<Window>,
}

impl Windows {
    pub fn new(env: Environment) -> Self {
        Self { engine: Resident::new(env.clone()), env, watchers: Mutex::default(), open: Mutex::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.open.lock().is_empty()
    }

    /// Gives the gated SQL, if there is any.
    pub fn begin(&self, action: Id, watched: Vec<Watched>, limits: Limits) -> Result<Option<String>> {
        // A retry of the call, which has not run yet.
        drop(self.open.lock().remove(&action));
        let windows = watched.iter().map(|one| self.window(one, limits)).collect::<Result<Vec<_>>>()?;
        let sql = windows.iter().find_map(|window| window.sql()).map(Into::into);
        self.open.lock().insert(action, Open { watched, limits, since: Instant::now(), windows });
        Ok(sql)
    }

    pub fn finish(&self, action: &Id, is_late: bool) -> Result<()> {
        let Some(mut open) = self.open.lock().remove(action) else { return Ok(()) };
        self.record(action, &mut open, is_late, true)
    }

    pub fn pause(&self, action: &Id) -> Result<()> {
        let Some(mut open) = self.open.lock().remove(action) else { return Ok(()) };
        if !open.windows.is_empty() {
            self.record(action, &mut open, false, false)?;
        }
        self.open.lock().insert(action.clone(), open);
        Ok(())
    }

    pub fn resume(&self, action: &Id) -> Result<()> {
        let Some(Open { mut watched, limits, .. }) = self.open.lock().remove(action) else { return Ok(()) };
        // Its SQL has been sent, and a second copy of the whole database would be of no use.
        for one in &mut watched {
            (one.gate, one.may_drop, one.logs_in, one.sql) = (false, false, false, None);
        }
        self.begin(action.clone(), watched, limits).map(drop)
    }

    /// Windows keep their own connections.
    pub fn release(&self) {
        self.watchers.lock().clear();
    }

    /// A window stops by itself at its limit. What it saw is journaled even if nobody asks.
    pub fn finish_forgotten(&self) {
        let is_over = |open: &Open| open.since.elapsed().as_secs_f64() > open.limits.window_seconds + 5.0;
        let over: Vec<_> =
            self.open.lock().iter().filter(|(_, open)| is_over(open)).map(|(id, _)| id.clone()).collect();
        // If this fails, the action is marked when it is closed.
        over.iter().for_each(|action| drop(self.finish(action, false)));
    }

    fn watcher(&self, connection: &Connection) -> Result<Arc<Watcher>> {
        let (address, mut watchers) = (connection.login(&self.env)?, self.watchers.lock());
        if let Some((known, _, watcher)) = watchers.get_mut(&connection.name) {
            // The way into a hosted database remembers which host answers, and a login that was refused.
            if known != connection || connection.hosted().is_none() {
                watcher.renew(address);
                known.clone_from(connection);
            }
            return Ok(watcher.clone());
        }
        let scratch = backstep_store::layout::scratch(&self.env.store);
        backstep_store::private::create_dir(&scratch)?;
        let watcher =
            Arc::new(match watchers.values().find(|(_, known, _)| known.is_same_database(&address)) {
                Some((.., other)) => other.beside(address.clone()),
                None => Watcher::new(address.clone(), scratch),
            });
        watchers.insert(connection.name.clone(), (connection.clone(), address, watcher.clone()));
        Ok(watcher)
    }

    fn window(&self, watched: &Watched, limits: Limits) -> Result<Window> {
        let Watched { connection, sql, gate, may_drop, is_database_work, logs_in, caller } = watched.clone();
        let watcher = self.watcher(&connection)?;
        let seconds = Duration::from_secs_f64;
        let limits = backstep_postgres::Limits {
            bytes: limits.bytes,
            stall: seconds(limits.stall_seconds),
            window: seconds(limits.window_seconds),
            work: seconds(limits.work_seconds),
        };
        Ok(watcher.begin(
            Call { sql, gate, may_drop_database: may_drop, is_database_work, logs_in, caller },
            limits,
        ))
    }

    fn record(&self, action: &Id, open: &mut Open, is_late: bool, is_last: bool) -> Result<()> {
        let mut windows = std::mem::take(&mut open.windows).into_iter();
        let unwatched = || Captured {
            gaps: vec![Gap::new("was not watched again after an undo was cut short")],
            ..Captured::default()
        };
        self.engine.with(|engine| {
            let seen = open.watched.iter().map(|one| {
                (one, windows.next().map_or_else(unwatched, |window| window.finish(&engine.store.content)))
            });
            engine.record_captured(action, seen.collect(), is_late, is_last)
        })
    }
}
