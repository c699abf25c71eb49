//! Whether the programs that hold a database open can have written it. A commit writes at least
//! a page, and the kernel counts every byte that a process writes anywhere.

use std::collections::BTreeMap;
use std::path::Path;

use crate::handle::{self, Handle};
use crate::{holders, sidecars};

/// How many bytes each process has written so far.
pub type Written = BTreeMap<u32, u64>;

/// For this user's other processes.
pub fn written_so_far() -> Written {
    holders::processes().into_iter().flatten().filter_map(|id| Some((id, written_by(id)?))).collect()
}

/// Whether any holder may have written it. `None` if one cannot be seen, or has started since.
pub fn has_holder_written(path: &Path, since: &Written) -> Option<bool> {
    let main = Handle::open(path, false).ok()?;
    let page = sidecars::page_size(main.file())?;
    let is_held_here = handle::is_open_here(handle::inode(&backstep_os::fs::fstat(main.file()).ok()?));
    let holders = holders::of(path).filter(|holders| !holders.is_empty() && !is_held_here)?;
    holders
        .iter()
        .try_fold(false, |found, id| Some(found || written_by(*id)?.checked_sub(*since.get(id)?)? >= page))
}

fn written_by(process: u32) -> Option<u64> {
    let counters = std::fs::read_to_string(format!("/proc/{process}/io")).ok()?;
    counters.lines().find_map(|line| line.strip_prefix("wchar: "))?.parse().ok()
}
