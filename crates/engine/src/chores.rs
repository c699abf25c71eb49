//! Work that no hook should wait for. Each chore is a process of its own, at low priority, so that its memory is
//! given back and its failure harms nothing.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use backstep_model::{Omission, Watch};
use backstep_os::process;
use backstep_store::Store;

use crate::capture::{Look, Occasion};
use crate::{Engine, Environment, Origin, Result, Silent, now};

/// Each pass publishes what it has saved, most precious first, so that a hook which comes early finds that done.
const PASSES: [u64; 4] = [1, 5, 30, 600];

pub enum Chore {
    /// Scan a project in full.
    Scan(PathBuf),
    /// Pack held files, and collect.
    Tidy,
}

pub fn run_chore(env: Environment, chore: Chore) -> Result<()> {
    process::leave_session();
    process::lower_priority();
    if !Store::exists(&env.store) {
        return Ok(());
    }
    let engine = Engine::open(env)?;
    match chore {
        Chore::Scan(project) => engine.scan_ahead(&project),
        Chore::Tidy => engine.tidy(),
    }
}

impl Engine {
    /// Saves the project while the person is still typing.
    pub fn start_session(&self, origin: &Origin) {
        let project = self.project_of(origin.root.as_ref().unwrap_or(&origin.cwd));
        if !self.settings.paused && !self.is_too_wide(&project) && !self.is_common_ground(&project) {
            self.start_chore(&Chore::Scan(project));
        }
    }

    /// While the model thinks about a prompt, for what the watcher may have missed.
    pub(crate) fn scan_if_due(&self, project: &Path) -> Result<()> {
        let mark = self.marks()?.into_iter().find(|mark| *mark.root == *project && self.is_watchable(mark));
        if !self.settings.paused
            && mark.is_some_and(|mark| now() - mark.scanned > self.settings.full_scan_interval())
        {
            self.start_chore(&Chore::Scan(project.to_owned()));
        }
        Ok(())
    }

    /// If it cannot be started, hooks do the scanning, and `backstep gc` the rest.
    pub(crate) fn start_chore(&self, chore: &Chore) {
        let args: &[&OsStr] = match chore {
            Chore::Scan(project) => &["chore".as_ref(), "scan".as_ref(), project.as_ref()],
            Chore::Tidy => &["chore".as_ref(), "tidy".as_ref()],
        };
        let is_setting = |name: &str| {
            ["BACKSTEP_", "GIT_CONFIG_", "XDG_CONFIG_HOME"].iter().any(|start| name.starts_with(start))
        };
        let _ = self.start_in_background(args, is_setting);
    }

    /// With only the variables that are picked: an agent's keys stay out of a process that outlives the agent.
    pub(crate) fn start_in_background(
        &self,
        args: &[&OsStr],
        is_passed_on: impl Fn(&str) -> bool,
    ) -> io::Result<()> {
        let mut command = Command::new(self.env.executable.as_ref().ok_or(io::ErrorKind::NotFound)?);
        command
            .args(args)
            .env_clear()
            .envs(self.env.vars.iter().filter(|(name, _)| name.to_str().is_some_and(&is_passed_on)))
            .envs([("HOME", &self.env.home), ("BACKSTEP_HOME", &self.env.store)])
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut child = process::detach(&mut command).spawn()?;
        // A wrapper lives long enough to be left with a zombie.
        std::thread::Builder::new().spawn(move || child.wait()).map(drop)
    }

    fn scan_ahead(&self, project: &Path) -> Result<()> {
        let Some(_turn) = self.aside(|| self.store.lock("scan", Duration::from_secs(600)))?? else {
            return Ok(());
        };
        let mark = || Ok::<_, crate::Error>(self.marks()?.into_iter().find(|mark| *mark.root == *project));
        if mark()?.is_some_and(|mark| self.is_freshly_scanned(&mark)) {
            return Ok(());
        }
        let watch =
            Watch { roots: self.roots_of(project).into_iter().map(Into::into).collect(), ..Watch::default() };
        for (index, seconds) in PASSES.into_iter().enumerate() {
            let occasion = Occasion::Ahead(Duration::from_secs(seconds));
            let look = Look {
                scopes: self.scopes(&watch, &[]),
                start: Some(Instant::now()),
                occasion,
                progress: &Silent,
            };
            let is_left = |skip: &backstep_files::Skipped| {
                matches!(skip.why, Omission::OutOfTime | Omission::TooLarge)
                    && (!skip.rebuildable || index < 2)
            };
            let is_done = self.observe(look, |seen| Ok(!seen.skipped.iter().any(is_left)))?;
            // A watch starts once a project is known to be large, and helps only after a scan that came later.
            let needs_watch =
                index == 0 && mark()?.is_some_and(|mark| self.is_watchable(&mark) && !mark.has_cursor());
            if is_done && !needs_watch || !Store::exists(&self.env.store) {
                break;
            }
        }
        self.tend()
    }
}
