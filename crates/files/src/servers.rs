//! The data folders of database servers. While one runs, its files make sense only together with its memory.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub struct Server {
    pub name: &'static str,
    /// The file that is made with the folder, and stays for as long as that does.
    pub mark: &'static str,
    /// The file that is there, and not empty, while the server runs. It may run in a container, so its id says nothing.
    pub sign: &'static str,
}

const SERVERS: [Server; 3] = [
    Server { name: "Postgres", mark: "PG_VERSION", sign: "postmaster.pid" },
    Server { name: "MySQL", mark: "auto.cnf", sign: "ibtmp1" },
    Server { name: "MongoDB", mark: "WiredTiger", sign: "mongod.lock" },
];

impl Server {
    pub fn runs_in(&self, folder: &Path) -> bool {
        folder.join(self.sign).symlink_metadata().is_ok_and(|sign| sign.len() > 0)
    }
}

/// The data folders that hold any of `paths`.
pub fn folders_above<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<(PathBuf, &'static Server)> {
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    for path in paths {
        for folder in path.ancestors().skip(1).take_while(|folder| seen.insert(*folder)) {
            let server = SERVERS.iter().find(|server| folder.join(server.mark).symlink_metadata().is_ok());
            found.extend(server.map(|server| (folder.to_owned(), server)));
        }
    }
    found
}

/// A server only reads these.
pub fn is_settings(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "conf" || ending == "cnf")
}
