//! Reaching a server through whichever process is connected to it: a wrapper, or an agent's client.
//!
//! Each listens on a socket in a private folder, named for what it reaches.

use std::io;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::time::Duration;

use backstep_model::{Hash, name_bytes};
use backstep_store::socket::{self, receive, send};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::rules::server_key;
use crate::{Call, Failure, Server};

/// Stands in a socket's name for every server that a client has.
const ANY: &str = "client";

pub struct Switchboard {
    dir: PathBuf,
}

pub struct Line {
    dir: PathBuf,
    socket: String,
    server: String,
    timeout: Duration,
    /// Its process works in the project that was asked about.
    pub is_near: bool,
}

/// Its socket goes when it is dropped.
pub struct Listener {
    socket: UnixListener,
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Request {
    server: String,
    call: Call,
    timeout: Duration,
}

fn short(bytes: &[u8]) -> String {
    Hash::of(bytes).to_string()[..10].to_owned()
}

/// The parts of a socket's name, less the id of its process. One client is the parent of all its helpers.
fn name_parts(server: Option<&str>, project: &Path) -> [String; 3] {
    let server = server.map_or_else(|| ANY.to_owned(), |name| short(server_key(name).as_bytes()));
    [server, short(name_bytes(project.as_os_str())), std::os::unix::process::parent_id().to_string()]
}

impl Switchboard {
    /// `dir` must be closed to other users.
    pub fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    /// Offers a line to the server of that name, or without one, to all of a client's servers.
    pub fn listen(&self, server: Option<&str>, project: &Path) -> io::Result<Listener> {
        let name = format!("{}-{}", name_parts(server, project).join("-"), std::process::id());
        Ok(Listener { socket: socket::listen(&self.dir, &name)?, path: self.dir.join(name) })
    }

    /// A live wrapper of that name. Those of this process's own client come first, then the project's.
    pub fn wrapper(&self, server: &str, project: &Path, timeout: Duration) -> Option<Line> {
        self.find(Some(server), server, project, timeout)
    }

    /// The same for a client, which may or may not have that server.
    pub fn client(&self, server: &str, project: &Path, timeout: Duration) -> Option<Line> {
        self.find(None, server, project, timeout)
    }

    fn find(&self, wanted: Option<&str>, server: &str, project: &Path, timeout: Duration) -> Option<Line> {
        let [name, project, parent] = name_parts(wanted, project);
        let sockets =
            self.dir.read_dir().ok()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let mut ranked: Vec<_> = sockets
            .filter_map(|socket| match socket.split('-').collect::<Vec<_>>()[..] {
                [to, within, under, _] if to == name => {
                    Some((within == project, under == parent, socket.clone()))
                }
                _ => None,
            })
            .collect();
        ranked.sort();
        let (is_near, _, socket) = ranked.into_iter().rev().find(|(.., socket)| self.is_live(socket))?;
        Some(Line { dir: self.dir.clone(), socket, server: server.to_owned(), timeout, is_near })
    }

    fn is_live(&self, socket: &str) -> bool {
        let connected = socket::connect(&self.dir, socket);
        let owner =
            socket.rsplit('-').next().and_then(|pid| rustix::process::Pid::from_raw(pid.parse().ok()?));
        // Its process was killed. One that lives may be between making the socket and listening on it.
        if connected.is_err() && owner.is_some_and(|pid| rustix::process::test_kill_process(pid).is_err()) {
            let _ = std::fs::remove_file(self.dir.join(socket));
        }
        connected.is_ok()
    }
}

impl Server for Line {
    fn call(&self, call: &Call) -> Result<Value, Failure> {
        let request = Request { server: self.server.clone(), call: call.clone(), timeout: self.timeout };
        let stream = socket::connect(&self.dir, &self.socket)
            .and_then(|stream| {
                // The other end keeps the time. This only guards against its being stopped.
                let limit = Some(self.timeout + Duration::from_secs(5));
                stream.set_read_timeout(limit).and(stream.set_write_timeout(limit))?;
                send(&stream, &request).map(|()| stream)
            })
            .map_err(|cause| {
                Failure::NotSent(format!("the connection to {} has closed: {cause}", self.server))
            })?;
        receive(&stream).map_err(|_| Failure::Unknown(format!("{} gave no answer", self.server)))?
    }
}

impl Listener {
    /// Answers each request with `relay(server, call, timeout)`, on a thread of its own. Never returns.
    pub fn serve(&self, relay: impl Fn(&str, &Call, Duration) -> Result<Value, Failure> + Sync) {
        std::thread::scope(|scope| {
            for stream in self.socket.incoming().flatten() {
                let relay = &relay;
                // A connection that sends nothing was only asking whether this line is live.
                scope.spawn(move || {
                    let Request { server, call, timeout } = receive(&stream)?;
                    send(&stream, &relay(&server, &call, timeout))
                });
            }
        });
    }

    /// Takes the socket away, for a process that will exit while [`Self::serve`] still runs.
    pub fn close(&self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.close();
    }
}
