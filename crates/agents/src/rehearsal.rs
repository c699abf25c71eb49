//! The proof behind `doctor`: play a destructive turn through the installed hook command, then undo it.
//! It happens in a temporary folder with a store of its own, so no real history is touched.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use anyhow::{Context, bail, ensure};
use backstep_engine::Environment;
use serde_json::{Value, json};

use crate::{Check, Installation};

const NAME: &str = "trial undo";
const CONTENT: &str = "the only copy\n";

/// How an agent's client tells of a prompt, a shell command's beginning, its end, and the end of the turn.
pub struct Script {
    pub events: [&'static str; 4],
    pub shell: &'static str,
}

pub fn rehearse(env: &Environment, title: &str, hook_command: &str, script: &Script) -> Check {
    match try_rehearse(env, hook_command, script) {
        Ok(()) => {
            Check::passed(NAME, format!("the installed {title} hook saved a file, and undo brought it back"))
        }
        Err(error) => Check::failed(
            NAME,
            format!("{title}: {error:#}"),
            "run `backstep setup`, then `backstep doctor` again",
        ),
    }
}

fn try_rehearse(env: &Environment, hook_command: &str, script: &Script) -> anyhow::Result<()> {
    let folder = tempfile::Builder::new().prefix("backstep-doctor-").tempdir();
    let folder = folder.context("cannot make a temporary folder; check TMPDIR")?;
    let stage =
        Stage { env, root: backstep_os::fs::real_path(folder.path())?, hook_command, shell: script.shell };
    let file = stage.project().join("notes.txt");
    // Looks like a repository root, so that one above the temporary folder is not taken for the project.
    fs::create_dir_all(stage.project().join(".git"))?;
    fs::write(&file, CONTENT)?;

    let [prompt, before, after, stop] = script.events;
    stage.send(prompt)?;
    stage.send(before)?;
    fs::remove_file(&file)?;
    stage.send(after)?;
    stage.send(stop)?;

    let executable = Installation::new(env).executable();
    let undo = stage.run(Command::new(executable).args(["undo", "--yes"]), "").context("undo failed")?;
    let said = String::from_utf8_lossy(&undo.stdout);
    ensure!(
        fs::read_to_string(&file).is_ok_and(|text| text == CONTENT),
        "the file did not come back: {said}"
    );
    Ok(())
}

struct Stage<'a> {
    env: &'a Environment,
    root: PathBuf,
    hook_command: &'a str,
    shell: &'a str,
}

impl Stage<'_> {
    fn project(&self) -> PathBuf {
        self.root.join("project")
    }

    fn send(&self, name: &str) -> anyhow::Result<()> {
        let event = json!({
            "hook_event_name": name, "session_id": "doctor", "cwd": self.project().to_string_lossy(),
            "prompt": "delete the notes",
            "tool_name": self.shell, "tool_use_id": "call", "tool_input": { "command": "rm notes.txt" },
        });
        let done =
            self.run(backstep_os::process::shell().args(["-c", self.hook_command]), &event.to_string());
        let done = done.with_context(|| format!("the {name} hook failed"))?;
        let answer: Value =
            serde_json::from_slice(&done.stdout).context("the hook did not answer in JSON")?;
        match answer["systemMessage"].as_str() {
            Some(message) => bail!("the {name} hook said: {message}"),
            None => Ok(()),
        }
    }

    fn run(&self, command: &mut Command, input: &str) -> anyhow::Result<Output> {
        let inherited =
            self.env.vars.iter().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"BACKSTEP_"));
        command.env_clear().envs(inherited).current_dir(self.project());
        command.env("BACKSTEP_HOME", self.root.join("store")).env("CLAUDE_PROJECT_DIR", self.project());
        // Free space in the temporary folder says nothing about the real store's.
        command.env("BACKSTEP_MIN_FREE_MB", "0");
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // If it is not reading, its exit status says why.
            let _ = stdin.write_all(input.as_bytes());
        }
        let done = child.wait_with_output()?;
        let said = if done.stderr.is_empty() { &done.stdout } else { &done.stderr };
        ensure!(done.status.success(), "{} ({})", String::from_utf8_lossy(said).trim(), done.status);
        Ok(done)
    }
}
