//! Whether a client, started in a given project, would be protected.

use std::path::{Path, PathBuf};

use backstep_engine::Environment;

use super::install::is_signed;
use super::{Client, Hooks, WayIn};
use crate::rehearsal::rehearse;
use crate::{Check, Installation, Scope, edits, hook_entries};

impl Hooks {
    /// Backstep's command for each event.
    fn installed(&self, path: &Path, agent: &str) -> anyhow::Result<Vec<Option<String>>> {
        let settings = self.syntax.parse(&edits::read(path)?.unwrap_or_default())?;
        let command = |event: &&str| hook_entries::installed_command(&settings, event, agent).map(Into::into);
        Ok(self.events.iter().map(command).collect())
    }
}

impl Client {
    /// The file that holds the way in.
    pub(super) fn installed_in(&self, env: &Environment, project: &Path) -> Option<PathBuf> {
        let files = [Scope::User, Scope::Project(project.to_owned())].map(|scope| self.file(env, &scope));
        files.into_iter().find(|path| match &self.way_in {
            WayIn::Hooks(hooks) => hooks
                .installed(path, self.name)
                .map_or_else(|_| edits::may_name_backstep(path), |all| all.iter().any(Option::is_some)),
            WayIn::Extension(_) => is_signed(path),
        })
    }

    pub(super) fn checks(&self, env: &Environment, project: &Path) -> Vec<Check> {
        let failed = |detail: String| {
            vec![Check::failed(self.what, detail, format!("run `backstep setup --agent {}`", self.name))]
        };
        let Some(path) = self.installed_in(env, project) else { return failed("not installed".into()) };
        let command = match self.command_in(env, &path) {
            Ok(command) => command,
            Err(error) => return failed(format!("{}: {error:#}", path.display())),
        };
        let mut checks = vec![Check::passed(self.what, format!("in {}", path.display()))];
        checks.extend((self.examine)(env, &path, project));
        checks.push(rehearse(env, self.title, &command, &self.rehearsal));
        checks.extend(self.servers.examine(env, project));
        checks
    }

    /// The shell line that the client's events go to.
    fn command_in(&self, env: &Environment, path: &Path) -> anyhow::Result<String> {
        let installation = Installation::new(env);
        match &self.way_in {
            WayIn::Hooks(hooks) => {
                let commands = hooks.installed(path, self.name)?;
                let missing = hooks.events.iter().zip(&commands).filter(|(_, command)| command.is_none());
                let missing = Vec::from_iter(missing.map(|(event, _)| *event));
                anyhow::ensure!(missing.is_empty(), "it has no hook for {}", missing.join(", "));
                Ok(commands.into_iter().flatten().next().unwrap_or_default())
            }
            WayIn::Extension(extension) => {
                let loader = extension.loader_text(&installation, self.name);
                let is_current = extension.is_current(&installation, self.name)
                    && edits::read(path)?.is_some_and(|content| content == loader.as_bytes());
                anyhow::ensure!(is_current, "what it loads is missing, or from another version");
                hook_entries::command(&installation, self.name)
            }
        }
    }
}
