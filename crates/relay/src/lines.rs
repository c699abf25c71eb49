//! Reading lines in bounded memory.

use std::io::{self, BufRead, Read};

/// The most that one message may hold, in either direction.
pub const MAX_MESSAGE: usize = 256 << 20;
pub const TOO_LARGE: &str = "a message of more than 256 MiB";

#[derive(Debug, PartialEq)]
pub enum Line {
    /// Without its `\n`. A `\r` stays, since JSON takes it for white space.
    Text(Vec<u8>),
    TooLong,
}

/// Gives the lines that are not blank, until the source ends or fails.
pub fn lines(mut source: impl BufRead, limit: usize) -> impl Iterator<Item = Line> {
    std::iter::from_fn(move || next_line(&mut source, limit).ok().flatten())
        .filter(|line| !matches!(line, Line::Text(text) if text.trim_ascii().is_empty()))
}

fn next_line(source: &mut impl BufRead, limit: usize) -> io::Result<Option<Line>> {
    let mut line = Vec::new();
    if source.take(limit as u64 + 1).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if line.pop_if(|last| *last == b'\n').is_none() && line.len() > limit {
        source.skip_until(b'\n')?;
        return Ok(Some(Line::TooLong));
    }
    Ok(Some(Line::Text(line)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skips_blank_lines_and_recovers_after_a_long_one() {
        let read: Vec<_> = lines(&b"abc\r\n\r\nabcdefgh\nend"[..], 4).collect();
        assert_eq!(read, [Line::Text(b"abc\r".into()), Line::TooLong, Line::Text(b"end".into())]);
    }
}
