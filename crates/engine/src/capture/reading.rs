//! What a call says that it will touch. It needs no store, so a call can be judged even when there is none.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Instant;

use backstep_intent::shell::{self, Access, Knowledge, Target};

use super::{Call, DiskWorld, Work, command_line};
use crate::{Environment, paths};

/// Also gives the call's summary. `problems` is told what is wrong with the user's own list of commands.
pub fn read_call(
    env: &Environment,
    call: &Call,
    (cwd, project): (&Path, &Path),
    until: Instant,
    problems: &mut Vec<String>,
) -> (String, shell::Footprint) {
    let world = DiskWorld { env, until };
    let named = |paths: &[PathBuf]| shell::Footprint {
        targets: paths
            .iter()
            .map(|path| cwd.join(paths::expand_home(path, &env.home)))
            .map(|path| Target { path, access: Access::Destroy, follow: true, spares_ignored: false })
            .collect(),
        ..Default::default()
    };
    match &call.work {
        Work::Shell { command, dialect, background, .. } => {
            let mut reading = shell::analyze_in(*dialect, command, cwd, &knowledge(env, problems), &world);
            reading.detaches |= background;
            (command.clone(), reading)
        }
        Work::Program(argv) => {
            (command_line(argv), shell::analyze_argv(argv, cwd, &knowledge(env, problems), &world))
        }
        Work::Opaque { label, paths } => (label.clone(), named(paths)),
        Work::Tool(work) => {
            let (targets, removals) = (work.targets.clone(), work.removals.clone());
            (work.summary.clone(), shell::Footprint { targets, removals, ..Default::default() })
        }
        Work::Paths(paths) => {
            let reading = named(paths);
            let shown =
                reading.targets.iter().map(|target| paths::shown(&paths::resolve(&target.path), project));
            (shown.collect::<Vec<_>>().join(", "), reading)
        }
    }
}

pub(super) fn knowledge(env: &Environment, problems: &mut Vec<String>) -> Knowledge {
    let mut knowledge = Knowledge::builtin();
    let path = env.store.join("commands.toml");
    let problem = match crate::project_files::read_whole(&path) {
        Ok(text) => knowledge.extend(&text).err().map(|cause| cause.to_string()),
        Err(cause) => (cause.kind() != ErrorKind::NotFound).then(|| cause.to_string()),
    };
    problems.extend(problem.map(|cause| format!("{} is ignored: {cause}", path.display())));
    knowledge
}
