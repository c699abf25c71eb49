//! Reftables: a stack of binary tables, in which a later one overrides the earlier.
//! The format is git's `Documentation/technical/reftable.txt`.

mod read;
mod write;

use std::collections::BTreeMap;

use backstep_model::git::LogEntry;
use bstr::{BString, ByteSlice};

pub use self::write::log_table;
use super::HashKind;
use super::refs::RefMap;

pub const LIST: &str = "tables.list";

#[derive(Default)]
pub struct Stack {
    pub hash: HashKind,
    pub refs: RefMap,
    /// Each ref's entries by update index. One whose object names are both null only says that the log exists.
    logs: BTreeMap<BString, BTreeMap<u64, LogEntry>>,
    pub last_update: u64,
}

/// Logs are most of a table, and are compressed.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Refs,
    Logs,
}

impl Stack {
    /// `file` reads a file of the `reftable` folder.
    pub fn read(part: Part, file: &dyn Fn(&[u8]) -> Option<Vec<u8>>) -> Option<Self> {
        let mut stack = Self::default();
        for name in file(LIST.as_bytes())?.lines().filter(|name| !name.is_empty()) {
            read::table(&file(name)?, part, &mut stack)?;
        }
        Some(stack)
    }

    pub fn logged_refs(&self) -> impl Iterator<Item = &BString> {
        self.logs.keys()
    }

    /// Oldest first.
    pub fn log(&self, name: &[u8]) -> Vec<LogEntry> {
        let entries = self.logs.get(name).into_iter().flat_map(BTreeMap::values);
        entries.filter(|entry| !(super::is_null(&entry.old) && super::is_null(&entry.new))).cloned().collect()
    }
}
