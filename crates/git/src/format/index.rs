//! The index: versions 2 to 4, split and sparse.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};

use super::cursor::Cursor;
use super::{HashKind, ewah};

pub const TREE_MODE: u32 = 0o040000;
pub const SUBMODULE_MODE: u32 = 0o160000;

const ASSUME_UNCHANGED: u16 = 0x8000;
const EXTENDED: u16 = 0x4000;
const STAGE: u16 = 0x3000;
const NAME_LENGTH: u16 = 0x0fff;
const SKIP_WORKTREE: u16 = 0x4000;
const INTENT_TO_ADD: u16 = 0x2000;

/// Equal entries may differ in `stat`, which any `git status` may rewrite.
#[derive(Clone, Debug, Eq)]
pub struct Entry {
    pub path: BString,
    pub mode: u32,
    pub object: Vec<u8>,
    flags: u16,
    extended: u16,
    stat: [u8; 36],
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        (&self.path, self.mode, &self.object, self.flags, self.extended)
            == (&other.path, other.mode, &other.object, other.flags, other.extended)
    }
}

impl Entry {
    pub fn new(path: BString, mode: u32, object: Vec<u8>, skip_worktree: bool) -> Self {
        let extended = if skip_worktree { SKIP_WORKTREE } else { 0 };
        Self { path, mode, object, flags: 0, extended, stat: [0; 36] }
    }

    /// 0 unless the path is in conflict: then 1 is the base, 2 ours and 3 theirs.
    pub fn stage(&self) -> u16 {
        (self.flags & STAGE) >> 12
    }

    pub fn skips_worktree(&self) -> bool {
        self.extended & SKIP_WORKTREE != 0
    }

    pub fn is_intent_to_add(&self) -> bool {
        self.extended & INTENT_TO_ADD != 0
    }

    /// Whether its object belongs in this repository.
    pub fn has_object(&self) -> bool {
        self.mode != SUBMODULE_MODE && !self.is_intent_to_add()
    }

    /// Makes git read the file again instead of trusting its times.
    pub fn forget_stat(&mut self) {
        self.stat = [0; 36];
    }
}

#[derive(Clone, Debug, Default)]
pub struct Index {
    /// Sorted by path and stage. In a sparse index, an entry of [`TREE_MODE`] stands for a folder.
    pub entries: Vec<Entry>,
    /// Objects that only its caches name. `git fsck` wants those too.
    pub cached_objects: Vec<Vec<u8>>,
    /// The file that holds most of a split index.
    pub shared_file: Option<String>,
}

impl Index {
    /// `sibling` reads another file of the same folder.
    pub fn parse(bytes: &[u8], hash: HashKind, sibling: &dyn Fn(&str) -> Option<Vec<u8>>) -> Option<Self> {
        let mut input = Cursor(bytes.strip_prefix(b"DIRC")?);
        input.0 = input.0.get(..input.0.len().checked_sub(hash.width())?)?;
        let version = input.number(4).filter(|version| (2..=4).contains(version))?;
        let mut index = Self::default();
        for _ in 0..input.number(4)? {
            let previous = index.entries.last().map_or(&[][..], |entry| &entry.path);
            index.entries.push(read_entry(&mut input, version, hash, previous)?);
        }
        while !input.0.is_empty() {
            let (signature, length) = (input.take(4)?, input.size(4)?);
            let body = Cursor(input.take(length)?);
            match signature {
                b"link" => index.join_shared(body, hash, sibling)?,
                b"TREE" => index.read_cached_trees(body, hash)?,
                b"REUC" => index.read_resolved(body, hash)?,
                b"sdir" | [b'A'..=b'Z', ..] => {}
                _ => return None,
            }
        }
        Some(index)
    }

    fn join_shared(
        &mut self,
        mut link: Cursor,
        hash: HashKind,
        sibling: &dyn Fn(&str) -> Option<Vec<u8>>,
    ) -> Option<()> {
        let name = hex::encode(link.take(hash.width())?);
        if super::is_null(&name) {
            return Some(());
        }
        let file = format!("sharedindex.{name}");
        let mut shared = Self::parse(&sibling(&file)?, hash, &|_| None)?.entries;
        let mut own = std::mem::take(&mut self.entries).into_iter();
        let mut deleted = BTreeSet::new();
        if !link.0.is_empty() {
            deleted.extend(ewah::read(&mut link, shared.len())?);
            for at in ewah::read(&mut link, shared.len())? {
                let entry = shared.get_mut(at)?;
                *entry = Entry { path: std::mem::take(&mut entry.path), ..own.next()? };
            }
        }
        let kept = shared.into_iter().enumerate().filter(|(at, _)| !deleted.contains(at));
        // The sort is stable, so an added entry comes before the shared one that it overrides.
        self.entries = own.chain(kept.map(|(_, entry)| entry)).collect();
        self.entries.sort_by(|a, b| (&a.path, a.stage()).cmp(&(&b.path, b.stage())));
        self.entries.dedup_by(|a, b| a.path == b.path && a.stage() == b.stage());
        self.shared_file = Some(file);
        Some(())
    }

    fn read_cached_trees(&mut self, mut body: Cursor, hash: HashKind) -> Option<()> {
        while body.until(0).is_some() {
            if !body.until(b'\n')?.starts_with(b"-") {
                self.cached_objects.push(body.take(hash.width())?.to_vec());
            }
        }
        Some(())
    }

    fn read_resolved(&mut self, mut body: Cursor, hash: HashKind) -> Option<()> {
        while body.until(0).is_some() {
            for mode in [body.until(0)?, body.until(0)?, body.until(0)?] {
                if mode != b"0" {
                    let object = body.take(hash.width())?;
                    self.cached_objects.extend((mode != b"160000").then(|| object.to_vec()));
                }
            }
        }
        Some(())
    }

    pub fn is_sparse(&self) -> bool {
        self.entries.iter().any(|entry| entry.mode == TREE_MODE)
    }

    /// A path's entries: one, several if it is in conflict, or none.
    pub fn at(&self, path: &[u8]) -> &[Entry] {
        let rest = &self.entries[self.entries.partition_point(|entry| entry.path.as_slice() < path)..];
        &rest[..rest.iter().take_while(|entry| entry.path == path).count()]
    }

    /// The paths whose entries differ between the two.
    pub fn differing<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a BString> {
        let (mut ours, mut theirs) = (self.entries.iter().peekable(), other.entries.iter().peekable());
        let mut paths = BTreeSet::new();
        while let (Some(&a), Some(&b)) = (ours.peek(), theirs.peek()) {
            let order = (&a.path, a.stage()).cmp(&(&b.path, b.stage()));
            if a != b {
                paths.insert(if order.is_lt() { &a.path } else { &b.path });
            }
            ours.next_if(|_| order.is_le());
            theirs.next_if(|_| order.is_ge());
        }
        paths.extend(ours.chain(theirs).map(|entry| &entry.path));
        paths
    }
}

fn read_entry(input: &mut Cursor, version: u64, hash: HashKind, previous: &[u8]) -> Option<Entry> {
    let start = input.0.len();
    let mut stat = [0; 36];
    stat[..24].copy_from_slice(input.take(24)?);
    let mode = input.number(4)? as u32;
    stat[24..].copy_from_slice(input.take(12)?);
    let object = input.take(hash.width())?.to_vec();
    let flags = input.number(2)? as u16;
    let extended = if flags & EXTENDED == 0 { 0 } else { input.number(2)? as u16 };
    let path = if version == 4 {
        let kept = previous.len().checked_sub(input.varint()?.try_into().ok()?)?;
        [&previous[..kept], input.until(0)?].concat()
    } else {
        let path = input.until(0)?.to_vec();
        let length = start - input.0.len();
        input.take(length.next_multiple_of(8) - length)?;
        path
    };
    Some(Entry { path: path.into(), mode, object, flags: flags & (ASSUME_UNCHANGED | STAGE), extended, stat })
}

/// A plain index of sorted entries. Git splits it or makes it sparse again when it next writes it.
pub fn write(entries: &[Entry], hash: HashKind) -> Vec<u8> {
    let version: u32 = if entries.iter().any(|entry| entry.extended != 0) { 3 } else { 2 };
    let mut out = [*b"DIRC", version.to_be_bytes(), (entries.len() as u32).to_be_bytes()].concat();
    for entry in entries {
        let start = out.len();
        out.extend([&entry.stat[..24], &entry.mode.to_be_bytes(), &entry.stat[24..], &entry.object].concat());
        let flags = entry.flags | entry.path.len().min(NAME_LENGTH.into()) as u16;
        match entry.extended {
            0 => out.extend(flags.to_be_bytes()),
            extended => out.extend([(flags | EXTENDED).to_be_bytes(), extended.to_be_bytes()].concat()),
        }
        out.extend(entry.path.as_bytes());
        out.resize(start + (out.len() - start + 1).next_multiple_of(8), 0);
    }
    out.extend(hash.digest(&out));
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(entries: &[(&str, u8)]) -> Index {
        let entry = |&(path, byte): &(&str, u8)| Entry::new(path.into(), 0o100644, vec![byte; 20], byte == 9);
        Index { entries: entries.iter().map(entry).collect(), ..Index::default() }
    }

    #[test]
    fn what_is_written_reads_back_and_no_part_of_it_does() {
        let entries = index(&[("a", 1), ("ab/12345678", 9), (&"x".repeat(5000), 2)]).entries;
        let bytes = write(&entries, HashKind::Sha1);
        let parse = |bytes| Index::parse(bytes, HashKind::Sha1, &|_| None).map(|index| index.entries);
        assert_eq!(parse(&bytes), Some(entries));
        assert!((0..bytes.len()).all(|end| parse(&bytes[..end]).is_none()));
    }

    #[test]
    fn differing_names_added_changed_and_removed_paths() {
        let (old, new) =
            (index(&[("a", 1), ("b", 1), ("d", 1)]), index(&[("b", 2), ("c", 1), ("d", 1), ("e", 1)]));
        assert_eq!(Vec::from_iter(old.differing(&new)), ["a", "b", "c", "e"]);
    }
}
