//! Reads big-endian binary data without ever running past its end.

use bstr::ByteSlice;

/// Holds what is left to read.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// Takes the bytes before `end`, and drops `end`.
    pub fn until(&mut self, end: u8) -> Option<&'a [u8]> {
        let taken = self.take(self.0.find_byte(end)?)?;
        self.take(1).and(Some(taken))
    }

    pub fn number(&mut self, width: usize) -> Option<u64> {
        Some(self.take(width)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    pub fn size(&mut self, width: usize) -> Option<usize> {
        self.number(width)?.try_into().ok()
    }

    /// The variable-length integer of index version 4 and of reftables.
    pub fn varint(&mut self) -> Option<u64> {
        let mut byte = self.number(1)?;
        let mut value = byte & 0x7f;
        while byte & 0x80 != 0 {
            byte = self.number(1)?;
            value = value.checked_add(1)?.checked_mul(0x80)? | byte & 0x7f;
        }
        Some(value)
    }

    /// Bytes that follow their length.
    pub fn sized(&mut self) -> Option<&'a [u8]> {
        let length = self.varint()?.try_into().ok()?;
        self.take(length)
    }
}

pub fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    let at = out.len();
    out.push(value as u8 & 0x7f);
    while value >= 0x80 {
        value = (value >> 7) - 1;
        out.insert(at, value as u8 | 0x80);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn varints_follow_gits_offset_encoding() {
        for (value, bytes) in [(0, &[0][..]), (127, &[127]), (128, &[0x80, 0]), (16512, &[0x80, 0x80, 0])] {
            let mut out = Vec::new();
            put_varint(&mut out, value);
            assert_eq!((&out[..], Cursor(bytes).varint()), (bytes, Some(value)));
        }
        assert_eq!(Cursor(&[0xff; 12]).varint(), None);
    }
}
