//! Reaching a server through whichever process is connected to it: a wrapper, or an agent's client.
//!
//! Each listens on a socket in a private folder, named for what it reaches.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use backstep_model::{Hash, name_bytes};
use backstep_store::socket::{self, UnixListener, receive, send};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::rules::server_key;
use crate::{Call, Failure, Server};

/// Stands in a socket's name for every server that a client has.
const ANY: &str = "client";
const LAUNCHERS: usize = 4;

pub struct Switchboard {
    dir: PathBuf,
}

/// Where a line is, or is wanted.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub project: &'a Path,
    /// The project that the server belongs to. `None` if its name means the same everywhere.
    pub scope: Option<&'a str>,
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

/// `None` on a system without `/proc`.
fn parent_of(pid: &str) -> Option<String> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix("PPid:")?.trim().to_owned()))
}

/// What a socket's name tells of its process, less that process's id.
struct Name {
    server: String,
    project: String,
    scope: String,
    /// One client is the parent of all its helpers.
    parent: String,
}

impl Name {
    fn new(server: Option<&str>, Place { project, scope }: Place) -> Self {
        Self {
            server: server.map_or_else(|| ANY.to_owned(), |name| short(server_key(name).as_bytes())),
            project: short(name_bytes(project.as_os_str())),
            scope: scope.map(|scope| short(scope.as_bytes())).unwrap_or_default(),
            parent: backstep_os::process::parent_id().to_string(),
        }
    }

    fn parse(socket: &str) -> Option<Self> {
        let [server, project, scope, parent, _] =
            Vec::from_iter(socket.split('-').map(String::from)).try_into().ok()?;
        Some(Self { server, project, scope, parent })
    }
}

impl Switchboard {
    /// `dir` must be closed to other users.
    pub fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    /// Offers a line to the server of that name, or without one, to all of a client's servers.
    pub fn listen(&self, server: Option<&str>, place: Place) -> io::Result<Listener> {
        let Name { server, project, scope, parent } = Name::new(server, place);
        let name = format!("{server}-{project}-{scope}-{parent}-{}", std::process::id());
        Ok(Listener { socket: socket::listen(&self.dir, &name)?, path: self.dir.join(name) })
    }

    /// A live wrapper of that name: of the same scope first, then of the project, then of this process's client.
    pub fn wrapper(&self, server: &str, place: Place, timeout: Duration) -> Option<Line> {
        self.find(Name::new(Some(server), place), server, timeout)
    }

    /// The same for a client, which may or may not have that server.
    pub fn client(&self, server: &str, place: Place, timeout: Duration) -> Option<Line> {
        self.find(Name::new(None, place), server, timeout)
    }

    /// Whether this process's parent, or the process `client`, has a wrapper of that name in the project.
    pub fn has_sibling(&self, server: &str, project: &Path, client: Option<&str>) -> bool {
        let own = Name::new(Some(server), Place { project, scope: None });
        self.named(&own.server).any(|(name, socket)| {
            // A launcher such as `npx` may stand between a client and its wrapper.
            let mut above =
                std::iter::successors(Some(name.parent), |pid| parent_of(pid)).take(LAUNCHERS + 1);
            name.project == own.project
                && above.any(|pid| pid == own.parent || Some(&*pid) == client)
                && self.is_live(&socket)
        })
    }

    fn named(&self, server: &str) -> impl Iterator<Item = (Name, String)> {
        let entries = self.dir.read_dir().into_iter().flatten().flatten();
        let sockets = entries.filter_map(|entry| entry.file_name().into_string().ok());
        sockets.filter_map(move |socket| {
            Some((Name::parse(&socket).filter(|name| name.server == server)?, socket))
        })
    }

    fn find(&self, wanted: Name, server: &str, timeout: Duration) -> Option<Line> {
        let rank = |(name, socket): (Name, String)| {
            let is_near = name.project == wanted.project || name.project == wanted.scope;
            (name.scope == wanted.scope, is_near, name.parent == wanted.parent, socket)
        };
        let mut ranked: Vec<_> = self.named(&wanted.server).map(rank).collect();
        // One project's `memory` is not another's, and an opposite call made there would destroy what is there.
        ranked.retain(|&(is_same, is_near, ..)| is_same || is_near);
        ranked.sort();
        let (_, is_near, _, socket) = ranked.into_iter().rev().find(|(.., socket)| self.is_live(socket))?;
        Some(Line { dir: self.dir.clone(), socket, server: server.to_owned(), timeout, is_near })
    }

    fn is_live(&self, socket: &str) -> bool {
        let connected = socket::connect(&self.dir, socket);
        let owner = socket.rsplit('-').next().and_then(|pid| pid.parse().ok());
        // Its process was killed. One that lives may be between making the socket and listening on it.
        if connected.is_err() && owner.is_some_and(|pid| !backstep_os::process::is_alive(pid)) {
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
