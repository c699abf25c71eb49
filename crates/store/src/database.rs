//! Opening `journal.db`, and bringing its format up to date.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use backstep_os::fs::MetadataExt;
use parking_lot::ReentrantMutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};

use crate::{Error, Lock, Result, crash_point, private};

/// The step at index `n` turns format `n` into format `n + 1`.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];
pub const FORMAT_VERSION: i64 = MIGRATIONS.len() as i64;

const BUSY_TIMEOUT: Duration = Duration::from_secs(4);
/// Each process that opens the journal alone reads the whole log, so it is kept short.
const LOG_LIMIT: u64 = 512 << 10;
/// While some process keeps the journal open, SQLite lets the log grow to this.
const USUAL_LOG: u64 = 4 << 20;

/// The journal and the content index use one connection, since a second would cost a hook a tenth of its time. A
/// transaction holds it, and so must not wait for another thread that uses the store.
pub type Shared = Arc<ReentrantMutex<Database>>;

pub struct Database {
    connection: Connection,
    log: PathBuf,
    /// Of the file that was opened.
    inode: Option<u64>,
}

fn inode_in(dir: &Path) -> Option<u64> {
    backstep_os::fs::stat(&dir.join("journal.db")).ok().map(|file| file.ino())
}

pub fn open(dir: &Path) -> Result<Shared> {
    let path = dir.join("journal.db");
    // SQLite would create it world-readable. If this fails, so will opening it.
    let _ = private::file().create_new(true).open(&path);
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(&path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(32);
    let database = Database { connection, log: dir.join("journal.db-wal"), inode: inode_in(dir) };
    if database.version()? < FORMAT_VERSION {
        database.migrate(dir)?;
    }
    database.pragma_update(None, "synchronous", "NORMAL")?;
    Ok(Arc::new(database.into()))
}

impl Database {
    /// False if the journal in `dir` is another file by now, or has another format.
    pub fn is_current(&self, dir: &Path) -> bool {
        self.is_in(dir) && self.version().is_ok_and(|version| version == FORMAT_VERSION)
    }

    pub fn is_in(&self, dir: &Path) -> bool {
        self.inode == inode_in(dir)
    }

    /// The log counts towards the store's cap, so it must be a small part of a small one.
    pub fn fit_log_to(&self, cap: u64) {
        if cap / 32 < USUAL_LOG {
            let pages = (cap / 32).max(LOG_LIMIT) / 4096;
            let _ = self.pragma_update(None, "wal_autocheckpoint", pages as i64);
        }
    }

    fn version(&self) -> Result<i64> {
        match self.pragma_query_value(None, "user_version", |row| row.get(0))? {
            found if found > FORMAT_VERSION => Err(Error::Newer { found }),
            found => Ok(found),
        }
    }

    fn migrate(&self, dir: &Path) -> Result<()> {
        // SQLite does not wait for its own lock when switching to WAL.
        let _turn = Lock::take(dir, "migrate", BUSY_TIMEOUT)?;
        if self.version()? == 0 {
            self.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
            crash_point("migration: the file is made");
            self.pragma_update(None, "journal_mode", "WAL")?;
        }
        self.write(|| {
            for step in MIGRATIONS.iter().skip(self.version()?.max(0) as usize) {
                crash_point("migration: before a step");
                self.execute_batch(step)?;
            }
            Ok(self.pragma_update(None, "user_version", FORMAT_VERSION)?)
        })
    }

    /// Runs `work` as one transaction. The format is checked each time, since a long-lived process
    /// can outlast an upgrade.
    pub fn write<T, E: From<Error>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let transaction =
            Transaction::new_unchecked(self, TransactionBehavior::Immediate).map_err(Error::from)?;
        self.version()?;
        let value = work()?;
        crash_point("journal: before a commit");
        transaction.commit().map_err(Error::from)?;
        crash_point("journal: after a commit");
        Ok(value)
    }

    pub fn write_durably<T, E: From<Error>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let set = |level| self.pragma_update(None, "synchronous", level).map_err(Error::from);
        set("FULL")?;
        let result = self.write(work);
        set("NORMAL")?;
        result
    }
}

impl Deref for Database {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // A checkpoint costs two syncs, which most hooks can do without.
        let short = self.log.metadata().is_ok_and(|log| log.len() < LOG_LIMIT);
        let _ = self.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, short);
    }
}
