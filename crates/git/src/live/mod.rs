//! The repository on disk: applying steps to it, and reading its objects.

mod database;
mod leftovers;
mod lock;
mod logs;
mod refs;

use std::path::Path;

use backstep_model::git::{GitStep, LogEntry, RefTarget, StashEntry};

pub use self::database::Database;
pub use self::leftovers::remove_leftover_locks;
use crate::format::config::Config;
use crate::layout::STASH;
use crate::locate::{common_dir, read_file};
use crate::saved::{Format, stash_of};
use crate::{Error, Git, Result};

/// Who moved a ref, as its log tells it.
pub const NAME: &str = "Backstep";
pub const EMAIL: &str = "backstep@localhost";
const MESSAGE: &str = "backstep: moved back";

struct Live<'a> {
    git: &'a Git,
    dir: &'a Path,
    format: Format,
}

impl Git {
    /// Does nothing where the step is done already, and fails where somebody else got there first.
    pub fn apply(&self, step: &GitStep) -> Result<()> {
        backstep_store::crash_point("git: before a step");
        let dir = step.dir();
        dir.metadata().map_err(Error::io(dir))?;
        let config = read_file(&common_dir(dir).join("config")).and_then(|bytes| Config::parse(&bytes));
        let live = Live { git: self, dir, format: Format::of(config.as_ref()) };
        match step {
            GitStep::Ref { name, from, to, .. } => live.swap(name, from.as_ref(), to.as_ref()),
            GitStep::Stash { from, to, .. } => live.swap_stash(from, to),
            GitStep::Log { name, add, remove, .. } => {
                live.edit_log(name, &|log| Ok(logs::merge(log, add, remove)))
            }
        }
    }
}

impl Live<'_> {
    fn moved(&self, what: impl Into<String>) -> Error {
        Error::Moved { dir: self.dir.to_owned(), what: what.into() }
    }

    /// Moves the ref, then writes its log. Stopped in between, each is either as it was or as it
    /// should be, which this step and its reverse both accept.
    fn swap_stash(&self, from: &[StashEntry], to: &[StashEntry]) -> Result<()> {
        let top = |stash: &[StashEntry]| stash.first().map(|entry| RefTarget::Object(entry.object.clone()));
        let logged =
            |stash: &[StashEntry]| Vec::from_iter(stash.iter().filter_map(|entry| entry.logged.clone()));
        let check = |log: Vec<LogEntry>| {
            let found = logged(&stash_of(top(from).or_else(|| top(to)).as_ref(), log));
            if found == logged(from) || found == logged(to) { Ok(()) } else { Err(self.moved("the stash")) }
        };
        let name = STASH.as_bytes();
        if self.read_ref(name)?.is_some() {
            check(self.read_log(name)?)?;
        }
        self.swap(name, top(from).as_ref(), top(to).as_ref())?;
        backstep_store::crash_point("git: the stash is moved, and not its log");
        if to.is_empty() {
            return Ok(());
        }
        let mut entries = logged(to);
        entries.reverse();
        let mut old = "00".repeat(self.format.hash.width());
        for entry in &mut entries {
            entry.old = std::mem::replace(&mut old, entry.new.clone());
        }
        self.edit_log(name, &|log| {
            // A log left behind without its ref is nobody's stash.
            if from.is_empty() && log.last().is_none_or(|entry| entry.email == EMAIL) {
                return Ok(entries.clone());
            }
            check(log).map(|()| entries.clone())
        })
    }
}
