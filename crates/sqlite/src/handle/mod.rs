//! Descriptors on live databases, and SQLite's file locks taken through them.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use backstep_os::fs::{Metadata, MetadataExt};

pub use self::system::{Handle, is_open_here};

/// A first byte and a length. See <https://sqlite.org/walformat.html>.
pub type Range = (i64, i64);

/// Every byte of the main file that SQLite locks.
pub const WHOLE: Range = (0x4000_0000, 512);
/// Held by a writer that waits for readers to leave.
pub const PENDING: Range = (0x4000_0000, 1);
pub const SHARED: Range = (0x4000_0002, 510);
/// Two readers' slots in the `-shm`. The first holds off checkpoints, the second a restart of the log.
pub const READERS: Range = (123, 2);

pub type Inode = (u64, u64);

pub fn inode(info: &Metadata) -> Inode {
    (info.dev(), info.ino())
}
