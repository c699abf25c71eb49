//! Watching a tree, so that a scan can leave out the folders in which nothing happened.
//!
//! A watch only ever vouches for folders. Whatever it is unsure of, it reports as changed; and once it has lost
//! track, it reports nothing more.

#[cfg(target_os = "linux")]
mod inotify;
#[cfg(target_os = "linux")]
mod thread;

use std::path::{Path, PathBuf};

use backstep_os::fs::MetadataExt;
use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
pub use self::thread::Watch;
use crate::Changed;

/// A moment in the life of one watch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    watch: u64,
    tick: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// All that happened before the report was asked for lies before this.
    pub cursor: Cursor,
    /// Since the cursor that was given. `None` if that cannot be told.
    pub changed: Option<Changed>,
}

pub struct Limits {
    /// Never entered.
    pub barred: Vec<PathBuf>,
    pub folders: usize,
}

/// Tells a folder from another that has taken its place, or that has its path in a container.
pub fn identity(folder: &Path) -> Option<(u64, u64)> {
    backstep_os::fs::lstat(folder).ok().filter(|info| info.is_dir()).map(|info| (info.dev(), info.ino()))
}

/// Other systems have no watcher, so every scan there is a full one.
#[cfg(not(target_os = "linux"))]
pub enum Watch {}

#[cfg(not(target_os = "linux"))]
impl Watch {
    pub fn start(_: &Path, _: Limits) -> std::io::Result<Self> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    pub fn system_limit() -> usize {
        0
    }

    pub fn folders(&self) -> usize {
        match *self {}
    }

    pub fn report(&self, _: Option<Cursor>) -> std::io::Result<Report> {
        match *self {}
    }
}
