//! The names in one folder, kept in one buffer: most scans only pass over them.

use std::ops::Range;

/// Sorted by their bytes.
#[derive(Default)]
pub struct Names {
    bytes: Vec<u8>,
    spans: Vec<Range<usize>>,
}

impl Names {
    /// `read` is given the function that adds one name.
    pub(super) fn gather<E>(read: impl FnOnce(&mut dyn FnMut(&[u8])) -> Result<(), E>) -> Result<Self, E> {
        let (mut bytes, mut spans) = (Vec::with_capacity(1000), Vec::with_capacity(60));
        read(&mut |name| {
            spans.push(bytes.len()..bytes.len() + name.len());
            bytes.extend_from_slice(name);
        })?;
        spans.sort_unstable_by_key(|span| &bytes[span.clone()]);
        Ok(Self { bytes, spans })
    }

    pub fn count(&self) -> usize {
        self.spans.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.within(&self.spans)
    }

    /// At most `size` of them, from the one at `start`.
    pub fn batch(&self, start: usize, size: usize) -> impl Iterator<Item = &[u8]> {
        self.within(&self.spans[start..self.spans.len().min(start + size)])
    }

    fn within<'a>(&'a self, spans: &'a [Range<usize>]) -> impl Iterator<Item = &'a [u8]> + Send {
        spans.iter().map(|span| &self.bytes[span.clone()])
    }
}
