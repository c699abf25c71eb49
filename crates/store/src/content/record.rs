//! One blob as it lies in a pack: a header that says what it is, then its bytes.

use std::cell::RefCell;

use backstep_model::Hash;
use zstd::bulk::{Compressor, Decompressor};

const MAGIC: &[u8; 3] = b"BSr";
const HEADER: usize = MAGIC.len() + 1 + 32 + 4 + 4;
pub const KIND_END: u32 = MAGIC.len() as u32 + 1;
const RAW: u8 = 0;
const ZSTD: u8 = 1;
const CHUNKS: u8 = 2;

/// Content larger than this is cut into chunks, so that a small change stores little and memory is bounded.
pub const MAX_BLOB: usize = 1 << 20;
/// Less gains next to nothing, and most hooks then have no compressor to set up.
const MIN_COMPRESSED: usize = 512;

thread_local! {
    static COMPRESSOR: RefCell<Option<Compressor<'static>>> = RefCell::new(Compressor::new(1).ok());
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub enum Record {
    Bytes(Vec<u8>),
    Chunks(Vec<Hash>),
}

pub fn encode_bytes(hash: Hash, bytes: &[u8]) -> Vec<u8> {
    let compress = || COMPRESSOR.with_borrow_mut(|zstd| zstd.as_mut()?.compress(bytes).ok());
    match (bytes.len() >= MIN_COMPRESSED).then(compress).flatten() {
        Some(packed) if packed.len() < bytes.len() => encode(ZSTD, hash, bytes.len(), &packed),
        _ => encode(RAW, hash, bytes.len(), bytes),
    }
}

pub fn encode_chunks(hash: Hash, chunks: &[Hash]) -> Vec<u8> {
    let list: Vec<u8> = chunks.iter().flat_map(|chunk| chunk.0).collect();
    encode(CHUNKS, hash, list.len(), &list)
}

fn encode(kind: u8, hash: Hash, size: usize, body: &[u8]) -> Vec<u8> {
    let (size, length) = ((size as u32).to_le_bytes(), (body.len() as u32).to_le_bytes());
    [MAGIC.as_slice(), &[kind], &hash.0, &size, &length, body].concat()
}

/// `start` is the first [`KIND_END`] bytes of a record.
pub fn is_list(start: &[u8]) -> bool {
    start.strip_prefix(MAGIC).is_some_and(|rest| rest.first() == Some(&CHUNKS))
}

/// `None` unless this is a sound record of `hash`. A list of chunks is verified by reading it through.
pub fn decode(hash: Hash, record: &[u8]) -> Option<Record> {
    let (header, body) = record.split_at_checked(HEADER)?;
    let (&kind, header) = header.strip_prefix(MAGIC)?.split_first()?;
    let size = u32::from_le_bytes(*header.strip_prefix(&hash.0)?.first_chunk()?) as usize;
    let bytes = match kind {
        RAW => body.to_vec(),
        ZSTD => DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress(body, size.min(MAX_BLOB))).ok()?,
        CHUNKS => return Some(Record::Chunks(body.as_chunks().0.iter().copied().map(Hash).collect())),
        _ => return None,
    };
    (Hash::of(&bytes) == hash).then_some(Record::Bytes(bytes))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn fuzz_a_damaged_record_never_gives_other_bytes(
            (part, times) in (prop::collection::vec(any::<u8>(), 0..40), 1usize..30),
            changes in prop::collection::vec(any::<(Index, u8)>(), 0..4),
            cut in any::<Option<Index>>(),
        ) {
            let bytes = part.repeat(times);
            let hash = Hash::of(&bytes);
            let whole = encode_bytes(hash, &bytes);
            let mut record = whole.clone();
            for (at, byte) in changes {
                *at.get_mut(&mut record) = byte;
            }
            record.truncate(cut.map_or(usize::MAX, |cut| cut.index(whole.len())));
            match decode(hash, &record) {
                Some(Record::Bytes(read)) => prop_assert_eq!(read, bytes),
                _ => prop_assert_ne!(record, whole),
            }
        }
    }
}
