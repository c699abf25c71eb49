//! The door to the `git` executable for local work. `remote` has its own, which runs as the user would.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use backstep_model::name_bytes;
use bstr::ByteSlice;

use crate::{Error, Git, Result};

/// Every other `GIT_*` variable could aim the command at another repository, index or namespace.
const KEPT: [&str; 4] = ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_SYSTEM", "GIT_EXEC_PATH"];

impl Git {
    /// A command for the git folder `dir` that runs none of the user's programs and stays off the network.
    pub(crate) fn command(&self, dir: &Path) -> Command {
        let kept = self.vars.iter().filter(|(name, _)| {
            !name_bytes(name).starts_with(b"GIT_") || KEPT.iter().any(|kept| name == kept)
        });
        let mut command = Command::new("git");
        command.env_clear().envs(kept).current_dir(dir);
        command.env("LC_ALL", "C").env("GIT_NO_LAZY_FETCH", "1").env("GIT_NO_REPLACE_OBJECTS", "1");
        command.env("GIT_COMMITTER_NAME", crate::live::NAME).env("GIT_COMMITTER_EMAIL", crate::live::EMAIL);
        // The real work tree may be gone, and git would refuse to start over a `core.worktree` it cannot enter.
        command.env("GIT_DIR", dir).env("GIT_WORK_TREE", dir);
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
        command
    }
}

pub fn output(command: &mut Command, input: &[u8]) -> Result<Output> {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().map_err(Error::NoGit)?;
    if let Some(mut stdin) = child.stdin.take() {
        // A command that stops reading has failed, and its own message says more than a broken pipe.
        let _ = stdin.write_all(input);
    }
    child.wait_with_output().map_err(Error::NoGit)
}

pub fn run(command: &mut Command, input: &[u8]) -> Result<()> {
    let done = output(command, input)?;
    if done.status.success() {
        return Ok(());
    }
    let dir = command.get_current_dir().map(Path::to_owned).unwrap_or_default();
    Err(Error::Git { dir, message: done.stderr.trim().to_str_lossy().into_owned() })
}
