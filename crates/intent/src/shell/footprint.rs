//! The result of reading a command.

use std::path::PathBuf;

/// What a command may do to the disk.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// Proven harmless by a short, strict list, so no scan is needed.
    pub read_only: bool,
    /// Every program is understood and can write only at `targets`.
    pub closed: bool,
    /// Leaves a job running after it returns.
    pub detaches: bool,
    /// One entry per path, in the order met.
    pub targets: Vec<Target>,
    /// Folders in which programs that are not closed run.
    pub workdirs: Vec<PathBuf>,
    /// Words that will be written or deleted at a place that cannot be worked out. Already redacted.
    pub unresolved: Vec<String>,
    /// What its programs do beyond this machine that nothing takes back, each as a sentence.
    pub irreversible: Vec<String>,
    /// The arguments of every simple command reached, without wrappers. Not redacted.
    pub programs: Vec<Vec<String>>,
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
