//! Who has a database open. A connection in WAL mode always holds a lock. An idle one in another mode
//! holds none, and shows only among its process's descriptors.

use std::path::{Path, PathBuf};

use crate::handle::{self, Handle, WHOLE};
use crate::sidecars::beside;

/// Where processes cannot be listed, the answer is yes: treating a closed database as open is safe.
pub fn is_open(path: &Path) -> bool {
    Handle::open(path, false).is_ok_and(|main| main.is_locked(WHOLE)) || has_descriptor(path)
}

pub fn has_descriptor(path: &Path) -> bool {
    let Ok(info) = path.symlink_metadata() else { return false };
    handle::is_open_here(handle::inode(&info)) || of(path).is_none_or(|holders| !holders.is_empty())
}

/// The other processes that have it open, if they can be listed.
pub fn of(path: &Path) -> Option<Vec<u32>> {
    let file = handle::inode(&path.symlink_metadata().ok()?);
    // The name is compared first, since `stat` on another program's file can hang on a dead mount.
    let is_it = |link: &Path| {
        link.read_link().is_ok_and(|target| target.file_name() == path.file_name())
            && link.metadata().is_ok_and(|other| handle::inode(&other) == file)
    };
    Some(descriptors()?.filter(|(_, link)| is_it(link)).map(|(process, _)| process).collect())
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
    use std::os::unix::fs::PermissionsExt;
    let others = processes()?.filter_map(|process| {
        let links = std::fs::read_dir(format!("/proc/{process}/fd")).ok()?.flatten();
        // A link's own mode tells how the file was opened.
        let writable =
            links.filter(|link| link.metadata().is_ok_and(|it| it.permissions().mode() & 0o200 != 0));
        Some(writable.map(move |link| (process, link.path())))
    });
    Some(others.flatten())
}
