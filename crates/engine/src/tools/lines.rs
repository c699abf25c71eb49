//! Where rules are found, and the live connections through which Backstep's own calls go.

use std::path::{Path, PathBuf};
use std::time::Duration;

use backstep_model::remote::RemoteChange;
use backstep_remote::{Line, Listener, Place, Record, Switchboard};

use crate::{Engine, Environment, Result, paths};

/// In order of precedence. The store's own file is left out while it does not exist.
pub fn rule_files(env: &Environment, given: &[PathBuf]) -> Vec<PathBuf> {
    let named = env.var("BACKSTEP_RULES").map(|file| paths::expand_home(file.as_ref(), &env.home));
    let own = Some(env.store.join("rules.json")).filter(|file| file.exists());
    given.iter().cloned().chain(named).chain(own).collect()
}

impl Engine {
    /// Offers this process's connection to the server of that name, or without one, to all of a client's.
    pub fn listen(&self, server: Option<&str>, cwd: &Path, scope: Option<&str>) -> Result<Listener> {
        let dir = self.lines_dir();
        backstep_store::private::create_dir(&dir)?;
        Ok(self
            .switchboard()
            .listen(server, Place { project: &self.project_of(cwd), scope })
            .map_err(backstep_store::Error::io(&dir))?)
    }

    pub fn call_timeout(&self) -> Duration {
        Duration::from_secs_f64(self.settings.call_seconds)
    }

    pub(crate) fn line_for(&self, change: &RemoteChange, record: &Record, project: &Path) -> Option<Line> {
        let place = Place { project, scope: record.scope() };
        let (lines, timeout) = (self.switchboard(), self.call_timeout());
        let client = || lines.client(&change.server, place, timeout).filter(|_| change.watched);
        lines.wrapper(&change.server, place, timeout).or_else(client)
    }

    pub(crate) fn switchboard(&self) -> Switchboard {
        Switchboard::new(self.lines_dir())
    }

    fn lines_dir(&self) -> PathBuf {
        self.env.store.join("lines")
    }
}
