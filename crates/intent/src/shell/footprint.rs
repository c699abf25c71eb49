//! The result of reading a command.

use std::path::PathBuf;

/// What a command may do to the disk.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// Proven harmless by a short, strict list, so no scan is needed.
    pub read_only: bool,
    /// Every program is understood and can write only at `targets`.
    pub closed: bool,
    /// Closed, and writes into no file: it only removes and moves names, and makes folders.
    pub only_unlinks: bool,
    /// Leaves a job running after it returns.
    pub detaches: bool,
    /// One entry per path, in the order met.
    pub targets: Vec<Target>,
    /// Folders in which programs that are not closed run.
    pub workdirs: Vec<PathBuf>,
    /// Words that will be written or deleted at a place that cannot be worked out. Already redacted.
    pub unresolved: Vec<String>,
    /// What its programs do that nothing takes back.
    pub hazards: Vec<Hazard>,
    /// The targets that it deletes or moves away.
    pub removals: Vec<Removal>,
    /// Folders too vast to be targets, in which it deletes more than can be listed.
    pub purged: Vec<PathBuf>,
    /// Folders whose every entry it names with `*`.
    pub swept: Vec<PathBuf>,
    /// The drives and partitions that it writes over.
    pub devices: Vec<PathBuf>,
    /// Runs a git command that can throw away changes in the work tree.
    pub discards: bool,
    /// Runs a git command that puts such changes into a commit, or back from the stash.
    pub keeps_changes: bool,
    /// The arguments of every simple command reached, without wrappers. Not redacted.
    pub programs: Vec<Vec<String>>,
    /// The same for the wrappers, such as `sudo` and `npx`.
    pub wrappers: Vec<Vec<String>>,
    pub pushes: Vec<Push>,
    /// Runs a program or code that is not understood, and that could do anything.
    pub is_opaque: bool,
    /// Runs a git command that can drop tags or remote-tracking refs without pushing.
    pub prunes: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    /// As in [`Footprint::programs`].
    pub program: Vec<String>,
    pub sentence: String,
    /// It destroys a drive, a volume or infrastructure.
    pub is_ruin: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Removal {
    pub path: PathBuf,
    /// Its content lives on under another name.
    pub is_move: bool,
}

/// A part of a command that may change a git remote. Refs are named as it names them, `*` included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Push {
    /// Where it runs, if that can be told.
    pub folder: Option<PathBuf>,
    pub to: Destination,
    /// A `git push` whose every word is known, so it does nothing else to the remote.
    pub is_read: bool,
    pub writes: Vec<String>,
    pub deletes: Vec<String>,
    /// Refs whose commits it may drop. `HEAD` is whatever git's settings choose for the branch in hand.
    pub at_risk: Vec<String>,
    /// The branch in hand, or those settings, may be different by the time it runs.
    pub may_switch: bool,
    /// It runs in a repository that the same command creates or clones.
    pub is_from_new: bool,
    /// It is a push only if this git alias makes it one.
    pub if_alias: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Destination {
    /// The remote that git's settings choose.
    #[default]
    Usual,
    /// A remote's name, a URL or a path. Not redacted.
    Named(String),
    /// A remote whose URL holds this, as `owner/name` does.
    Like(String),
    /// One of the repository's remotes.
    Any,
    /// Worked out when it runs.
    Unknown,
}

/// A path, and everything beneath it, that a command may change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Absolute. A `..` is left in only where it follows a symlink.
    pub path: PathBuf,
    pub access: Access,
    /// Writes through a final symlink.
    pub follow: bool,
    /// Files beneath that git ignores are not at risk.
    pub spares_ignored: bool,
}

/// How sure and how grave a change is, in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Access {
    /// An argument of an unknown program, or a path string in code.
    Mention,
    /// Creates, appends, edits or changes attributes.
    Write,
    /// Deletes, truncates, overwrites or moves away.
    Destroy,
}
