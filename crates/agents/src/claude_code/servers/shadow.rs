//! Starting a shadow. The client runs a local entry unasked, so the original is read and judged at each start.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, anyhow};
use backstep_engine::Environment;

use super::judge::Judge;
use super::project::Project;
use super::{entry, expanded, read_object, state_file, wrapper};
use crate::servers::pairs;

/// The command that wraps the server of this name in `.mcp.json`, for a client started in `cwd`.
pub fn command(env: &Environment, cwd: &Path, name: &str, executable: &Path) -> anyhow::Result<Command> {
    let file = state_file::path(env);
    let state = read_object(&file).with_context(|| file.display().to_string())?;
    let project = Project::seen_from(cwd, env, &state);
    let original = Judge::new(env).original(&project, name).map_err(|reason| {
        anyhow!("{name} was not started: {reason}. Claude Code takes it over from its next start")
    })?;
    let wrapped = entry::wrap(name, original, &wrapper(env)?).context("its entry cannot be wrapped")?;
    let wrapped = entry::scoped(wrapped, Some(&project.key));
    let mut command = Command::new(executable);
    command.args(entry::args(&wrapped).into_iter().flatten().map(|arg| expanded(arg, env)));
    let variables = pairs(&wrapped, "env").into_iter().flatten();
    command.envs(variables.map(|(name, value)| (name, expanded(value, env))));
    Ok(command)
}
