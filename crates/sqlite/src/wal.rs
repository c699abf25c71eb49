//! A database as it will be once its write-ahead log is checkpointed, read without SQLite: even a
//! read-only connection creates sidecars, and writes to the `-shm`. The format is frozen; see
//! <https://sqlite.org/fileformat.html#the_write_ahead_log>.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};

use backstep_os::fs::FileExt;
use std::time::Instant;

const HEADER: usize = 32;
const FRAME_HEADER: usize = 24;

/// Changes whenever the log starts over.
pub type Header = Option<[u8; HEADER]>;

pub fn header(log: &File) -> Header {
    let mut header = [0; HEADER];
    log.read_exact_at(&mut header, 0).ok().map(|()| header)
}

/// The committed part of a log.
pub struct Log<'a> {
    file: &'a File,
    page_size: u64,
    /// Where the newest version of each page lies, counting pages from 0.
    pages: BTreeMap<u64, u64>,
    database_size: u64,
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_be_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}

fn checksum((mut a, mut b): (u32, u32), bytes: &[u8], big_endian: bool) -> (u32, u32) {
    let order = |word: u32| if big_endian { word } else { word.swap_bytes() };
    for pair in bytes.as_chunks::<8>().0 {
        a = a.wrapping_add(order(word(pair, 0))).wrapping_add(b);
        b = b.wrapping_add(order(word(pair, 4))).wrapping_add(a);
    }
    (a, b)
}

impl<'a> Log<'a> {
    /// `None` if nothing is committed. As in SQLite's recovery, the log ends at the first bad frame.
    /// Some ciphers sum pages before encrypting them, so if `encrypted` a bad first frame is an error.
    pub fn read(file: &'a File, encrypted: bool, until: Instant) -> io::Result<Option<Self>> {
        let Some(header) = header(file) else { return Ok(None) };
        let (magic, page_size) = (word(&header, 0), word(&header, 8));
        let big_endian = magic & 1 == 1;
        let mut sum = checksum((0, 0), &header[..24], big_endian);
        if magic & !1 != 0x377f_0682
            || !(page_size.is_power_of_two() && (512..=65_536).contains(&page_size))
            || sum != (word(&header, 24), word(&header, 28))
        {
            return Ok(None);
        }
        let mut frame = vec![0; FRAME_HEADER + page_size as usize];
        let mut log = Self { file, page_size: page_size.into(), pages: BTreeMap::new(), database_size: 0 };
        let mut uncommitted = Vec::new();
        for at in (HEADER as u64..file.metadata()?.len()).step_by(frame.len()) {
            if Instant::now() > until {
                return Err(ErrorKind::TimedOut.into());
            }
            match file.read_exact_at(&mut frame, at) {
                Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => break,
                other => other?,
            }
            if frame[8..16] != header[16..24] || word(&frame, 0) == 0 {
                break;
            }
            sum = checksum(checksum(sum, &frame[..8], big_endian), &frame[FRAME_HEADER..], big_endian);
            if sum != (word(&frame, 16), word(&frame, 20)) {
                if encrypted && at == HEADER as u64 {
                    return Err(ErrorKind::InvalidData.into());
                }
                break;
            }
            uncommitted.push((u64::from(word(&frame, 0)) - 1, at + FRAME_HEADER as u64));
            if let page_count @ 1.. = word(&frame, 4) {
                log.pages.extend(uncommitted.drain(..));
                log.database_size = u64::from(page_count) * log.page_size;
            }
        }
        Ok((log.database_size > 0).then_some(log))
    }
}

/// The main file, with the log's pages in place of its own.
pub struct Overlay<'a> {
    main: &'a File,
    log: Option<Log<'a>>,
    position: u64,
    pub size: u64,
}

impl<'a> Overlay<'a> {
    pub fn new(main: &'a File, log: Option<Log<'a>>) -> io::Result<Self> {
        let size = match &log {
            Some(log) => log.database_size,
            None => main.metadata()?.len(),
        };
        Ok(Self { main, log, position: 0, size })
    }
}

impl Read for Overlay<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (mut source, mut at, mut end) = (self.main, self.position, self.size);
        if let Some(log) = &self.log {
            let page = self.position / log.page_size;
            match log.pages.range(page..).next() {
                Some((&next, offset)) if next == page => {
                    (source, at) = (log.file, offset + self.position % log.page_size);
                    end = end.min((page + 1) * log.page_size);
                }
                Some((&next, _)) => end = end.min(next * log.page_size),
                None => {}
            }
        }
        let wanted = (end - self.position).min(buffer.len() as u64) as usize;
        let count = match source.read_at(&mut buffer[..wanted], at)? {
            // A page that was allotted and never written is a hole after a checkpoint too.
            0 => {
                buffer[..wanted].fill(0);
                wanted
            }
            count => count,
        };
        self.position += count as u64;
        Ok(count)
    }
}
