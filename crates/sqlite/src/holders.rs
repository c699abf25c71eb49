//! Who has a database open. A connection in WAL mode always holds a lock. An idle one in another mode
//! holds none, and shows only among its process's descriptors.

use std::path::{Path, PathBuf};

use backstep_os::fs::{MetadataExt, lstat, stat};

use crate::handle::{self, Handle, WHOLE};
use crate::sidecars::beside;

/// Where processes cannot be listed, the answer is yes: treating a closed database as open is safe.
pub fn is_open(path: &Path) -> bool {
    Handle::open(path, false).is_ok_and(|main| main.is_locked(WHOLE)) || has_descriptor(path)
}

pub fn has_descriptor(path: &Path) -> bool {
    // There, the system itself refuses to replace or delete a file that SQLite has open.
    if cfg!(windows) {
        return false;
    }
    let Ok(info) = lstat(path) else { return false };
    handle::is_open_here(handle::inode(&info)) || of(path).is_none_or(|holders| !holders.is_empty())
}

/// The other processes that have it open, if they can be listed.
pub fn of(path: &Path) -> Option<Vec<u32>> {
    if cfg!(target_os = "macos") {
        let listing =
            std::process::Command::new("/usr/sbin/lsof").args(["-wFpa", "--"]).arg(path).output().ok()?;
        // It fails without a word when it finds none.
        return listing.stderr.is_empty().then(|| writers_in(&String::from_utf8_lossy(&listing.stdout)));
    }
    let file = handle::inode(&lstat(path).ok()?);
    // The name is compared first, since `stat` on another program's file can hang on a dead mount.
    let is_it = |link: &Path| {
        link.read_link().is_ok_and(|target| target.file_name() == path.file_name())
            && stat(link).is_ok_and(|other| handle::inode(&other) == file)
    };
    Some(descriptors()?.filter(|(_, link)| is_it(link)).map(|(process, _)| process).collect())
}

/// `lsof` gives a line for each process, and then one with the access of each of its descriptors.
fn writers_in(listing: &str) -> Vec<u32> {
    let writer = |part: &str| {
        let process = part.lines().next()?.trim_start_matches('p').parse().ok()?;
        (process != std::process::id() && part.lines().any(|line| ["au", "aw"].contains(&line)))
            .then_some(process)
    };
    listing.split("\np").filter_map(writer).collect()
}

/// A process that has open a deleted file that was at `path`.
pub fn of_deleted(path: &Path) -> Option<u32> {
    let deleted = beside(path, " (deleted)");
    let is_it = |(_, link): &(u32, PathBuf)| link.read_link().is_ok_and(|target| target == deleted);
    descriptors()?.find(is_it).map(|(process, _)| process)
}

/// All but this one.
pub fn processes() -> Option<impl Iterator<Item = u32>> {
    let entries = Path::new("/proc").read_dir().ok()?.flatten();
    Some(
        entries
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .filter(|id| *id != std::process::id()),
    )
}

/// Those of other processes, Backstep's parked ones aside: SQLite opens its files for writing.
fn descriptors() -> Option<impl Iterator<Item = (u32, PathBuf)>> {
    let others = processes()?.filter_map(|process| {
        let links = std::fs::read_dir(format!("/proc/{process}/fd")).ok()?.flatten();
        // A link's own mode tells how the file was opened.
        let writable = links.filter(|link| lstat(&link.path()).is_ok_and(|it| it.mode() & 0o200 != 0));
        Some(writable.map(move |link| (process, link.path())))
    });
    Some(others.flatten())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_other_processes_that_can_write_are_taken_from_lsof() {
        let listing = format!(
            "p9000001\nf3\nau\np9000002\nf4\nar\np{}\nf5\nau\np9000003\nf6\nar\nf7\naw\n",
            std::process::id()
        );
        assert_eq!(super::writers_in(&listing), [9_000_001, 9_000_003]);
        assert!(super::writers_in("").is_empty());
    }
}
