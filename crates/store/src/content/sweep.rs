//! Dropping blobs, and giving their space back by moving what is left of a pack into another.

use std::collections::HashMap;
use std::io::ErrorKind;

use backstep_model::Hash;

use super::Content;
use super::pack::{self, Location};
use super::record::{self, Record};
use crate::{Error, Result};

type Blobs = Vec<(Hash, Location)>;
type Step<'a> = &'a dyn Fn() -> Result<()>;

impl Content {
    /// Every blob, with the bytes that it takes.
    pub(crate) fn inventory(&self) -> Result<HashMap<Hash, u32>> {
        let index = self.index.lock();
        let database = index.database.lock();
        let mut query = database.prepare("SELECT hash, length FROM blobs")?;
        Ok(query.query_map((), |row| Ok((Hash(row.get(0)?), row.get(1)?)))?.collect::<Result<_, _>>()?)
    }

    /// The blobs that it is cut into, if any.
    pub(crate) fn chunks(&self, hash: Hash) -> Result<Vec<Hash>> {
        let mut index = self.index.lock();
        let Some(at) = index.locate(hash)? else { return Ok(Vec::new()) };
        if !index
            .read_at(Location { length: record::KIND_END, ..at })?
            .is_some_and(|start| record::is_list(&start))
        {
            return Ok(Vec::new());
        }
        match index.read_at(at)?.and_then(|bytes| record::decode(hash, &bytes)) {
            Some(Record::Chunks(chunks)) => Ok(chunks),
            _ => Ok(Vec::new()),
        }
    }

    /// Whether the index has all of it. Its bytes are not read.
    pub fn is_indexed(&self, hash: Hash, size: u64) -> Result<bool> {
        let chunks = if size > record::MAX_BLOB as u64 { self.chunks(hash)? } else { Vec::new() };
        chunks.into_iter().chain([hash]).try_fold(true, |all, blob| Ok(all && self.has(blob)?))
    }

    /// Reads every blob, and takes those that are damaged out of the index.
    pub fn verify(&self) -> Result<()> {
        let mut blobs = self.blobs_in(None)?;
        blobs.sort_by_key(|(_, at)| (at.pack, at.offset));
        for (hash, _) in blobs {
            match self.record(hash) {
                Ok(_) | Err(Error::Damaged(_)) => {}
                Err(other) => return Err(other),
            }
        }
        self.commit()
    }

    /// Takes blobs out of the index. For the lease's sole holder.
    pub fn forget(&self, blobs: &[Hash]) -> Result<()> {
        let index = self.index.lock();
        let database = index.database.lock();
        database.write(|| {
            let mut delete = database.prepare_cached("DELETE FROM blobs WHERE hash = ?")?;
            blobs.iter().try_for_each(|hash| delete.execute([hash.0]).map(drop))?;
            let gone = "hash IS NOT NULL AND NOT EXISTS (SELECT 1 FROM blobs WHERE blobs.hash = held.hash)";
            Ok(database.execute(&format!("DELETE FROM held WHERE {gone}"), ()).map(drop)?)
        })
    }

    /// Rewrites each pack of which more than `slack` is unused. `alone` runs a step as the lease's sole holder, and
    /// says whether it could. Gives whether every pack was done.
    pub fn compact(&self, slack: f64, alone: &dyn Fn(Step) -> Result<bool>) -> Result<bool> {
        let sparse = self.sparse_packs(slack)?;
        self.index.lock().retiring = sparse.keys().copied().collect();
        // The emptiest first, since they need the least free space.
        let mut sparse: Vec<_> = sparse.into_iter().collect();
        sparse.sort_by_key(|(_, (_, blobs))| blobs.len());
        for (id, (size, blobs)) in sparse {
            self.move_blobs(blobs)?;
            if !alone(&|| self.delete_pack(id, size))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// By id, each with its size as the journal has it, and its blobs.
    fn sparse_packs(&self, slack: f64) -> Result<HashMap<i64, (Option<i64>, Blobs)>> {
        let dir = self.index.lock().dir.clone();
        let mut packs: HashMap<_, _> =
            self.pack_sizes()?.into_iter().map(|(id, size)| (id, (Some(size), Vec::new()))).collect();
        for id in dir
            .read_dir()
            .map_err(Error::io(&dir))?
            .flatten()
            .filter_map(|entry| pack::id_of(&entry.file_name()))
        {
            packs.entry(id).or_default();
        }
        for (hash, at) in self.blobs_in(None)? {
            packs.entry(at.pack).or_default().1.push((hash, at));
        }
        packs.retain(|&id, (_, blobs)| {
            let length = pack::path(&dir, id).metadata().map_or(0, |file| file.len());
            let used: u64 = blobs.iter().map(|(_, at)| u64::from(at.length)).sum();
            // One that has lost blobs stays while they are needed: that is how scans know to save them again.
            let is_whole = blobs.iter().all(|(_, at)| at.offset + u64::from(at.length) <= length);
            is_whole && (used == 0 || length.saturating_sub(used) as f64 > length as f64 * slack)
        });
        Ok(packs)
    }

    fn pack_sizes(&self) -> Result<HashMap<i64, i64>> {
        let index = self.index.lock();
        let database = index.database.lock();
        let mut query = database.prepare_cached("SELECT id, size FROM packs")?;
        Ok(query.query_map((), |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    fn blobs_in(&self, pack: Option<i64>) -> Result<Blobs> {
        let index = self.index.lock();
        let database = index.database.lock();
        let mut query = database.prepare_cached("SELECT * FROM blobs WHERE ?1 IS NULL OR pack = ?1")?;
        let blobs = query.query_map([pack], |row| {
            let at =
                Location { pack: row.get(1)?, offset: row.get::<_, i64>(2)? as u64, length: row.get(3)? };
            Ok((Hash(row.get(0)?), at))
        })?;
        Ok(blobs.collect::<Result<_, _>>()?)
    }

    fn move_blobs(&self, mut blobs: Blobs) -> Result<()> {
        blobs.sort_by_key(|(_, at)| at.offset);
        let mut index = self.index.lock();
        for (hash, at) in blobs {
            if index.locate(hash)? != Some(at) {
                continue;
            }
            match index.read_at(at)?.filter(|bytes| record::decode(hash, bytes).is_some()) {
                Some(bytes) => index.append(hash, &bytes)?,
                None => index.condemn(hash),
            }
        }
        index.commit()
    }

    fn delete_pack(&self, id: i64, size_then: Option<i64>) -> Result<()> {
        // A hook may have added to it meanwhile.
        if self.pack_sizes()?.get(&id).copied() != size_then {
            self.move_blobs(self.blobs_in(Some(id))?)?;
        }
        let mut index = self.index.lock();
        let database = index.database.lock();
        // The new places must be on disk before the old ones go. A row that changes nothing would not be flushed.
        database.write_durably(|| -> Result<()> {
            database.execute("REPLACE INTO packs VALUES (?, 0)", [id])?;
            Ok(database.execute("DELETE FROM packs WHERE id = ?", [id]).map(drop)?)
        })?;
        drop(database);
        index.close_readers();
        let path = pack::path(&index.dir, id);
        crate::crash_point("pack: before it is deleted");
        match std::fs::remove_file(&path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(Error::io(&path)(cause)),
            _ => Ok(()),
        }
    }
}
