//! The list of the objects in a pack.

use std::cmp::Ordering;

use super::HashKind;
use super::cursor::Cursor;

const FANOUT_BYTES: usize = 256 * 4;

pub struct PackIndex {
    /// Sorted names, end to end.
    names: Vec<u8>,
    width: usize,
}

impl PackIndex {
    pub fn parse(bytes: &[u8], hash: HashKind) -> Option<Self> {
        // Version 1 has no header, and an offset before each name.
        let (table, gap) = bytes.strip_prefix(b"\xfftOc\0\0\0\x02").map_or((bytes, 4), |table| (table, 0));
        let mut input = Cursor(table.get(FANOUT_BYTES - 4..)?);
        let (count, width) = (input.size(4)?, hash.width());
        let rows = input.take(count.checked_mul(gap + width)?)?.chunks_exact(gap + width);
        let mut names = Vec::with_capacity(count * width);
        rows.for_each(|row| names.extend_from_slice(&row[gap..]));
        Some(Self { names, width })
    }

    pub fn objects(&self) -> impl Iterator<Item = &[u8]> {
        self.names.chunks_exact(self.width)
    }

    pub fn contains(&self, object: &[u8]) -> bool {
        let (mut low, mut high) = (0, self.names.len() / self.width);
        while low < high {
            let middle = low.midpoint(high);
            match self.names[middle * self.width..][..self.width].cmp(object) {
                Ordering::Equal => return true,
                Ordering::Less => low = middle + 1,
                Ordering::Greater => high = middle,
            }
        }
        false
    }
}
