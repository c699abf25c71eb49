//! Rows on their way from the database to the store, in one unnamed file.
//!
//! Each line is a transaction id, a tab, and a row in COPY's text format.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;

use backstep_model::Hash;
use backstep_store::{Content, Streamed};

use crate::connection::Connection;
use crate::{Error, Result};

pub type Xid = u32;

/// Past this many, a spool's transactions are no longer listed, and so none of them is claimed.
const MOST_TRANSACTIONS: usize = 10_000;

pub struct Scratch {
    folder: PathBuf,
    file: OnceCell<File>,
    size: Cell<u64>,
    limit: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Spool {
    parts: Vec<Range<u64>>,
    /// How many of its rows each transaction wrote.
    pub xids: BTreeMap<Xid, u64>,
}

/// Rows of a spool, chosen by their transaction and their text.
pub type Selection<'a> = (&'a Spool, Box<dyn FnMut(Xid, &[u8]) -> bool + 'a>);

impl Spool {
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }
}

impl Scratch {
    pub fn new(folder: PathBuf, limit: u64) -> Self {
        Self { folder, file: OnceCell::new(), size: Cell::new(0), limit }
    }

    pub fn room(&self) -> u64 {
        self.limit.saturating_sub(self.size.get())
    }

    pub fn full() -> Error {
        Error::Limit("its rows exceed the size limit".into())
    }

    fn file(&self, offset: u64) -> io::Result<&File> {
        let mut file = match self.file.get() {
            Some(file) => file,
            None => {
                let file = tempfile::tempfile_in(&self.folder)?;
                self.file.get_or_init(|| file)
            }
        };
        file.seek(SeekFrom::Start(offset))?;
        Ok(file)
    }

    /// Adds the rows of a query in parentheses, whose first column is a transaction id, or those of a
    /// table, which get none. A failure takes up no room.
    pub fn download(&self, connection: &Connection, source: &str, spool: &mut Spool) -> Result<()> {
        let prefix: &[u8] = if source.starts_with('(') { b"" } else { b"0\t" };
        let start = self.size.get();
        let size = connection.copy_out(source, |rows| {
            let mut rows = BufReader::with_capacity(1 << 16, rows);
            let mut file = io::BufWriter::with_capacity(1 << 16, self.file(start)?);
            let (mut line, mut size) = (prefix.to_vec(), 0);
            while rows.read_until(b'\n', &mut line)? > 0 {
                size += line.len() as u64;
                if size > self.room() {
                    return Err(Self::full());
                }
                file.write_all(&line)?;
                if spool.xids.len() < MOST_TRANSACTIONS {
                    *spool.xids.entry(split(&line).0).or_default() += 1;
                }
                line.truncate(prefix.len());
            }
            file.flush()?;
            Ok(size)
        })?;
        self.size.set(start + size);
        spool.parts.extend((size > 0).then_some(start..start + size));
        Ok(())
    }

    pub fn each(&self, spool: &Spool, mut visit: impl FnMut(Xid, &[u8])) -> Result<()> {
        let (mut lines, mut line) = (self.lines(spool), Vec::new());
        while lines.read_until(b'\n', &mut line)? > 0 {
            let (xid, row) = split(&line);
            visit(xid, row);
            line.clear();
        }
        Ok(())
    }

    /// Puts the selected rows in the store, and gives their hash, if there are any, and their number.
    pub fn save(&self, content: &Content, selections: Vec<Selection>) -> Result<(Option<Hash>, u64)> {
        let count = Cell::new(0);
        let mut rows: Box<dyn Read> = Box::new(io::empty());
        for (spool, keep) in selections.into_iter().filter(|(spool, _)| !spool.is_empty()) {
            let (lines, line) = (self.lines(spool), Vec::new());
            rows = Box::new(rows.chain(Selected { lines, keep, line, rest: 0..0, count: &count }));
        }
        Ok(match content.put_stream(rows, |_| true)? {
            Streamed::Saved { hash, size: 1.. } => (Some(hash), count.get()),
            _ => (None, 0),
        })
    }

    fn lines(&self, spool: &Spool) -> BufReader<Parts<'_>> {
        BufReader::with_capacity(
            1 << 16,
            Parts { scratch: self, left: spool.parts.iter().rev().cloned().collect() },
        )
    }
}

fn split(line: &[u8]) -> (Xid, &[u8]) {
    let digits = line.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let xid = line[..digits]
        .iter()
        .fold(0 as Xid, |xid, digit| xid.wrapping_mul(10).wrapping_add((digit - b'0').into()));
    (xid, line.get(digits + 1..line.len().saturating_sub(1)).unwrap_or_default())
}

struct Parts<'a> {
    scratch: &'a Scratch,
    /// Last first.
    left: Vec<Range<u64>>,
}

impl Read for Parts<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(part) = self.left.last_mut() else { return Ok(0) };
        let size = (part.end - part.start).min(buffer.len() as u64) as usize;
        self.scratch.file(part.start)?.read_exact(&mut buffer[..size])?;
        part.start += size as u64;
        self.left.pop_if(|part| part.is_empty());
        Ok(size)
    }
}

struct Selected<'a, F> {
    lines: BufReader<Parts<'a>>,
    keep: F,
    line: Vec<u8>,
    /// What is still to be handed out of `line`.
    rest: Range<usize>,
    count: &'a Cell<u64>,
}

impl<F: FnMut(Xid, &[u8]) -> bool> Read for Selected<'_, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.rest.is_empty() {
            self.line.clear();
            if self.lines.read_until(b'\n', &mut self.line)? == 0 {
                return Ok(0);
            }
            let (xid, row) = split(&self.line);
            if (self.keep)(xid, row) {
                self.rest = self.line.len() - row.len() - 1..self.line.len();
                self.count.set(self.count.get() + 1);
            }
        }
        let size = (&self.line[self.rest.clone()]).read(buffer)?;
        self.rest.start += size;
        Ok(size)
    }
}
