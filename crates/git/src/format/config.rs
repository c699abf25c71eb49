//! A config file, edited by key with every other byte left as it is.

use std::collections::BTreeSet;

use bstr::{BStr, BString, ByteSlice};

#[derive(Clone, Debug, Default)]
pub struct Config {
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
struct Piece {
    text: BString,
    /// As git names it: `core`, `remote.origin`.
    section: BString,
    kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Header,
    Entry {
        key: BString,
        value: BString,
    },
    /// Blank, or a comment.
    Other,
}

impl Piece {
    fn has_key(&self, wanted: &[u8]) -> bool {
        matches!(&self.kind, Kind::Entry { key, .. } if key == wanted)
    }
}

impl Config {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut rest = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let (mut pieces, mut section) = (Vec::new(), BString::default());
        while !rest.is_empty() {
            let start = rest;
            rest = rest.trim_start_with(|c| c == ' ' || c == '\t');
            let kind = if skip_blank_line(&mut rest) {
                Kind::Other
            } else if let Some(header) = rest.strip_prefix(b"[") {
                rest = header;
                section = read_header(&mut rest)?;
                skip_blank_line(&mut rest);
                Kind::Header
            } else {
                read_entry(&mut rest, &section)?
            };
            pieces.push(Piece {
                text: start[..start.len() - rest.len()].into(),
                section: section.clone(),
                kind,
            });
        }
        Some(Self { pieces })
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (&BStr, &BStr)> {
        self.pieces.iter().filter_map(|piece| match &piece.kind {
            Kind::Entry { key, value } => Some((key.as_bstr(), value.as_bstr())),
            _ => None,
        })
    }

    pub fn get(&self, key: &str) -> Option<&BStr> {
        self.values(key.as_bytes()).pop()
    }

    pub fn values(&self, wanted: &[u8]) -> Vec<&BStr> {
        self.entries().filter(|(key, _)| *key == wanted).map(|(_, value)| value).collect()
    }

    /// The keys whose values differ between the two.
    pub fn differing<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a BStr> {
        let mut keys: BTreeSet<_> = self.entries().chain(other.entries()).map(|(key, _)| key).collect();
        keys.retain(|key| self.values(key) != other.values(key));
        keys
    }

    /// Gives `key` the lines that it has in `source`.
    pub fn copy_key(&mut self, key: &[u8], source: &Self) {
        let lines: Vec<_> = source.pieces.iter().filter(|piece| piece.has_key(key)).cloned().collect();
        let old_place = self.pieces.iter().position(|piece| piece.has_key(key));
        self.pieces.retain(|piece| !piece.has_key(key));
        let section = key.rsplit_once_str(".").map_or(key, |(section, _)| section);
        let in_section = |piece: &Piece| piece.section == section && piece.kind != Kind::Other;
        let is_header = |piece: &Piece| piece.section == section && piece.kind == Kind::Header;
        let header = source.pieces.iter().find(|piece| is_header(piece));
        match old_place.or_else(|| Some(self.pieces.iter().rposition(in_section)? + 1)) {
            Some(at) => drop(self.pieces.splice(at..at, lines)),
            None if lines.is_empty() => {}
            None => self.pieces.extend(header.cloned().into_iter().chain(lines)),
        }
        if header.is_none() && self.pieces.iter().filter(|piece| in_section(piece)).all(is_header) {
            self.pieces.retain(|piece| !is_header(piece));
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for piece in &self.pieces {
            out.extend(piece.text.as_slice());
            if !out.ends_with(b"\n") {
                out.push(b'\n');
            }
        }
        out
    }
}

/// Passes the rest of the line if it says nothing.
fn skip_blank_line(rest: &mut &[u8]) -> bool {
    let line = rest.lines_with_terminator().next().unwrap_or_default();
    let blank = matches!(line.trim_ascii().first(), None | Some(b'#' | b';'));
    if blank {
        *rest = &rest[line.len()..];
    }
    blank
}

fn read_name(rest: &mut &[u8], extra: &[u8]) -> Option<Vec<u8>> {
    let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || extra.contains(byte)).count();
    let name = rest.split_off(..length)?.to_ascii_lowercase();
    *rest = rest.trim_start_with(|c| c == ' ' || c == '\t');
    (length > 0).then_some(name)
}

fn read_header(rest: &mut &[u8]) -> Option<BString> {
    let mut section = read_name(rest, b"-.")?;
    if let Some(quoted) = rest.strip_prefix(b"\"") {
        *rest = quoted;
        section.push(b'.');
        loop {
            match *rest.split_off_first()? {
                b'"' => break,
                b'\n' => return None,
                b'\\' => section.push(*rest.split_off_first()?),
                byte => section.push(byte),
            }
        }
    }
    *rest = rest.strip_prefix(b"]")?;
    Some(section.into())
}

fn read_entry(rest: &mut &[u8], section: &[u8]) -> Option<Kind> {
    let key = [section, b".", &read_name(rest, b"-")?].concat().into();
    if skip_blank_line(rest) {
        return Some(Kind::Entry { key, value: "true".into() });
    }
    *rest = rest.strip_prefix(b"=")?;
    // `kept` is the length without trailing space that is outside quotes.
    let (mut value, mut kept, mut quoted) = (Vec::new(), 0, false);
    while quoted || !(matches!(rest.first(), None | Some(b'\n' | b'#' | b';')) && skip_blank_line(rest)) {
        match *rest.split_off_first()? {
            b'\n' => return None,
            b'"' => quoted = !quoted,
            b'\\' => match *rest.split_off_first()? {
                b'\r' => *rest = rest.strip_prefix(b"\n")?,
                b'\n' => {}
                b'n' => value.push(b'\n'),
                b't' => value.push(b'\t'),
                b'b' => value.push(8),
                byte => value.push(byte),
            },
            byte if byte.is_ascii_whitespace() && !quoted => {
                value.extend((!value.is_empty()).then_some(byte));
                continue;
            }
            byte => value.push(byte),
        }
        kept = value.len();
    }
    value.truncate(kept);
    Some(Kind::Entry { key, value: value.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Config {
        Config::parse(text.as_bytes()).unwrap()
    }

    #[test]
    fn values_read_as_git_reads_them() {
        for (text, key, value) in [
            ("[Core]\n\tBare = false # no\n", "core.bare", "false"),
            ("[a \"B \\\"c\"] flag\r\n", "a.B \"c.flag", "true"),
            ("[a]\nb = \" x ; \"y \\\n z  \n", "a.b", " x ; y  z"),
            ("[a]\nb = 1\nb =", "a.b", ""),
        ] {
            assert_eq!(parse(text).get(key), Some(value.into()), "{text}");
        }
        for text in ["[a", "[a]\nb = \"open\n", "[a]\n= 1", "[a]\nb c"] {
            assert!(Config::parse(text.as_bytes()).is_none(), "{text}");
        }
    }

    #[test]
    fn copying_a_key_leaves_the_rest_alone() {
        for (present, source, expected) in [
            ("# hi\n[a]\nk=2\nx=1\n", "[a]\n\tk = 0\n\tk = 1\n", "# hi\n[a]\n\tk = 0\n\tk = 1\nx=1\n"),
            ("[a]\nx=1\n\n[b]\ny=1", "[a]\nk=1", "[a]\nx=1\nk=1\n\n[b]\ny=1\n"),
            ("[b]\ny=1", "[a]\nk=1\n", "[b]\ny=1\n[a]\nk=1\n"),
            ("[a]\nk=1\n[b]\ny=1\n", "", "[b]\ny=1\n"),
            ("[a] k=1\nx=1\n", "", "[a]\nx=1\n"),
        ] {
            let mut config = parse(present);
            config.copy_key(b"a.k", &parse(source));
            assert_eq!(config.to_bytes().as_bstr(), expected);
        }
    }
}
