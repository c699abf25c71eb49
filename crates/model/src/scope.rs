//! What an unfinished action is watching, which decides whose a change is.

use serde::{Deserialize, Serialize};

use crate::push::PushWatch;
use crate::{Hash, Millis, RawPath};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Watch {
    /// Folders scanned whole: the project, and others in which its programs run.
    pub roots: Vec<RawPath>,
    pub claims: Vec<Claim>,
    /// The call is understood well enough to know that it writes only what it claims.
    pub closed: bool,
    /// A file tool or an undo: it writes what it claims and nothing else, beyond doubt.
    pub exact: bool,
    /// It leaves a job running when it returns.
    pub detaches: bool,
    /// What the first scan did not reach, so that its earlier state is not known.
    pub unseen: Vec<RawPath>,
    /// When the call must have ended, reported or not.
    pub until: Option<Millis>,
    /// A process of Backstep's that lives as long as the action runs.
    pub pid: Option<u32>,
    /// The subagent that made the call. Calls in one lane run one after another.
    pub lane: Option<String>,
    /// The client's name for the background job.
    pub task: Option<String>,
    /// The keeper is watching databases for it.
    pub databases: bool,
    /// It looks like database work, so that goes on if it moves to the background.
    pub is_database_work: bool,
    /// For an MCP call, what waits in the content store for its result.
    pub awaited: Option<Hash>,
    pub pushes: PushWatch,
    /// It runs a git command that can throw away uncommitted work.
    pub discards: bool,
    /// Its turn ended with no word of it: it is still running, or was refused and never ran.
    pub may_not_run: bool,
    /// The damage that it did has been reported.
    pub is_damage_told: bool,
    /// Paths that a person asked for, which were saved whatever the settings leave out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub included: Vec<RawPath>,
}

/// A path that a call names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub path: RawPath,
    /// Known to write there, rather than merely mentioning it.
    pub writes: bool,
    /// Only the entry itself, not what lies beneath it.
    #[serde(default)]
    pub shallow: bool,
    /// Rebuildable folders beneath it are at stake too.
    #[serde(default)]
    pub thorough: bool,
}
