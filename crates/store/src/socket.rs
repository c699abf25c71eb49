//! Sockets in the store, through which Backstep's processes talk. A connection carries one request and its
//! answer, as a line of JSON each.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

pub use backstep_os::socket::{UnixListener, UnixStream, connect};

/// Takes the place of any socket of that name.
pub fn listen(dir: &Path, name: &str) -> io::Result<UnixListener> {
    let _ = std::fs::remove_file(dir.join(name));
    backstep_os::socket::bind(dir, name)
}

pub fn send(mut stream: &UnixStream, message: &impl serde::Serialize) -> io::Result<()> {
    stream.write_all(&[serde_json::to_vec(message)?, b"\n".to_vec()].concat())
}

pub fn receive<T: serde::de::DeserializeOwned>(stream: &UnixStream) -> io::Result<T> {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}
