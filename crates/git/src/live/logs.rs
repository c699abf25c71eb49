//! Rewrites a ref's log under the lock that git itself takes for it.

use std::collections::BTreeSet;
use std::{fs, io};

use backstep_model::git::LogEntry;
use backstep_model::name_of;

use super::lock::Lock;
use super::{EMAIL, Live};
use crate::format::reflog;
use crate::format::reftable::{self, LIST, Part, Stack};
use crate::locate::read_file;
use crate::{Error, Result};

type Edit<'a> = &'a dyn Fn(Vec<LogEntry>) -> Result<Vec<LogEntry>>;

impl Live<'_> {
    pub fn read_log(&self, name: &[u8]) -> Result<Vec<LogEntry>> {
        if self.format.reftable {
            return Ok(self.stack()?.log(name));
        }
        let path = self.dir.join("logs").join(name_of(name));
        match fs::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            read => Ok(reflog::parse(&read.map_err(Error::io(&path))?)),
        }
    }

    pub fn edit_log(&self, name: &[u8], edit: Edit) -> Result<()> {
        let list = self.dir.join("reftable").join(LIST);
        let lock =
            Lock::take(&if self.format.reftable { list.clone() } else { self.dir.join(name_of(name)) })?;
        let old = self.read_log(name)?;
        let new = edit(old.clone())?;
        if new == old {
            return Ok(());
        }
        if !self.format.reftable {
            let path = self.dir.join("logs").join(name_of(name));
            return Lock::take(&path)?.commit(&reflog::write(&new), &path);
        }
        let made = reftable::log_table(&self.stack()?, name, &new);
        let (table, updates) = made.ok_or_else(|| Error::Unreadable(list.clone()))?;
        // Git's names end in eight random digits. The lock is enough to make this one unique.
        let file =
            format!("0x{:012x}-0x{:012x}-{:08x}.ref", updates.start(), updates.end(), std::process::id());
        Lock::take(&list.with_file_name(&file))?.commit(&table, &list)?;
        let names = fs::read(&list).map_err(Error::io(&list))?;
        lock.commit(&[&names, file.as_bytes(), b"\n"].concat(), &list)
    }

    fn stack(&self) -> Result<Stack> {
        let folder = self.dir.join("reftable");
        Stack::read(Part::Logs, &|name| read_file(&folder.join(name_of(name))))
            .ok_or(Error::Unreadable(folder))
    }
}

/// `log` without `remove`, and with each of `add` that it lacks in its place by time.
pub fn merge(mut log: Vec<LogEntry>, add: &[LogEntry], remove: &[LogEntry]) -> Vec<LogEntry> {
    let removed: BTreeSet<_> = remove.iter().map(LogEntry::identity).collect();
    log.retain(|entry| !removed.contains(&entry.identity()));
    let there: BTreeSet<_> = log.iter().map(LogEntry::identity).collect();
    let (mut merged, mut rest) = (Vec::new(), log.as_slice());
    for entry in add.iter().filter(|entry| !there.contains(&entry.identity())) {
        let mut earlier = rest.iter().take_while(|other| other.time < entry.time).count();
        // Within one second, an entry follows the one that left the ref where it found it.
        if rest[..earlier].last().or(merged.last()).is_none_or(|last| last.new != entry.old) {
            let mut same_second = rest[earlier..].iter().take_while(|other| other.time == entry.time);
            let leads_to_it = |other: &LogEntry| other.new == entry.old && other.email != EMAIL;
            earlier += same_second.position(leads_to_it).map_or(0, |at| at + 1);
        }
        merged.extend(rest[..earlier].iter().chain([entry]).cloned());
        rest = &rest[earlier..];
    }
    [&merged, rest].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_go_back_in_their_places_once() {
        let steps = [(1, "0", "a"), (2, "a", "b"), (2, "b", "c"), (2, "c", "d"), (3, "d", "e")];
        let log = steps.map(|(time, old, new)| LogEntry {
            time,
            old: old.into(),
            new: new.into(),
            ..LogEntry::default()
        });
        for lost in [0..1, 2..3, 1..4, 0..5, 4..5] {
            let left = merge(log.to_vec(), &[], &log[lost.clone()]);
            assert_eq!(left.len(), log.len() - lost.len());
            let back = merge(left, &log[lost.clone()], &[]);
            assert_eq!(merge(back, &log[lost], &[]), log);
        }
    }
}
