//! Where each blob lies: the index in the journal's database, and what is not yet entered in it.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use backstep_model::Hash;
use rusqlite::OptionalExtension;

use super::pack::{self, Appender, Location};
use crate::database::{self, Database};
use crate::{Error, Result};

const OPEN_PACKS: usize = 32;

pub struct Index {
    store: PathBuf,
    dir: PathBuf,
    /// Opened when first needed, since many hooks read no content.
    pub database: OnceCell<Database>,
    appender: Option<Appender>,
    pending: HashMap<Hash, Location>,
    damaged: HashSet<Hash>,
    readers: HashMap<i64, File>,
    /// Packs that were deleted or cut short, each with the bytes that are left of it.
    short: HashMap<i64, u64>,
}

impl Index {
    pub fn new(store: &Path, journal: &Database, database: OnceCell<Database>) -> Result<Self> {
        let (dir, mut short) = (store.join("packs"), HashMap::new());
        for row in journal.prepare("SELECT id, size FROM packs")?.query_map((), |row| row.try_into())? {
            let (id, size): (i64, i64) = row?;
            let left = pack::path(&dir, id).metadata().map_or(0, |file| file.len());
            short.extend((left < size as u64).then_some((id, left)));
        }
        let (pending, damaged, readers) = Default::default();
        Ok(Self { store: store.to_owned(), dir, database, appender: None, pending, damaged, readers, short })
    }

    fn database(&self) -> Result<&Database> {
        match self.database.get() {
            Some(database) => Ok(database),
            None => database::open(&self.store).map(|opened| self.database.get_or_init(|| opened)),
        }
    }

    pub fn has_short_packs(&self) -> bool {
        !self.short.is_empty()
    }

    pub fn locate(&self, hash: Hash) -> Result<Option<Location>> {
        if let Some(&at) = self.pending.get(&hash) {
            return Ok(Some(at));
        }
        if self.damaged.contains(&hash) {
            return Ok(None);
        }
        let mut query =
            self.database()?.prepare_cached("SELECT pack, offset, length FROM blobs WHERE hash = ?")?;
        let found = query.query_row([hash.0], |row| {
            Ok(Location { pack: row.get(0)?, offset: row.get::<_, i64>(1)? as u64, length: row.get(2)? })
        });
        let is_there = |at: &Location| {
            self.short.get(&at.pack).is_none_or(|&left| at.offset + u64::from(at.length) <= left)
        };
        Ok(found.optional()?.filter(is_there))
    }

    pub fn read(&mut self, hash: Hash) -> Result<Option<Vec<u8>>> {
        let Some(at) = self.locate(hash)? else { return Ok(None) };
        if let Some(appender) = self.appender.as_mut().filter(|appender| appender.id == at.pack) {
            appender.flush()?;
        }
        let path = || pack::path(&self.dir, at.pack);
        if !self.readers.contains_key(&at.pack) {
            if self.readers.len() >= OPEN_PACKS {
                self.readers.clear();
            }
            match File::open(path()) {
                Ok(file) => self.readers.insert(at.pack, file),
                Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
                Err(cause) => return Err(Error::io(&path())(cause)),
            };
        }
        pack::read(&self.readers[&at.pack], at).map(Some).map_err(|cause| Error::io(&path())(cause))
    }

    /// Forgets a blob that failed its check, so that the same bytes are stored afresh when next seen.
    pub fn condemn(&mut self, hash: Hash) {
        self.pending.remove(&hash);
        self.damaged.insert(hash);
    }

    pub fn append(&mut self, hash: Hash, record: &[u8]) -> Result<()> {
        if self.pending.contains_key(&hash) {
            return Ok(());
        }
        let mut appender = match self.appender.take() {
            Some(appender) => appender,
            None => Appender::open(&self.dir, &self.packs_with_room()?)?,
        };
        // After a failed write nothing buffered can be trusted to be on disk.
        let at = appender.append(record).inspect_err(|_| self.pending.clear())?;
        self.pending.insert(hash, at);
        let full = appender.size >= pack::FULL;
        self.appender = Some(appender);
        if full { self.commit() } else { Ok(()) }
    }

    fn packs_with_room(&self) -> Result<Vec<i64>> {
        let mut query =
            self.database()?.prepare_cached("SELECT id FROM packs WHERE size < ? ORDER BY size DESC")?;
        let mut ids: Vec<_> =
            query.query_map([pack::FULL as i64], |row| row.get(0))?.collect::<Result<_, _>>()?;
        // Growing again would hide what it has lost.
        ids.retain(|id| !self.short.contains_key(id));
        Ok(ids)
    }

    pub fn commit(&mut self) -> Result<()> {
        let mut pending: Vec<_> = self.pending.drain().collect();
        let mut appender = self.appender.take();
        if appender.is_none() && self.damaged.is_empty() {
            return Ok(());
        }
        appender.as_mut().map(Appender::sync).transpose()?;
        pending.sort_unstable_by_key(|&(hash, _)| hash);
        let database = self.database()?;
        database.write(|| -> Result<()> {
            for hash in &self.damaged {
                database.execute("DELETE FROM blobs WHERE hash = ?", [hash.0])?;
            }
            let mut insert = database.prepare_cached("REPLACE INTO blobs VALUES (?, ?, ?, ?)")?;
            for (hash, at) in pending {
                insert.execute((hash.0, at.pack, at.offset as i64, at.length))?;
            }
            if let Some(pack) = &appender {
                database.execute("REPLACE INTO packs VALUES (?, ?)", (pack.id, pack.size as i64))?;
            }
            Ok(())
        })?;
        self.damaged.clear();
        Ok(())
    }
}
