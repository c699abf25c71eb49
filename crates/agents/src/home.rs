//! Looking things up in the user's environment.

use std::path::PathBuf;

use backstep_engine::Environment;

/// The folder that `variable` names, or else `default` in the home folder.
pub fn folder(env: &Environment, variable: &str, default: &str) -> PathBuf {
    env.var(variable)
        .and_then(|path| std::path::absolute(path).ok())
        .unwrap_or_else(|| env.home.join(default))
}

pub fn program(env: &Environment, name: &str) -> Option<PathBuf> {
    which::which_in_global(name, env.var("PATH")).ok()?.next()
}
