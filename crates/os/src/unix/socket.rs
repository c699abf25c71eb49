//! Sockets that have a name in a folder.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
pub use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

/// Only this user may connect.
pub fn bind(dir: &Path, name: &str) -> io::Result<UnixListener> {
    let listener = at(dir, name, UnixListener::bind)?;
    std::fs::set_permissions(dir.join(name), Permissions::from_mode(0o600))?;
    Ok(listener)
}

pub fn connect(dir: &Path, name: &str) -> io::Result<UnixStream> {
    at(dir, name, UnixStream::connect)
}

/// A socket's path may have about 100 bytes, so on Linux it goes through the folder's descriptor.
fn at<T>(dir: &Path, name: &str, open: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    if cfg!(target_os = "linux") {
        let folder = File::open(dir)?;
        open(format!("/proc/self/fd/{}/{name}", folder.as_raw_fd()).into())
    } else {
        open(dir.join(name))
    }
}
