//! What the windows of one database share: idle connections, the last state read, and who is open.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use super::state::State;
use crate::connection::Connection;
use crate::{Address, Identity, Result};

/// True while someone waits to drop this database, which Postgres gives up on after five seconds.
pub const IS_BEING_DROPPED: &str = "locktype = 'object' AND classid = 'pg_database'::regclass \
    AND mode = 'AccessExclusiveLock' AND objid = (SELECT oid FROM pg_database WHERE datname = current_database())";

const MOST_IDLE: usize = 6;
const LONGEST_IDLE: Duration = Duration::from_secs(120);

pub struct Pool {
    pub scratch: PathBuf,
    salt: RandomState,
    inner: Mutex<Inner>,
}

struct Inner {
    address: Address,
    idle: Vec<Connection>,
    last_use: Instant,
    state: Option<State>,
    /// How often all connections were told to go.
    releases: u64,
    /// Windows opened and closed so far: of all calls, and of database work.
    opened: [u64; 2],
    closed: [u64; 2],
}

/// One window's place among the others.
pub struct Seat {
    pub pool: Arc<Pool>,
    /// Which of the counts its rivals are in.
    class: usize,
    closed_before: u64,
    releases: u64,
}

impl Pool {
    pub fn new(address: Address, scratch: PathBuf) -> Arc<Self> {
        let (idle, last_use) = (Vec::new(), Instant::now());
        let inner =
            Inner { address, idle, last_use, state: None, releases: 0, opened: [0; 2], closed: [0; 2] };
        let pool = Arc::new(Self { scratch, salt: RandomState::new(), inner: Mutex::new(inner) });
        let weak = Arc::downgrade(&pool);
        // Without this thread, idle connections merely stay until they are released.
        let _ = std::thread::Builder::new().name("postgres idle".into()).spawn(move || tend(&weak));
        pool
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn identity(&self) -> Identity {
        self.lock().address.identity()
    }

    pub fn renew(&self, address: Address) {
        self.lock().address = address;
    }

    pub fn take(&self) -> Result<Connection> {
        let mut inner = self.lock();
        let (idle, address) = (inner.idle.pop(), inner.address.clone());
        drop(inner);
        idle.map_or_else(|| Connection::open(&address), Ok)
    }

    /// For a connection with no transaction open.
    pub fn keep(&self, connection: Connection) {
        let mut inner = self.lock();
        inner.last_use = Instant::now();
        if inner.idle.len() < MOST_IDLE {
            inner.idle.push(connection);
        }
    }

    pub fn roll_back_and_keep(&self, connection: Connection) {
        if connection.run("ROLLBACK").is_ok() {
            self.keep(connection);
        }
    }

    pub fn close_idle(&self) {
        self.lock().idle.clear();
    }

    pub fn release(&self) {
        let mut inner = self.lock();
        inner.idle.clear();
        inner.releases += 1;
    }

    pub fn state(&self) -> Option<State> {
        self.lock().state.clone()
    }

    pub fn remember(&self, state: Option<State>) {
        self.lock().state = state;
    }

    /// The same for the same SQL, since a server that asks for confirmation wants the same text again.
    pub fn lock_key(&self, sql: &str) -> i64 {
        (self.salt.hash_one(sql) >> 1) as i64
    }

    pub fn seat(self: &Arc<Self>, is_database_work: bool) -> Seat {
        let (mut inner, class) = (self.lock(), usize::from(is_database_work));
        inner.opened[..=class].iter_mut().for_each(|count| *count += 1);
        Seat { pool: self.clone(), class, closed_before: inner.closed[class], releases: inner.releases }
    }
}

impl Seat {
    /// Whether a call with as good a claim was open at any time since this one began.
    pub fn has_rival(&self) -> bool {
        self.pool.lock().opened[self.class] - self.closed_before > 1
    }

    pub fn is_released(&self) -> bool {
        self.pool.lock().releases != self.releases
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.pool.lock().closed[..=self.class].iter_mut().for_each(|count| *count += 1);
    }
}

/// Keeps idle connections from standing in the way of `DROP DATABASE`, or of a server that would sleep.
fn tend(pool: &Weak<Pool>) {
    loop {
        std::thread::sleep(Duration::from_secs(1));
        let Some(pool) = pool.upgrade() else { return };
        let mut inner = pool.lock();
        let (unused, releases) = (inner.last_use.elapsed(), inner.releases);
        let Some(connection) = (unused.as_millis() > 500).then(|| inner.idle.pop()).flatten() else {
            continue;
        };
        drop(inner);
        let in_the_way = connection.rows(&format!("SELECT FROM pg_locks WHERE {IS_BEING_DROPPED}"));
        let mut inner = pool.lock();
        if unused < LONGEST_IDLE && releases == inner.releases && in_the_way.is_ok_and(|rows| rows.is_empty())
        {
            inner.idle.push(connection);
        } else {
            inner.idle.clear();
        }
    }
}
