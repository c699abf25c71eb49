//! A ref's log as a text file, oldest entry first.

use backstep_model::git::LogEntry;
use bstr::ByteSlice;

/// Passes over damaged lines, as git does.
pub fn parse(bytes: &[u8]) -> Vec<LogEntry> {
    bytes.split_str("\n").filter_map(parse_line).collect()
}

fn parse_line(line: &[u8]) -> Option<LogEntry> {
    let (head, message) = line.split_once_str("\t").unwrap_or((line, b""));
    let mut words = head.splitn_str(3, " ");
    let mut object =
        || words.next().filter(|word| hex::decode(word).is_ok())?.to_str().ok().map(str::to_owned);
    let (old, new) = (object()?, object()?);
    let mut words = words.next()?.rsplitn_str(3, " ");
    let zone = words.next()?.to_str().ok()?.parse().ok()?;
    let time = words.next()?.to_str().ok()?.parse().ok()?;
    let (name, email) = words.next()?.strip_suffix(b">")?.rsplit_once_str("<")?;
    let name = name.trim_ascii_end().into();
    Some(LogEntry { old, new, name, email: email.into(), time, zone, message: message.into() })
}

pub fn write(entries: &[LogEntry]) -> Vec<u8> {
    let mut out = Vec::new();
    for LogEntry { old, new, name, email, time, zone, message } in entries {
        out.extend(format!("{old} {new} ").as_bytes());
        out.extend([name.as_slice(), b" <", email, format!("> {time} {zone:+05}").as_bytes()].concat());
        if !message.is_empty() {
            out.push(b'\t');
            out.extend(message.as_slice());
        }
        out.push(b'\n');
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_survive_byte_for_byte() {
        let text = b"00 ab A B <a@b> 17 -0830\tcommit: caf\xe9\ttab\nab cd  <> 18 +0000\n";
        assert_eq!(write(&parse(&[text, &b"torn li"[..]].concat())).as_bstr(), text.as_bstr());
    }
}
