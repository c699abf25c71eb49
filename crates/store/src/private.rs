//! Folders and files that only their owner can read: the store holds secrets.

use std::fs::OpenOptions;
use std::path::Path;

use crate::{Error, Result};

pub fn create_dir(path: &Path) -> Result<()> {
    backstep_os::fs::create_private_dir(path).map_err(Error::io(path))
}

/// Options for writing. A file created through them has mode 0600.
pub fn file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// Replaces a file in one step, so that a hook never reads half of it.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = path.with_extension(format!("{}.tmp", std::process::id()));
    let write = || {
        let mut new = file().create(true).truncate(true).open(&draft)?;
        std::io::Write::write_all(&mut new, bytes)?;
        new.sync_data()?;
        crate::crash_point("store file: before its rename");
        backstep_os::fs::swap_in(&draft, path)
    };
    write().map_err(Error::io(path))
}
