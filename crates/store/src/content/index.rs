//! Where each blob lies: the index in the journal's database, and what is not yet entered in it.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use backstep_model::Hash;
use rusqlite::OptionalExtension;

use super::held::{self, Held};
use super::pack::{self, Appender, Location};
use crate::database::Shared;
use crate::{Error, Result};

const OPEN_PACKS: usize = 32;

pub struct Index {
    pub store: PathBuf,
    pub dir: PathBuf,
    pub database: Shared,
    appender: Option<Appender>,
    pending: HashMap<Hash, Location>,
    /// With the place, since another process may store the same content soundly elsewhere.
    damaged: HashMap<Hash, Location>,
    /// Files put in `held/` and not yet entered.
    pub holding: Vec<Held>,
    /// Bytes appended by this process.
    pub added: u64,
    pub pack_size: u64,
    /// Packs that are being emptied, and so take nothing.
    pub retiring: HashSet<i64>,
    readers: HashMap<i64, File>,
    /// Packs that were deleted or cut short, each with the bytes that are left of it.
    short: HashMap<i64, u64>,
}

impl Index {
    pub fn new(store: &Path, database: Shared) -> Result<Self> {
        let (dir, mut short) = (store.join("packs"), HashMap::new());
        for row in
            database.lock().prepare("SELECT id, size FROM packs")?.query_map((), |row| row.try_into())?
        {
            let (id, size): (i64, i64) = row?;
            let left = pack::path(&dir, id).metadata().map_or(0, |file| file.len());
            short.extend((left < size as u64).then_some((id, left)));
        }
        let (appender, pending, damaged, holding, added, retiring, readers) = Default::default();
        let (store, pack_size) = (store.to_owned(), pack::FULL);
        Ok(Self {
            store,
            dir,
            database,
            appender,
            pending,
            damaged,
            holding,
            added,
            pack_size,
            retiring,
            readers,
            short,
        })
    }

    pub fn has_short_packs(&self) -> bool {
        !self.short.is_empty()
    }

    pub fn locate(&self, hash: Hash) -> Result<Option<Location>> {
        if let Some(&at) = self.pending.get(&hash) {
            return Ok(Some(at));
        }
        let database = self.database.lock();
        let mut query = database.prepare_cached("SELECT pack, offset, length FROM blobs WHERE hash = ?")?;
        let found = query.query_row([hash.0], |row| {
            Ok(Location { pack: row.get(0)?, offset: row.get::<_, i64>(1)? as u64, length: row.get(2)? })
        });
        let is_there = |at: &Location| {
            self.short.get(&at.pack).is_none_or(|&left| at.offset + u64::from(at.length) <= left)
        };
        Ok(found.optional()?.filter(is_there).filter(|at| self.damaged.get(&hash) != Some(at)))
    }

    pub fn read(&mut self, hash: Hash) -> Result<Option<Vec<u8>>> {
        self.locate(hash)?.map_or(Ok(None), |at| self.read_at(at))
    }

    pub fn read_at(&mut self, at: Location) -> Result<Option<Vec<u8>>> {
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
        let place = self.locate(hash).ok().flatten();
        self.pending.remove(&hash);
        self.damaged.extend(place.map(|at| (hash, at)));
    }

    /// A deleted pack takes up the disk for as long as it is open.
    pub fn close_readers(&mut self) {
        self.readers.clear();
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
        self.added += record.len() as u64;
        let full = appender.size >= self.pack_size;
        self.appender = Some(appender);
        if full { self.commit() } else { Ok(()) }
    }

    fn packs_with_room(&self) -> Result<Vec<i64>> {
        let database = self.database.lock();
        let mut query = database.prepare_cached("SELECT id FROM packs WHERE size < ? ORDER BY size DESC")?;
        let mut ids: Vec<_> =
            query.query_map([self.pack_size as i64], |row| row.get(0))?.collect::<Result<_, _>>()?;
        // Growing again would hide what it has lost.
        ids.retain(|id| !self.short.contains_key(id) && !self.retiring.contains(id));
        Ok(ids)
    }

    pub fn commit(&mut self) -> Result<()> {
        let mut pending: Vec<_> = self.pending.drain().collect();
        let mut appender = self.appender.take();
        let holding = std::mem::take(&mut self.holding);
        if appender.is_none() && self.damaged.is_empty() && holding.is_empty() {
            return Ok(());
        }
        if !holding.is_empty() {
            held::sync(&self.store)?;
        }
        appender.as_mut().map(Appender::sync).transpose()?;
        pending.sort_unstable_by_key(|&(hash, _)| hash);
        let database = self.database.lock();
        database.write(|| -> Result<()> {
            for (hash, at) in &self.damaged {
                let sql = "DELETE FROM blobs WHERE hash = ? AND pack = ? AND offset = ?";
                database.execute(sql, (hash.0, at.pack, at.offset as i64))?;
            }
            holding.iter().try_for_each(|file| file.enter(&database))?;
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
