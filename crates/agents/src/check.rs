//! What `doctor` finds.

use std::path::Path;
use std::process::Command;

use backstep_engine::Environment;
use serde::Serialize;

use crate::{AGENTS, Installation, shell};

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub verdict: Verdict,
    pub detail: String,
    /// What to do about a warning or a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    /// Work is protected, but a convenience is missing.
    Warning,
    Failed,
}

impl Check {
    pub fn passed(name: &'static str, detail: impl Into<String>) -> Self {
        Self { name, verdict: Verdict::Passed, detail: detail.into(), next: None }
    }

    pub fn warning(name: &'static str, detail: impl Into<String>, next: impl Into<String>) -> Self {
        Self { name, verdict: Verdict::Warning, detail: detail.into(), next: Some(next.into()) }
    }

    pub fn failed(name: &'static str, detail: impl Into<String>, next: impl Into<String>) -> Self {
        Self { verdict: Verdict::Failed, ..Self::warning(name, detail, next) }
    }
}

/// Checks the installation as an agent started in `project` would meet it.
pub fn examine(env: &Environment, project: &Path) -> Vec<Check> {
    let [executable, shell] = examine_installation(env);
    let agents = AGENTS.iter().flat_map(|agent| agent.examine(env, project));
    [executable].into_iter().chain(agents).chain([shell]).collect()
}

/// The part that is no one agent's.
pub fn examine_installation(env: &Environment) -> [Check; 2] {
    [executable(&Installation::new(env).executable()), shell::examine(env)]
}

fn executable(path: &Path) -> Check {
    const NAME: &str = "executable";
    const SETUP: &str = "run `backstep setup`";
    let (shown, ours) = (path.display(), env!("CARGO_PKG_VERSION"));
    match Command::new(path).arg("--version").output() {
        Err(error) => Check::failed(NAME, format!("cannot run {shown}: {error}"), SETUP),
        Ok(done) if !done.status.success() => {
            Check::failed(NAME, format!("{shown} failed ({})", done.status), SETUP)
        }
        Ok(done) if String::from_utf8_lossy(&done.stdout).split_whitespace().any(|word| word == ours) => {
            Check::passed(NAME, shown.to_string())
        }
        Ok(_) => Check::warning(NAME, format!("{shown} is not version {ours}"), SETUP),
    }
}
