//! Reading rows in COPY's text format as they stream by, and pairing them in bounded memory.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};

use backstep_model::Hash;
use backstep_store::Content;

use super::{Counts, TableChange};
use crate::Result;

/// Hashes held at once. More rows than this are gone through in several passes.
pub const MOST_HELD: u64 = 1 << 20;

/// Calls `visit` with each row, without its line end, until it returns false.
pub fn each(content: &Content, rows: Option<Hash>, visit: &mut dyn FnMut(&[u8]) -> bool) -> Result<()> {
    let Some(hash) = rows else { return Ok(()) };
    let mut splitter = Splitter { visit, partial: Vec::new(), has_stopped: false };
    let result = content.copy_to(hash, &mut splitter);
    if splitter.has_stopped { Ok(()) } else { Ok(result?) }
}

struct Splitter<'a> {
    visit: &'a mut dyn FnMut(&[u8]) -> bool,
    partial: Vec<u8>,
    has_stopped: bool,
}

impl Write for Splitter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.partial.extend_from_slice(piece);
            if let Some(line) = self.partial.strip_suffix(b"\n") {
                if !(self.visit)(line) {
                    self.has_stopped = true;
                    return Err(io::ErrorKind::Other.into());
                }
                self.partial.clear();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn fields(line: &[u8]) -> Vec<&[u8]> {
    line.split(|byte| *byte == b'\t').collect()
}

/// A hash of the fields at `places`, good only within this process.
pub fn digest(fields: &[&[u8]], places: &[usize]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for place in places {
        hasher.write(fields.get(*place).copied().unwrap_or_default());
        hasher.write_u8(b'\t');
    }
    hasher.finish()
}

/// A field's value, or `None` for NULL.
pub fn value(field: &[u8]) -> Option<String> {
    let (mut bytes, mut rest) = (Vec::new(), field.iter().copied());
    while let Some(byte) = rest.next() {
        bytes.push(match byte {
            b'\\' => match rest.next()? {
                b'N' => return None,
                b'b' => 8,
                b'f' => 12,
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                b'v' => 11,
                other => other,
            },
            plain => plain,
        });
    }
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Pairs the `old` rows of a saved change with its `new` ones, and counts what differs.
pub fn count(content: &Content, table: &TableChange, old: u64, new: u64) -> Result<Counts> {
    let mut counts = Counts { added: new, changed: 0, deleted: old };
    let (Some(before), Some(after)) = (&table.before, &table.after) else { return Ok(counts) };
    if old == 0 || new == 0 && table.theirs.is_none() {
        return Ok(counts);
    }
    let (old_key, new_key) = table.identifying();
    let (old_shared, new_shared): (Vec<_>, Vec<_>) = table.shared().into_iter().unzip();
    let passes = old.div_ceil(MOST_HELD);
    for pass in 0..passes {
        let mut unpaired = HashMap::<u64, (u64, u64)>::new();
        each(content, before.rows, &mut |line| {
            let fields = fields(line);
            let key = digest(&fields, &old_key);
            if key % passes == pass {
                unpaired.entry(key).or_insert((0, digest(&fields, &old_shared))).0 += 1;
            }
            true
        })?;
        for (rows, is_ours) in [(after.rows, true), (table.theirs, false)] {
            each(content, rows, &mut |line| {
                let fields = fields(line);
                if let Some((left @ 1.., values)) = unpaired.get_mut(&digest(&fields, &new_key)) {
                    *left -= 1;
                    counts.deleted -= 1;
                    counts.added -= u64::from(is_ours);
                    counts.changed += u64::from(is_ours && *values != digest(&fields, &new_shared));
                }
                true
            })?;
        }
    }
    Ok(counts)
}
