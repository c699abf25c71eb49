//! The user's repository with a scratch folder in place of its objects, which it borrows.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use backstep_model::name_bytes;
use backstep_store::private;
use bstr::ByteSlice;
use tempfile::TempDir;

use super::process::{self, Ended};
use crate::{Error, Git, Result};

/// These would aim git at another repository, or change how its output reads.
const DROPPED: &str = "GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR GIT_CONFIG GIT_GRAFT_FILE GIT_INDEX_FILE \
    GIT_NAMESPACE GIT_PREFIX GIT_QUARANTINE_PATH GIT_SHALLOW_FILE GIT_TRACE GIT_TRACE_CURL GIT_CURL_VERBOSE LANGUAGE";
/// Housekeeping must never run here: it would take the scratch folder for the repository's objects.
const SETTINGS: &str = "gc.auto=0 maintenance.auto=false fetch.writeCommitGraph=false fetch.unpackLimit=1 \
    core.hooksPath=/dev/null core.fsmonitor=false core.splitIndex=false log.showSignature=false \
    i18n.commitEncoding=UTF-8 i18n.logOutputEncoding=UTF-8";
/// For work on this machine, which is silent. It is bounded since it may ask for a passphrase.
const LOCAL_SILENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub struct Patience {
    /// How long a remote may say nothing.
    pub silence: Duration,
    pub deadline: Option<Instant>,
}

pub struct Workshop<'g> {
    pub(super) git: &'g Git,
    /// The real git folder, or `scratch` where it works apart from that.
    pub(super) dir: PathBuf,
    pub(super) is_real: bool,
    /// The real git folder's settings, which need not exist.
    settings: PathBuf,
    pub(super) patience: Patience,
    /// Objects that are known to be at hand with all that they lead to.
    pub(super) whole: RefCell<BTreeSet<String>>,
    pub(super) scratch: TempDir,
}

impl Git {
    /// `object` is the name of any of the remote's objects, for the hash in use where `dir` is gone.
    pub fn workshop(&self, dir: &Path, object: Option<&str>, patience: Patience) -> Result<Workshop<'_>> {
        let workshop = self.workshop_apart(dir, object, patience)?;
        if !["HEAD", "objects", "refs"].iter().all(|name| dir.join(name).exists()) {
            return Ok(workshop);
        }
        let alternates = workshop.dir.join("objects/info/alternates");
        fs::write(&alternates, name_bytes(dir.join("objects").as_os_str()))
            .map_err(Error::io(&alternates))?;
        Ok(Workshop { dir: dir.to_owned(), is_real: true, ..workshop })
    }

    /// One with the settings of `dir`, and none of its objects, refs or shallow roots.
    pub fn workshop_apart(
        &self,
        dir: &Path,
        object: Option<&str>,
        patience: Patience,
    ) -> Result<Workshop<'_>> {
        private::create_dir(&self.scratch)?;
        let scratch = tempfile::tempdir_in(&self.scratch).map_err(Error::io(&self.scratch))?;
        let (settings, dir) = (dir.join("config"), scratch.path().to_owned());
        init(&dir, object)?;
        Ok(Workshop {
            git: self,
            dir,
            is_real: false,
            settings,
            patience,
            whole: RefCell::default(),
            scratch,
        })
    }
}

/// Makes `at` a git folder for objects named like `object`.
pub(super) fn init(at: &Path, object: Option<&str>) -> Result<()> {
    let format = if object.is_some_and(|object| object.len() == 64) { "sha256" } else { "sha1" };
    let create = || {
        for folder in ["refs", "info", "objects/info", "objects/pack"] {
            fs::create_dir_all(at.join(folder))?;
        }
        fs::write(at.join("HEAD"), "ref: refs/heads/main\n")?;
        // Files that are checked out here are never read, and a filter may want a key or a network.
        fs::write(at.join("info/attributes"), "* -filter\n")?;
        fs::write(
            at.join("config"),
            format!("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {format}\n"),
        )
    };
    create().map_err(Error::io(at))
}

impl Workshop<'_> {
    /// False where the repository is gone, or it works apart from that.
    pub fn has_repository(&self) -> bool {
        self.is_real
    }

    /// Where git runs, and what relative paths in its settings start from.
    pub(super) fn top(&self) -> &Path {
        self.dir.parent().filter(|_| self.dir.ends_with(".git")).unwrap_or(&self.dir)
    }

    pub(super) fn command(&self, args: &[&str]) -> Command {
        self.command_in(&self.dir, self.top(), args)
    }

    /// For the git folder `dir` and the work tree `top`.
    pub(super) fn command_in(&self, dir: &Path, top: &Path, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        // The first is for an ssh that would ask at the terminal. One of the user's own takes its place.
        command.env_clear().env("SSH_ASKPASS", "false").envs(&self.git.vars).current_dir(top);
        for name in DROPPED.split_whitespace() {
            command.env_remove(name);
        }
        command
            .env("SSH_ASKPASS_REQUIRE", "force")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GCM_INTERACTIVE", "never");
        command.env("LC_ALL", "C").env("GIT_NO_REPLACE_OBJECTS", "1").env("GIT_OPTIONAL_LOCKS", "0");
        // Should Backstep be killed, a git that waits for a web server still ends.
        let seconds = self.patience.silence.as_secs().saturating_mul(2) + 5;
        command.env("GIT_HTTP_LOW_SPEED_LIMIT", "1").env("GIT_HTTP_LOW_SPEED_TIME", seconds.to_string());
        command.env("GIT_DIR", dir).env("GIT_WORK_TREE", top);
        if dir == self.scratch.path() {
            command.arg("-c").arg(OsString::from_iter(["include.path=".as_ref(), self.settings.as_os_str()]));
        }
        command.env("GIT_OBJECT_DIRECTORY", self.scratch.path().join("objects"));
        command.args(SETTINGS.split_whitespace().flat_map(|setting| ["-c", setting])).args(args);
        command
    }

    pub(super) fn file_of(&self, bytes: &[u8]) -> Result<File> {
        let write = || {
            let mut file = tempfile::tempfile_in(self.scratch.path())?;
            file.write_all(bytes)?;
            file.rewind().map(|()| file)
        };
        write().map_err(Error::io(self.scratch.path()))
    }

    pub(super) fn run(&self, command: &mut Command, input: File, silence: Duration) -> Result<Ended> {
        process::run(command, input, self.scratch.path(), silence, self.patience.deadline)
            .map_err(|cause| Error::Remote(format!("git could not be run ({cause}); put it on the PATH")))
    }

    /// Runs a command that needs no remote, whatever its status.
    pub(super) fn attempt(&self, command: &mut Command, input: File) -> Result<Ended> {
        let ended = self.run(command, input, LOCAL_SILENCE)?;
        match ended.code {
            Some(_) => Ok(ended),
            None => Err(Error::Remote("git took too long, and was stopped".into())),
        }
    }

    pub(super) fn succeed(&self, command: &mut Command, input: File) -> Result<Ended> {
        let ended = self.attempt(command, input)?;
        if ended.code == Some(0) {
            Ok(ended)
        } else {
            Err(Error::Remote(format!("git failed: {}", ended.complaint())))
        }
    }

    pub(super) fn bytes(&self, command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
        self.succeed(command, self.file_of(input)?)?.bytes().map_err(Error::io(self.scratch.path()))
    }

    /// What a command that must succeed prints.
    pub(super) fn text(&self, args: &[&str], input: &str) -> Result<String> {
        Ok(self
            .bytes(&mut self.command(args), input.as_bytes())?
            .trim_ascii_end()
            .to_str_lossy()
            .into_owned())
    }

    /// Whether a command that answers by its status says yes.
    pub(super) fn holds(&self, args: &[&str], input: &str) -> Result<bool> {
        Ok(self.attempt(&mut self.command(args), self.file_of(input.as_bytes())?)?.code == Some(0))
    }
}
