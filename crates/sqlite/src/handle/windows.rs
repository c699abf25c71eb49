//! On Windows every lock belongs to its handle, so a handle is simply closed.

use std::fs::File;
use std::io;
use std::path::Path;

use backstep_os::fs as os;
use parking_lot::Mutex;

use super::{Inode, Range, WHOLE};

const LOCK_VIOLATION: i32 = 33;

pub struct Handle {
    file: File,
    writable: bool,
    held: Mutex<Vec<Range>>,
}

fn bytes((start, length): Range) -> (u32, u32) {
    (start as u32, length as u32)
}

impl Handle {
    pub fn open(path: &Path, writable: bool) -> io::Result<Self> {
        if !path.symlink_metadata()?.is_file() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let file = File::options().read(true).write(writable).open(path)?;
        Ok(Self { file, writable, held: Mutex::default() })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn share(&self, range: Range) -> bool {
        self.take(range, false)
    }

    /// A lock cannot be widened or taken twice, so those that are held go first.
    pub fn seize(&self) -> bool {
        self.release();
        self.take(WHOLE, self.writable) || !self.is_locked(WHOLE)
    }

    pub fn release(&self) {
        self.held.lock().drain(..).for_each(|range| os::unlock(&self.file, bytes(range)));
    }

    /// This handle's own locks count too, which errs on the side of waiting.
    pub fn is_locked(&self, range: Range) -> bool {
        self.would_block(range, true)
    }

    pub fn is_write_locked(&self, range: Range) -> bool {
        self.would_block(range, false)
    }

    fn take(&self, range: Range, is_exclusive: bool) -> bool {
        os::try_lock(&self.file, bytes(range), is_exclusive).map(|()| self.held.lock().push(range)).is_ok()
    }

    fn would_block(&self, range: Range, is_exclusive: bool) -> bool {
        let probe = os::try_lock(&self.file, bytes(range), is_exclusive);
        probe
            .map(|()| os::unlock(&self.file, bytes(range)))
            .is_err_and(|cause| cause.raw_os_error() == Some(LOCK_VIOLATION))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.release();
    }
}

/// It cannot be told, and closing a handle here costs other code no lock.
pub fn is_open_here(_file: Inode) -> bool {
    false
}
