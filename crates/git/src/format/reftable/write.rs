//! Writes a table of log entries, because git has no command that puts an old entry back.

use std::io::Write;
use std::ops::RangeInclusive;

use backstep_model::git::LogEntry;
use flate2::write::ZlibEncoder;
use flate2::{Compression, Crc};

use super::Stack;
use crate::format::HashKind;
use crate::format::cursor::put_varint;

const BLOCK_SIZE: usize = 4096;
/// The most that a block's header and its one restart point take, the file's header included.
const BLOCK_OVERHEAD: usize = 28 + 4 + 5;

/// The table that makes `entries` (oldest first) the whole log of `name` when it is put on top of
/// `stack`, and the update indexes that it takes.
pub fn log_table(stack: &Stack, name: &[u8], entries: &[LogEntry]) -> Option<(Vec<u8>, RangeInclusive<u64>)> {
    let first = stack.last_update.checked_add(1)?;
    let last = first.checked_add(entries.len().saturating_sub(1) as u64)?;
    let removed = stack.logs.get(name).into_iter().flat_map(|log| log.keys()).map(|&update| (update, None));
    let all: Vec<_> = removed.chain((first..=last).zip(entries.iter().map(Some))).collect();
    let records: Vec<_> =
        all.into_iter().rev().map(|(update, entry)| record(name, update, entry)).collect::<Option<_>>()?;

    let block_size = records.iter().map(|record| record.len() + BLOCK_OVERHEAD).fold(BLOCK_SIZE, usize::max);
    let (version, hash_id) = if stack.hash == HashKind::Sha1 { (1, &b""[..]) } else { (2, &b"s256"[..]) };
    let header =
        [&b"REFT"[..], &[version], &u24(block_size)?, &first.to_be_bytes(), &last.to_be_bytes(), hash_id]
            .concat();
    let (mut out, mut block, mut counted) = (header.clone(), Vec::new(), header.len());
    for record in records {
        if block.len() + record.len() + BLOCK_OVERHEAD > block_size {
            put_block(&mut out, std::mem::take(&mut block), std::mem::take(&mut counted))?;
        }
        block.extend(record);
    }
    if !block.is_empty() {
        put_block(&mut out, block, counted)?;
    }
    // No section has an offset: the logs are the first block, and there are no indexes.
    let footer = [&header[..], &[0; 40]].concat();
    let mut checksum = Crc::new();
    checksum.update(&footer);
    out.extend(footer);
    out.extend(checksum.sum().to_be_bytes());
    Some((out, first..=last))
}

/// Without an entry, the record deletes the one that has the same update index.
fn record(name: &[u8], update: u64, entry: Option<&LogEntry>) -> Option<Vec<u8>> {
    let key = [name, b"\0", &(!update).to_be_bytes()].concat();
    let mut out = vec![0];
    put_varint(&mut out, (key.len() as u64) << 3 | u64::from(entry.is_some()));
    out.extend(key);
    if let Some(entry) = entry {
        out.extend(hex::decode(&entry.old).ok()?);
        out.extend(hex::decode(&entry.new).ok()?);
        put_sized(&mut out, &entry.name);
        put_sized(&mut out, &entry.email);
        put_varint(&mut out, entry.time);
        out.extend(entry.zone.to_be_bytes());
        put_sized(&mut out, &[entry.message.as_slice(), b"\n"].concat());
    }
    Some(out)
}

/// `counted` is how many bytes before the block count as part of it.
fn put_block(out: &mut Vec<u8>, mut records: Vec<u8>, counted: usize) -> Option<()> {
    records.extend(u24(counted + 4)?);
    records.extend(1_u16.to_be_bytes());
    out.push(b'g');
    out.extend(u24(counted + 4 + records.len())?);
    let mut encoder = ZlibEncoder::new(out, Compression::default());
    encoder.write_all(&records).and_then(|()| encoder.try_finish()).ok()
}

fn put_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(out, bytes.len() as u64);
    out.extend(bytes);
}

fn u24(number: usize) -> Option<[u8; 3]> {
    let [high, rest @ ..] = u32::try_from(number).ok()?.to_be_bytes();
    (high == 0).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::super::{Part, read};
    use super::*;

    #[test]
    fn a_table_replaces_one_log_and_no_other() {
        let entry = |time| LogEntry {
            old: "00".repeat(20),
            new: "ab".repeat(20),
            name: "dev".into(),
            email: "dev@example.invalid".into(),
            time,
            zone: -830,
            message: "x".repeat(time as usize * 25).into(),
        };
        let entries: Vec<_> = (0..200).map(entry).collect();
        let mut stack = Stack::default();
        for (name, log) in [(b"a", &entries[..]), (b"b", &entries[..]), (b"a", &entries[5..7])] {
            let (table, _) = log_table(&stack, name, log).unwrap();
            read::table(&table, Part::Logs, &mut stack).unwrap();
        }
        assert_eq!((stack.log(b"a"), stack.log(b"b")), (entries[5..7].to_vec(), entries));
    }
}
