//! Reaching the keeper, and starting it.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use backstep_files::watch::{self, Cursor, Report};
use backstep_store::socket::{self, UnixStream};

use super::{Answer, Request, SOCKET};
use crate::{Engine, Error, Result};

const START_UP: Duration = Duration::from_secs(5);
/// A full scan is better than a longer wait for the watcher.
pub const WATCHER: Duration = Duration::from_millis(750);
/// All that it needs of the environment. An agent's keys stay out of a process that outlives the agent.
const PASSED_ON: [&str; 7] =
    ["SSL_CERT_FILE", "SSL_CERT_DIR", "TZ", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"];

impl Engine {
    pub(crate) fn ask_keeper(&self, request: &Request, may_start: bool) -> Result<Answer> {
        // The work may take minutes, so a keeper that is stalled has to show itself first.
        self.ask_within(self.settings.times()[0].max(START_UP), &Request::Ping, may_start)?;
        let limits = self.settings.database_limits();
        let patience = Duration::from_secs_f64(limits.work_seconds + limits.stall_seconds + 30.0);
        self.ask_within(patience, request, may_start)
    }

    pub(crate) fn ask_watcher(&self, root: &Path, since: Option<Cursor>) -> Result<Report> {
        let (identity, max_folders) = (watch::identity(root), self.settings.watch_max_folders as usize);
        let answer = self.ask_within(
            WATCHER,
            &Request::Changes { root: root.into(), identity, since, max_folders },
            true,
        )?;
        answer.report.ok_or_else(|| Error::Refused("Backstep's background process gave no report".into()))
    }

    fn ask_within(&self, patience: Duration, request: &Request, may_start: bool) -> Result<Answer> {
        let ask = || -> io::Result<Result<Answer, String>> {
            let stream = match socket::connect(&self.env.store, SOCKET) {
                Err(_) if may_start => self.start_keeper(patience.min(START_UP))?,
                other => other?,
            };
            stream.set_read_timeout(Some(patience))?;
            socket::send(&stream, request)?;
            socket::receive(&stream)
        };
        let is_timeout =
            |cause: &io::Error| matches!(cause.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut);
        // A keeper that was just leaving hangs up without an answer.
        let answer = ask().or_else(|cause| if may_start && !is_timeout(&cause) { ask() } else { Err(cause) });
        answer
            .unwrap_or_else(|cause| Err(format!("Backstep's background process does not answer: {cause}")))
            .map_err(Error::Refused)
    }

    fn start_keeper(&self, patience: Duration) -> io::Result<UnixStream> {
        let start = Instant::now();
        self.start_in_background(&["keeper".as_ref()], |name| PASSED_ON.contains(&name))?;
        loop {
            match socket::connect(&self.env.store, SOCKET) {
                Err(_) if start.elapsed() < patience => std::thread::sleep(Duration::from_millis(2)),
                other => return other.map_err(|cause| io::Error::new(io::ErrorKind::TimedOut, cause)),
            }
        }
    }
}
