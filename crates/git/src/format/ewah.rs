//! The compressed bitmaps of a split index.

use super::cursor::Cursor;

/// The positions of the set bits, all of which must be below `limit`.
pub fn read(input: &mut Cursor, limit: usize) -> Option<Vec<usize>> {
    let _bits = input.size(4)?;
    let length = input.size(4)?.checked_mul(8)?;
    let mut words = Cursor(input.take(length)?);
    let _last_marker = input.size(4)?;
    let (mut set, mut at) = (Vec::new(), 0_usize);
    while let Some(marker) = words.number(8) {
        let run_end = at.checked_add(usize::try_from((marker >> 1 & 0xffff_ffff) * 64).ok()?)?;
        if marker & 1 == 1 {
            set.extend((run_end <= limit).then_some(at..run_end)?);
        }
        at = run_end;
        for _ in 0..marker >> 33 {
            let (word, start) = (words.number(8)?, at);
            at = at.checked_add(64)?;
            set.extend((0..64).filter(|bit| word >> bit & 1 == 1).map(|bit| start + bit));
        }
    }
    set.last().is_none_or(|&last| last < limit).then_some(set)
}
