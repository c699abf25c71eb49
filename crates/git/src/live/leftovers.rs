//! Lock files that an undo left behind when it was killed. Git never removes one, and refuses to work while it is there.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use backstep_model::git::GitStep;
use backstep_model::name_of;

use super::lock::WAIT;
use crate::format::reftable::LIST;
use crate::layout::STASH;
use crate::locate::common_dir;

/// Removes the locks that these steps take, if they were made after `began` and nobody lets go of them. A running git
/// holds a ref's lock for a moment only.
pub fn remove_leftover_locks(steps: &[GitStep], began: SystemTime) {
    let made = |lock: &PathBuf| lock.metadata().and_then(|file| file.modified()).ok();
    // File times come from a coarser clock.
    let is_since = |time: &SystemTime| *time + WAIT >= began;
    let found: Vec<_> = steps
        .iter()
        .flat_map(locks_of)
        .filter_map(|lock| Some((made(&lock).filter(is_since)?, lock)))
        .collect();
    let Some(newest) = found.iter().map(|(time, _)| *time).max() else { return };
    std::thread::sleep(WAIT.saturating_sub(newest.elapsed().unwrap_or_default()));
    for (_, lock) in found.iter().filter(|(time, lock)| made(lock) == Some(*time)) {
        // If it stays, its step fails and names it.
        let _ = fs::remove_file(lock);
    }
}

fn locks_of(step: &GitStep) -> Vec<PathBuf> {
    let name = match step {
        GitStep::Ref { name, .. } | GitStep::Log { name, .. } => name.as_slice(),
        GitStep::Stash { .. } => STASH.as_bytes(),
    };
    let in_folder = |dir: PathBuf| {
        let shared = [dir.join("packed-refs"), dir.join("reftable").join(LIST)];
        [dir.join(name_of(name)), dir.join("logs").join(name_of(name))].into_iter().chain(shared)
    };
    let folders = [step.dir().to_path_buf(), common_dir(step.dir())];
    folders.into_iter().flat_map(in_folder).map(|file| file.with_added_extension("lock")).collect()
}
