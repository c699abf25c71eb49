//! Windows 10 has Unix sockets too. Unlike named pipes, they are guarded by their folder and vanish with the store.

use std::io;
use std::path::Path;

pub use uds_windows::{UnixListener, UnixStream};

pub fn bind(dir: &Path, name: &str) -> io::Result<UnixListener> {
    UnixListener::bind(dir.join(name))
}

pub fn connect(dir: &Path, name: &str) -> io::Result<UnixStream> {
    // Windows takes its time to refuse a connection.
    dir.join(name).symlink_metadata()?;
    UnixStream::connect(dir.join(name))
}
