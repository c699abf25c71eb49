//! Changing a live database: through SQLite if it is open, and otherwise by making it a plain file.

use std::io::{self, Seek};
use std::path::Path;

use backstep_model::{File, Hash, Node, Prepared};
use rusqlite::Connection;
use rusqlite::backup::{Backup, StepResult};

use crate::copies::{self, Copy};
use crate::error::{Error, Result};
use crate::handle::{self, Handle, WHOLE};
use crate::sidecars::{self, LOGS, SHM, WAL, beside, size_of};
use crate::{Sqlite, holders, image, merge};

/// An empty file is a database that has no tables yet.
fn as_database(node: &Node) -> Option<&File> {
    node.as_file().filter(|file| file.is_database() || file.size == 0)
}

pub fn obstacle(path: &Path, to: &Node) -> Option<String> {
    let info = backstep_os::fs::lstat(path).ok().filter(|info| info.is_file())?;
    // Two copies of SQLite in one process cannot see each other's locks.
    if handle::is_open_here(handle::inode(&info)) {
        return Some("this process has it open; close it first, or run `backstep undo`".into());
    }
    if !holders::is_open(path) {
        return None;
    }
    let main = Handle::open(path, false).ok()?;
    let (has_log, has_index) = (size_of(path, WAL).is_some(), size_of(path, SHM).is_some());
    let is_readable = sidecars::has_header(main.file()) || info.len() == 0 && !has_log;
    let is_log_lost =
        sidecars::is_in_wal_mode(main.file()) && main.is_locked(WHOLE) && !(has_log && has_index);
    let why = match () {
        () if as_database(to).is_none() => "and would go on writing to a file that is gone",
        () if !is_readable => "and it is encrypted or damaged",
        () if is_log_lost => "and its log is deleted or not shared",
        () => return None,
    };
    Some(format!("another program has it open, {why}; stop that program first"))
}

fn changed_meanwhile() -> Error {
    Error::Conflict("it changed after the plan was made, so it is left as it is".into())
}

impl Sqlite<'_> {
    pub(crate) fn prepare_step(&self, path: &Path, from: &Node, to: &Node) -> Result<Prepared> {
        if let Some(reason) = obstacle(path, to) {
            return Err(Error::Conflict(reason));
        }
        let is_there = size_of(path, "").is_some();
        if let (true, Some(from), Some(to)) = (is_there, as_database(from), as_database(to))
            && holders::is_open(path)
        {
            self.rewrite(path, from, to)?;
            return Ok(Prepared::Rewritten);
        }
        let has_logs = || LOGS.into_iter().find(|suffix| size_of(path, suffix) > Some(0));
        if !sidecars::is_database(path) {
            if let Some(suffix) = has_logs().filter(|_| to.is_database()) {
                let log = beside(path, suffix);
                return Err(Error::Conflict(format!(
                    "{} is left from another database; move it away",
                    log.display()
                )));
            }
            if to.is_database() {
                sidecars::remove_all(path)?;
            }
            return Ok(Prepared::Plain(Box::new(|| true)));
        }

        let logs = || {
            LOGS.map(|suffix| beside(path, suffix).metadata().ok().map(|it| (it.len(), it.modified().ok())))
        };
        let logs_then = logs();
        let image = has_logs().map(|_| self.hash_image(path)).transpose()?;
        let main = Handle::open(path, true).or_else(|_| Handle::open(path, false))?;
        if !main.seize() {
            return Err(Error::Locked);
        }
        if logs() != logs_then {
            return Err(changed_meanwhile());
        }
        if let Some(image) = image {
            let expected =
                [from, to].into_iter().filter_map(Node::as_file).find(|file| file.content == Ok(image));
            self.fold(&main, image, expected.ok_or_else(changed_meanwhile)?.size)?;
        }
        backstep_store::crash_point("SQLite: before its logs go");
        sidecars::remove_all(path)?;
        // A log that came back after a power cut would meet the restored file.
        if let Some(folder) = path.parent().filter(|folder| folder.read_dir().is_ok()) {
            backstep_os::fs::sync_folder(folder)?;
        }
        let path = path.to_owned();
        Ok(Prepared::Plain(Box::new(move || main.seize() && !holders::has_descriptor(&path))))
    }

    /// Writes a database's own image over it. Only pages that its logs hold can differ, so a crash
    /// halfway changes nothing.
    fn fold(&self, main: &Handle, image: Hash, size: u64) -> Result<()> {
        self.content.copy_to(image, &mut io::sink())?;
        let mut file = main.file();
        file.rewind()?;
        self.content.copy_to(image, &mut file)?;
        file.set_len(size)?;
        Ok(file.sync_all()?)
    }

    /// Either way it is one transaction, which the program sees like any other.
    fn rewrite(&self, path: &Path, from: &File, to: &File) -> Result<()> {
        // Checking `from` out also proves that the store can give it back.
        let (base, wanted) = (self.check_out(Some(from))?, self.check_out(Some(to))?);
        let mut db = copies::open_for_writing(path)?;
        if !replace_if_unchanged(&mut db, path, from, &wanted)? {
            merge::merge(&db, &base, &wanted, false)?;
        }
        Ok(())
    }
}

fn replace_if_unchanged(db: &mut Connection, path: &Path, from: &File, wanted: &Copy) -> Result<bool> {
    let source = wanted.read()?;
    let backup = Backup::new(&source, db)?;
    // Copying no pages takes the write lock, so nobody can commit between the check and the copy.
    // An empty source would be done at once, unchecked.
    if wanted.path.metadata()?.len() == 0 {
        return Ok(false);
    }
    match backup.step(0) {
        Ok(StepResult::More) => {}
        // The page size of a database in WAL mode cannot change.
        Err(cause) if cause.sqlite_error_code() == Some(rusqlite::ErrorCode::ReadOnly) => return Ok(false),
        Err(cause) => return Err(cause.into()),
        Ok(_) => return Err(Error::Locked),
    }
    if from.content != Ok(image::hash_frozen(path)?) {
        return Ok(false);
    }
    match backup.step(-1)? {
        StepResult::Done => Ok(true),
        _ => Err(Error::Locked),
    }
}
