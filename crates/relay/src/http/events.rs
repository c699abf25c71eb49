//! Reading a stream of server-sent events.

use std::io::{self, BufRead, BufReader, Read};
use std::mem::take;
use std::time::Duration;

use crate::lines::MAX_MESSAGE;

#[derive(Debug, Default, PartialEq)]
pub struct Event {
    pub name: String,
    pub data: Vec<u8>,
}

/// Where to take up a stream that broke off.
#[derive(Default)]
pub struct Position {
    pub last_id: Option<String>,
    pub retry: Option<Duration>,
}

pub struct Events<R> {
    source: BufReader<R>,
    /// Lines end in `\r`, `\n` or both, and a lone `\r` must not wait for the next byte.
    after_return: bool,
}

impl<R: Read> Events<R> {
    pub fn new(source: R) -> Self {
        Self { source: BufReader::new(source), after_return: false }
    }

    /// The next event that has data. Fails with `FileTooLarge` at the size limit.
    pub fn next(&mut self, position: &mut Position) -> io::Result<Option<Event>> {
        let (mut event, mut id) = (Event::default(), None);
        while let Some(line) = self.line(MAX_MESSAGE.saturating_sub(event.data.len()))? {
            let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line);
            if line.is_empty() {
                position.last_id = id.take().or(position.last_id.take()).filter(|id| !id.is_empty());
                let mut event = take(&mut event);
                event.data.pop();
                if !event.data.trim_ascii().is_empty() {
                    return Ok(Some(event));
                }
                continue;
            }
            let (field, value) =
                line.split_at(line.iter().position(|byte| *byte == b':').unwrap_or(line.len()));
            let value = value.strip_prefix(b": ").or(value.strip_prefix(b":")).unwrap_or(value);
            let text = || String::from_utf8_lossy(value).into_owned();
            match field {
                b"data" => event.data.extend(value.iter().chain(b"\n")),
                b"event" => event.name = text(),
                b"id" => id = Some(text()),
                b"retry" => {
                    position.retry = text().parse().ok().map(Duration::from_millis).or(position.retry)
                }
                _ => {}
            }
        }
        Ok(None)
    }

    fn line(&mut self, limit: usize) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        while line.len() <= limit {
            let buffer = self.source.fill_buf()?;
            let Some(first) = buffer.first() else { return Ok(None) };
            if take(&mut self.after_return) && *first == b'\n' {
                self.source.consume(1);
                continue;
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\r' | b'\n'));
            let length = end.unwrap_or(buffer.len());
            line.extend_from_slice(&buffer[..length]);
            self.after_return = buffer.get(length) == Some(&b'\r');
            self.source.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(Some(line));
            }
        }
        Err(io::ErrorKind::FileTooLarge.into())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Gives its bytes a few at a time, as a network does.
    struct Trickle<'a>(&'a [u8], usize);

    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let length = self.1.min(buffer.len());
            self.0.read(&mut buffer[..length])
        }
    }

    fn read_all(stream: &[u8], at_once: usize) -> (Vec<Event>, Option<String>) {
        let (mut events, mut position) = (Events::new(Trickle(stream, at_once)), Position::default());
        (std::iter::from_fn(|| events.next(&mut position).unwrap()).collect(), position.last_id)
    }

    const PIECES: &[&[u8]] = &[
        b"data",
        b"data: ",
        b"event:",
        b"id:",
        b"retry:",
        b":",
        b" ",
        b"\n",
        b"\r",
        b"\r\n",
        b"\n\n",
        b"x",
        b"\0",
        b"\xff",
        b"\xef\xbb\xbf",
        b"99999999999999999999",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn fuzz_any_stream_reads_the_same_however_it_is_cut(
            pieces in prop::collection::vec(prop::sample::select(PIECES), 0..40),
            at_once in 1usize..9,
        ) {
            let stream = [&pieces.concat()[..], b"\n\n\ndata: last\n\n"].concat();
            let whole = read_all(&stream, usize::MAX);
            prop_assert_eq!(whole.0.last(), Some(&Event { name: String::new(), data: b"last".into() }));
            prop_assert_eq!(read_all(&stream, at_once), whole);
        }
    }

    #[test]
    fn reads_every_line_ending_and_keeps_the_id_of_the_last_whole_event() {
        let stream =
            ": hello\r\nid: 1\nretry: 5\ndata:\n\nevent: e\rdata: a\r\ndata:b\r\rid: 2\ndata: cut off\n";
        let (mut events, mut position) = (Events::new(stream.as_bytes()), Position::default());
        assert_eq!(
            events.next(&mut position).unwrap(),
            Some(Event { name: "e".into(), data: b"a\nb".into() })
        );
        assert_eq!(events.next(&mut position).unwrap(), None);
        assert_eq!(
            (position.last_id.as_deref(), position.retry),
            (Some("1"), Some(Duration::from_millis(5)))
        );
    }
}
