//! Git's way to replace a file: write `<name>.lock`, then rename it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::{Error, Result};

pub const WAIT: Duration = Duration::from_secs(2);

/// Dropping it releases the lock and leaves the file as it was.
pub struct Lock {
    target: PathBuf,
    path: PathBuf,
    file: File,
    held: bool,
}

impl Lock {
    pub fn take(target: &Path) -> Result<Self> {
        let mut path = target.as_os_str().to_owned();
        path.push(".lock");
        let path = PathBuf::from(path);
        if let Some(parent) = target.parent() {
            fs::create_dir_all(parent).map_err(Error::io(parent))?;
        }
        let start = Instant::now();
        loop {
            match File::create_new(&path) {
                Ok(file) => {
                    return Ok(Self { target: target.to_owned(), path, file, held: true });
                }
                Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(Error::io(&path)(cause));
                }
                Err(_) if start.elapsed() > WAIT => return Err(Error::Locked(path)),
                Err(_) => std::thread::sleep(Duration::from_millis(20)),
            }
        }
    }

    /// Gives the file these bytes, and the permissions of `like` if that exists: a repository may be shared.
    pub fn commit(mut self, bytes: &[u8], like: &Path) -> Result<()> {
        let mut write = || {
            if let Ok(model) = like.metadata() {
                self.file.set_permissions(model.permissions())?;
            }
            self.file.write_all(bytes)?;
            self.file.sync_all()?;
            backstep_store::crash_point("git: a log is locked");
            fs::rename(&self.path, &self.target)
        };
        write().map_err(Error::io(&self.target))?;
        self.held = false;
        Ok(())
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if self.held {
            let _ = fs::remove_file(&self.path);
        }
    }
}
