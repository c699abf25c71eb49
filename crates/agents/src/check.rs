//! What `doctor` finds.

use std::path::Path;
use std::process::Command;

use backstep_engine::Environment;
use serde::Serialize;

use crate::claude_code::ClaudeCode;
use crate::{AGENTS, Agent, Installation, shell};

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
    let (set_up, others): (Vec<&dyn Agent>, Vec<_>) =
        AGENTS.iter().partition(|agent| agent.is_set_up(env, project));
    let mut others = Vec::from_iter(others.into_iter().filter(|agent| agent.is_present(env)));
    // Leaving an agent out is the user's choice, but with all left out nothing is protected.
    let examined = match (set_up.is_empty(), others.is_empty()) {
        (true, true) => AGENTS[..1].to_vec(),
        (true, false) => std::mem::take(&mut others),
        (false, _) => set_up,
    };
    let mut checks = examine_installation(env);
    checks.splice(1..1, examined.iter().flat_map(|agent| agent.examine(env, project)));
    checks.extend(others.iter().map(|agent| {
        let next = format!("run `backstep setup --agent {}`", agent.name());
        Check::warning(agent.title(), "it is on this machine, and is not protected", next)
    }));
    checks
}

/// The part that is no one agent's.
pub fn examine_installation(env: &Environment) -> Vec<Check> {
    let uses_claude = ClaudeCode.is_present(env) || !AGENTS.iter().any(|agent| agent.is_present(env));
    [executable(&Installation::new(env))]
        .into_iter()
        .chain(uses_claude.then(|| shell::examine(env)))
        .collect()
}

fn executable(installation: &Installation) -> Check {
    const NAME: &str = "executable";
    const SETUP: &str = "run `backstep setup`";
    let path = &installation.executable();
    let (shown, ours) = (path.display(), env!("CARGO_PKG_VERSION"));
    match Command::new(path).arg("--version").output() {
        Err(error) => Check::failed(NAME, format!("cannot run {shown}: {error}"), SETUP),
        Ok(done) if !done.status.success() => {
            Check::failed(NAME, format!("{shown} failed ({})", done.status), SETUP)
        }
        Ok(done) if String::from_utf8_lossy(&done.stdout).split_whitespace().any(|word| word == ours) => {
            Check::passed(NAME, shown.to_string())
        }
        Ok(_) => match installation.later_version() {
            Some(version) => Check::warning(
                NAME,
                format!("{shown} is the later version {version}"),
                "run its own `doctor`",
            ),
            None => Check::warning(NAME, format!("{shown} is not version {ours}"), SETUP),
        },
    }
}
