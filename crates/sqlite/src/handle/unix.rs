//! Closing any descriptor of a file drops all of the process's POSIX locks on it, and this process may
//! be a user's, with a SQLite of its own. So descriptors are parked instead of closed, and the locks
//! taken here belong to the descriptor, which makes them count against that other SQLite too.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Inode, Range, WHOLE, inode};

/// Past this many, descriptors of files that the process does not otherwise have open are closed.
const PARKED: usize = 32;

struct Entry {
    inode: Inode,
    writable: bool,
    /// In use while it is shared.
    file: Arc<File>,
}

static OPEN: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

pub struct Handle {
    file: Arc<File>,
    writable: bool,
}

impl Handle {
    pub fn open(path: &Path, writable: bool) -> io::Result<Self> {
        let info = path.symlink_metadata()?;
        if !info.is_file() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let mut open = OPEN.lock();
        let is_idle = |entry: &Entry| Arc::strong_count(&entry.file) == 1;
        let suits = |entry: &&Entry| (entry.inode, entry.writable) == (inode(&info), writable);
        if let Some(entry) = open.iter().filter(suits).find(|entry| is_idle(entry)) {
            return Ok(Self { file: entry.file.clone(), writable });
        }
        let crowded = open.len() >= PARKED;
        let may_go = |entry: &Entry| {
            is_idle(entry) && (crowded || entry.file.metadata().is_ok_and(|info| info.nlink() == 0))
        };
        if open.iter().any(may_go) {
            let in_use = foreign_inodes(&open);
            open.retain(|entry| {
                !may_go(entry) || in_use.as_ref().is_some_and(|all| all.contains(&entry.inode))
            });
        }
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let file = Arc::new(OpenOptions::new().read(true).write(writable).custom_flags(flags).open(path)?);
        open.push(Entry { inode: inode(&file.metadata()?), writable, file: file.clone() });
        Ok(Self { file, writable })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Takes a reader's lock, without waiting.
    pub fn share(&self, range: Range) -> bool {
        self.fcntl(libc::F_OFD_SETLK, libc::F_RDLCK as _, range).is_ok()
    }

    /// Shuts everyone out, or all writers if the file is read-only. Where the file system has no
    /// locks, there is nobody to shut out.
    pub fn seize(&self) -> bool {
        let kind = if self.writable { libc::F_WRLCK } else { libc::F_RDLCK };
        self.fcntl(libc::F_OFD_SETLK, kind as _, WHOLE).is_ok() || !self.is_locked(WHOLE)
    }

    pub fn release(&self) {
        let _ = self.fcntl(libc::F_OFD_SETLK, libc::F_UNLCK as _, (0, 0));
    }

    /// Whether anyone else holds any lock there.
    pub fn is_locked(&self, range: Range) -> bool {
        self.would_block(libc::F_WRLCK as _, range)
    }

    pub fn is_write_locked(&self, range: Range) -> bool {
        self.would_block(libc::F_RDLCK as _, range)
    }

    fn would_block(&self, kind: libc::c_short, range: Range) -> bool {
        self.fcntl(libc::F_OFD_GETLK, kind, range).is_ok_and(|found| found != libc::F_UNLCK as libc::c_short)
    }

    #[allow(unsafe_code, reason = "no safe wrapper offers locks that belong to a descriptor")]
    fn fcntl(&self, command: libc::c_int, kind: libc::c_short, range: Range) -> io::Result<libc::c_short> {
        let (l_start, l_len) = range;
        let mut lock = libc::flock { l_type: kind, l_whence: libc::SEEK_SET as _, l_start, l_len, l_pid: 0 };
        // SAFETY: the descriptor is open, and both commands take a pointer to a `flock`.
        match unsafe { libc::fcntl(self.file.as_raw_fd(), command, &raw mut lock) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(lock.l_type),
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.release();
    }
}

/// Whether other code in this process has the file open.
pub fn is_open_here(file: Inode) -> bool {
    foreign_inodes(&OPEN.lock()).is_some_and(|all| all.contains(&file))
}

fn foreign_inodes(ours: &[Entry]) -> Option<Vec<Inode>> {
    let is_foreign = |entry: &std::fs::DirEntry| {
        let number = entry.file_name().to_str().and_then(|name| name.parse::<RawFd>().ok());
        ours.iter().all(|own| Some(own.file.as_raw_fd()) != number)
    };
    let descriptors = Path::new("/dev/fd").read_dir().ok()?.flatten().filter(is_foreign);
    Some(descriptors.filter_map(|entry| Some(inode(&entry.path().metadata().ok()?))).collect())
}
