//! Sockets in the store, through which Backstep's processes talk. A connection carries one request and its
//! answer, as a line of JSON each.

use std::fs::{File, Permissions};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

/// Takes the place of any socket of that name.
pub fn listen(dir: &Path, name: &str) -> io::Result<UnixListener> {
    let _ = std::fs::remove_file(dir.join(name));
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

pub fn send(mut stream: &UnixStream, message: &impl serde::Serialize) -> io::Result<()> {
    stream.write_all(&[serde_json::to_vec(message)?, b"\n".to_vec()].concat())
}

pub fn receive<T: serde::de::DeserializeOwned>(stream: &UnixStream) -> io::Result<T> {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}
