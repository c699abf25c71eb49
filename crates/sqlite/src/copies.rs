//! Saved images as private files that SQLite can open.

use std::path::{Path, PathBuf};
use std::time::Duration;

use backstep_model::File;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

use crate::Sqlite;
use crate::error::{Error, Result};

const PREFIX: &str = "sqlite-";
/// A folder this old was left by a crash.
const ABANDONED: Duration = Duration::from_secs(86_400);

/// Removed when dropped.
pub struct Copy {
    _folder: TempDir,
    pub path: PathBuf,
}

impl Sqlite<'_> {
    pub(crate) fn scratch_folder(&self) -> Result<TempDir> {
        backstep_store::private::create_dir(&self.scratch)?;
        for entry in self.scratch.read_dir()?.flatten() {
            let age = entry.metadata().and_then(|info| info.modified()).ok().and_then(|at| at.elapsed().ok());
            if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) && age > Some(ABANDONED) {
                let _ = std::fs::remove_dir_all(entry.path());
            }
        }
        let mut builder = tempfile::Builder::new();
        if let Some(private) = backstep_os::fs::permissions(0o700) {
            builder.permissions(private);
        }
        Ok(builder.prefix(PREFIX).tempdir_in(&self.scratch)?)
    }

    /// No file is an empty database.
    pub(crate) fn check_out(&self, file: Option<&File>) -> Result<Copy> {
        let folder = self.scratch_folder()?;
        let path = folder.path().join("copy");
        let mut target = backstep_store::private::file().create_new(true).open(&path)?;
        if let Some(file) = file {
            self.content.copy_to(file.content.map_err(Error::Omitted)?, &mut target)?;
        }
        Ok(Copy { _folder: folder, path })
    }
}

impl Copy {
    pub fn read(&self) -> Result<Connection> {
        configure(Connection::open_with_flags(self.uri(), OpenFlags::SQLITE_OPEN_READ_ONLY | COMMON)?)
    }

    /// For reading only.
    pub fn attach(&self, db: &Connection, name: &str) -> Result<()> {
        db.execute("ATTACH ?1 AS ?2", (self.uri(), name))?;
        Ok(())
    }

    fn uri(&self) -> String {
        format!(
            "file:{}?mode=ro&immutable=1",
            percent_encode(self.path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC)
        )
    }
}

const COMMON: OpenFlags = OpenFlags::SQLITE_OPEN_URI.union(OpenFlags::SQLITE_OPEN_NO_MUTEX);

/// `path` is absolute. Nothing is created, and no symbolic link is followed.
pub fn open_for_writing(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NOFOLLOW | COMMON;
    configure(Connection::open_with_flags(path, flags)?)
}

/// What triggers and cascades did the first time is among the rows being put back.
fn configure(db: Connection) -> Result<Connection> {
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, false)?;
    db.busy_timeout(Duration::from_secs(5))?;
    Ok(db)
}
