//! Changes to a git repository, and the steps that take them back.

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::{Node, RawPath};

/// A git folder before and after. The two trees are the record; the summary is read from them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RepoChange {
    pub dir: RawPath,
    pub before: Node,
    pub after: Node,
    pub summary: Vec<RepoItem>,
}

/// One thing that a person would say has changed in a repository.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RepoItem {
    /// Relative to the git folder: `refs/heads/main`, `index`, `modules/lib/HEAD`; empty for all of it.
    /// Two changes whose keys overlap build on each other.
    pub key: RawPath,
    /// Such as `branch main: 1a2b3c4 → 5d6e7f8`.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GitStep {
    Ref {
        dir: RawPath,
        name: BString,
        from: Option<RefTarget>,
        to: Option<RefTarget>,
    },
    /// Newest entry first.
    Stash {
        dir: RawPath,
        from: Vec<StashEntry>,
        to: Vec<StashEntry>,
    },
}

impl GitStep {
    pub fn reversed(self) -> Self {
        match self {
            Self::Ref { dir, name, from, to } => Self::Ref { dir, name, from: to, to: from },
            Self::Stash { dir, from, to } => Self::Stash { dir, from: to, to: from },
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefTarget {
    /// In hex.
    Object(String),
    Symbolic(BString),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StashEntry {
    pub object: String,
    pub message: BString,
}
