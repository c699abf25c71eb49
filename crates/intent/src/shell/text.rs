//! Byte strings with holes: control bytes that stand for what cannot be known before the command runs.
//!
//! A real name that holds one of these bytes is taken for a hole, which only widens the capture.

use std::ffi::OsStr;
use std::path::PathBuf;

use backstep_os::windows_path;
use bstr::{ByteSlice, ByteVec};

pub type Text = Vec<u8>;

pub const MAX_PATH: usize = 4096;

/// Could be anything, an absolute path included.
pub const ANY: u8 = 1;
/// A name or relative path that stays beneath what comes before it.
pub const NAME: u8 = 2;
/// More paths beneath what comes before it than are worth listing.
pub const MANY: u8 = 3;

/// Stands for what `mktemp` creates. Nothing was there to lose, and nothing under `/dev` is a target.
pub const SCRATCH: &[u8] = b"/dev/null/scratch";

pub fn first_hole(text: &[u8]) -> Option<usize> {
    text.iter().position(|byte| (ANY..=MANY).contains(byte))
}

pub fn is_known(text: &[u8]) -> bool {
    first_hole(text).is_none()
}

pub fn from_os(text: impl AsRef<OsStr>) -> Text {
    let text = Vec::from_os_str_lossy(text.as_ref());
    on_windows(&text, windows_path::posix).map_or_else(|| text.into_owned(), Text::from)
}

/// The analysis writes Windows's paths as Git Bash does, so that an absolute one always begins with a slash.
fn on_windows(text: &[u8], convert: fn(&str) -> Option<String>) -> Option<String> {
    if cfg!(windows) { convert(text.to_str().ok()?) } else { None }
}

pub fn to_path(text: &[u8]) -> PathBuf {
    on_windows(text, windows_path::native).map_or_else(|| text.to_path_lossy().into_owned(), PathBuf::from)
}

pub fn show(text: &[u8]) -> String {
    text.to_str_lossy().replace([ANY as char, NAME as char, MANY as char], &super::UNKNOWN.to_string())
}

pub fn number(text: &[u8]) -> Option<i64> {
    text.to_str().ok()?.trim().parse().ok()
}

pub fn is_identifier(text: &[u8]) -> bool {
    text.first().is_some_and(|first| !first.is_ascii_digit())
        && text.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
}

/// Splits `NAME=value`.
pub fn assignment(word: &[u8]) -> Option<(&str, &[u8])> {
    let (name, value) = word.split_once_str("=").filter(|(name, _)| is_identifier(name))?;
    Some((name.to_str().ok()?, value))
}

/// `path` as seen from `folder`.
pub fn join(folder: &[u8], path: &[u8]) -> Text {
    if let Some(absolute) = on_windows(path, windows_path::posix) {
        absolute.into()
    } else if folder.is_empty() || matches!(path.first(), Some(&(b'/' | ANY))) {
        path.to_vec()
    } else if folder.ends_with(b"/") {
        [folder, path].concat()
    } else {
        [folder, b"/", path].concat()
    }
}

/// Stands for paths inside `folder`.
pub fn beneath(folder: &[u8], hole: u8) -> Text {
    [join(folder, b""), vec![hole]].concat()
}

pub fn basename(path: &[u8]) -> Text {
    let name = path.rsplit_str("/").find(|part| !part.is_empty()).unwrap_or(path);
    if is_known(name) { name.to_vec() } else { vec![NAME] }
}

pub fn dirname(path: &[u8]) -> Text {
    let trimmed = path.trim_end_with(|c| c == '/');
    match trimmed.rsplit_once_str("/") {
        Some((_, name)) if !is_known(name) => trimmed.to_vec(),
        Some((b"", _)) => b"/".to_vec(),
        Some((folder, _)) => folder.to_vec(),
        None if !is_known(path) => path.to_vec(),
        None if path.starts_with(b"/") => b"/".to_vec(),
        None => b".".to_vec(),
    }
}

/// One text that covers all the alternatives: their common folder, then a hole.
pub fn cover(alternatives: &[&[u8]]) -> Text {
    let Some((first, rest)) = alternatives.split_first() else { return Text::new() };
    if rest.iter().all(|other| other == first) {
        return first.to_vec();
    }
    let shared = |other: &&[u8]| first.iter().zip(*other).take_while(|(a, b)| a == b).count();
    let common = rest.iter().map(shared).min().unwrap_or(0);
    let folder = &first[..first[..common].rfind_byte(b'/').map_or(0, |slash| slash + 1)];
    let mut tails = alternatives.iter().map(|text| &text[folder.len()..]);
    if tails.any(|tail| matches!(tail.first(), Some(&(b'/' | ANY))) || tail.contains_str("..")) {
        return vec![ANY];
    }
    [folder, &[NAME]].concat()
}

/// Resolves the backslash escapes of `$'…'`, `printf` and `echo -e`.
pub fn unescape(mut rest: &[u8]) -> Text {
    let mut out = Text::new();
    while let Some((before, after)) = rest.split_once_str("\\").filter(|(_, after)| !after.is_empty()) {
        out.extend(before);
        let (skip, radix, most) = match after[0] {
            b'x' => (1, 16, 2),
            b'u' => (1, 16, 4),
            b'U' => (1, 16, 8),
            _ => (0, 8, 3),
        };
        let digits = after[skip..].iter().take(most).map_while(|byte| (*byte as char).to_digit(radix));
        let (count, code) = digits.fold((0, 0), |(count, code), digit| (count + 1, code * radix + digit));
        rest = &after[(skip + count).max(1)..];
        match after[0] {
            b'u' | b'U' if count > 0 => out.push_char(char::from_u32(code).unwrap_or(NAME as char)),
            _ if count > 0 => out.push(code as u8),
            b'n' => out.push(b'\n'),
            b't' => out.push(b'\t'),
            b'r' => out.push(b'\r'),
            byte @ (b'\\' | b'\'' | b'"') => out.push(byte),
            b'a' | b'b' | b'c' | b'e' | b'E' | b'f' | b'v' => out.push(NAME),
            byte => out.extend([b'\\', byte]),
        }
    }
    out.extend(rest);
    out
}
