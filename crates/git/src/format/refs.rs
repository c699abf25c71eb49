//! Loose refs and `packed-refs`.

use std::collections::BTreeMap;

use backstep_model::git::RefTarget;
use bstr::{BString, ByteSlice};

use super::HashKind;
use crate::layout::is_ref_name;

pub type RefMap = BTreeMap<BString, RefTarget>;

pub fn parse_loose(bytes: &[u8], hash: HashKind) -> Option<RefTarget> {
    match bytes.strip_prefix(b"ref:").map(<[u8]>::trim_ascii) {
        Some(name) => {
            (name.starts_with(b"refs/") && is_ref_name(name)).then(|| RefTarget::Symbolic(name.into()))
        }
        None => object(bytes.split(u8::is_ascii_whitespace).next()?, hash),
    }
}

pub fn parse_packed(bytes: &[u8], hash: HashKind) -> Option<RefMap> {
    let parse = |line: &[u8]| {
        let (target, name) = line.split_once_str(" ")?;
        Some((name.into(), object(target, hash)?))
    };
    bytes.lines().filter(|line| !matches!(line.first(), Some(b'#' | b'^'))).map(parse).collect()
}

fn object(text: &[u8], hash: HashKind) -> Option<RefTarget> {
    hash.is_hex_name(text).then(|| RefTarget::Object(text.to_str_lossy().to_ascii_lowercase()))
}
