//! Pack files. They only ever grow, and each has one writer at a time.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Result, crash_point, private};

/// A pack of this size takes no more records. A store with a small cap has smaller ones.
pub const FULL: u64 = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Location {
    pub pack: i64,
    pub offset: u64,
    pub length: u32,
}

pub fn path(dir: &Path, id: i64) -> PathBuf {
    dir.join(format!("{id:012x}.pack"))
}

pub fn id_of(name: &std::ffi::OsStr) -> Option<i64> {
    i64::from_str_radix(name.to_str()?.strip_suffix(".pack")?, 16).ok()
}

pub fn read(mut pack: &File, at: Location) -> io::Result<Vec<u8>> {
    let mut record = Vec::with_capacity((at.length as usize).min(2 * super::record::MAX_BLOB));
    pack.seek(SeekFrom::Start(at.offset))?;
    pack.take(at.length.into()).read_to_end(&mut record)?;
    Ok(record)
}

pub struct Appender {
    pub id: i64,
    pub size: u64,
    path: PathBuf,
    file: BufWriter<File>,
    is_new: bool,
}

impl Appender {
    /// Takes the first of `candidates` that nobody is writing, or else starts a pack.
    pub fn open(dir: &Path, candidates: &[i64]) -> Result<Self> {
        if let Some(pack) = candidates.iter().find_map(|&id| Self::take(dir, id, false).ok()) {
            return Ok(pack);
        }
        let id = fastrand::i64(1..1 << 48);
        Self::take(dir, id, true).map_err(Error::io(&path(dir, id)))
    }

    fn take(dir: &Path, id: i64, is_new: bool) -> io::Result<Self> {
        let path = path(dir, id);
        let mut file = private::file().create_new(is_new).open(&path)?;
        backstep_os::fs::try_claim(&file)?;
        // After a crash the end holds records that were never indexed. They are left in place.
        let size = file.seek(SeekFrom::End(0))?;
        Ok(Self { id, size, path, file: BufWriter::with_capacity(256 << 10, file), is_new })
    }

    pub fn append(&mut self, record: &[u8]) -> Result<Location> {
        self.file.write_all(record).map_err(Error::io(&self.path))?;
        let at = Location { pack: self.id, offset: self.size, length: record.len() as u32 };
        self.size += record.len() as u64;
        Ok(at)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.file.flush().map_err(Error::io(&self.path))
    }

    pub fn sync(&mut self) -> Result<()> {
        crash_point("pack: partly written");
        self.flush()?;
        self.file.get_ref().sync_data().map_err(Error::io(&self.path))?;
        if let Some(dir) = self.path.parent().filter(|_| self.is_new) {
            backstep_os::fs::sync_folder(dir).map_err(Error::io(dir))?;
        }
        Ok(())
    }
}
