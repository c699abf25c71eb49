//! Most shell calls only read. Telling so without opening the store spares their hooks half of their time.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use backstep_intent::shell::{self, Kind, World};

use super::reading::knowledge;
use super::{Call, DiskWorld, Work};
use crate::Environment;
use crate::policy::{self, Proposal};

/// A longer command would cost too much to read twice.
const LONGEST: usize = 2 << 10;

/// If so, [`crate::Engine::begin`] and [`crate::Engine::finish`] have nothing to do for the call.
pub fn is_plain_read(env: &Environment, cwd: &Path, call: &Call) -> bool {
    let Work::Shell { command, dialect: shell::Dialect::Bash, .. } = &call.work else { return false };
    if command.len() > LONGEST {
        return false;
    }
    let world = Surface { disk: DiskWorld { env, until: Instant::now() }, was_probed: Cell::new(false) };
    let reading = shell::analyze(command, cwd, &knowledge(env, &mut Vec::new()), &world);
    reading.read_only
        && !world.expired()
        && policy::has_no_say_in_read(env, cwd, &Proposal::new(call, command, reading))
}

/// Shows no listing and no script, and ends the analysis that asks for one. Those take time, and may differ between a
/// call's beginning and its end.
struct Surface<'a> {
    disk: DiskWorld<'a>,
    was_probed: Cell<bool>,
}

impl World for Surface<'_> {
    fn var(&self, name: &str) -> Option<OsString> {
        self.disk.var(name)
    }

    fn kind(&self, path: &Path) -> Option<Kind> {
        self.disk.kind(path)
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        self.disk.real_path(path)
    }

    fn list(&self, _: &Path) -> Vec<(OsString, Kind)> {
        self.was_probed.set(true);
        Vec::new()
    }

    fn read(&self, _: &Path, _: usize) -> Option<Vec<u8>> {
        self.was_probed.set(true);
        None
    }

    fn expired(&self) -> bool {
        self.was_probed.get()
    }
}
