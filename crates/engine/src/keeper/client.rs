//! Reaching the keeper, and starting it.

use std::io;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use backstep_store::socket;

use super::{Answer, Request, SOCKET};
use crate::{Engine, Error, Result};

const START_UP: Duration = Duration::from_secs(5);
/// All that it needs of the environment. An agent's keys stay out of a process that outlives the agent.
const PASSED_ON: [&str; 7] =
    ["SSL_CERT_FILE", "SSL_CERT_DIR", "TZ", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"];

impl Engine {
    pub(crate) fn ask_keeper(&self, request: &Request, may_start: bool) -> Result<Answer> {
        let limits = self.settings.database_limits();
        let patience = Duration::from_secs_f64(limits.work_seconds + limits.stall_seconds + 30.0);
        let ask = || -> io::Result<Result<Answer, String>> {
            let stream = match socket::connect(&self.env.store, SOCKET) {
                Err(_) if may_start => self.start_keeper()?,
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

    fn start_keeper(&self) -> io::Result<UnixStream> {
        let start = Instant::now();
        let mut child = Command::new(self.env.executable.as_ref().ok_or(io::ErrorKind::NotFound)?)
            .arg("keeper")
            .env_clear()
            .envs(PASSED_ON.iter().filter_map(|name| Some((name, self.env.var(name)?))))
            .envs([("HOME", &self.env.home), ("BACKSTEP_HOME", &self.env.store)])
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        // A wrapper lives long enough to be left with a zombie.
        std::thread::Builder::new().spawn(move || child.wait())?;
        loop {
            match socket::connect(&self.env.store, SOCKET) {
                Err(_) if start.elapsed() < START_UP => std::thread::sleep(Duration::from_millis(2)),
                other => return other,
            }
        }
    }
}
