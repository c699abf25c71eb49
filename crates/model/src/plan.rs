//! The pieces of a plan. Steps are journaled before they are applied, and each can be reversed.

use serde::{Deserialize, Serialize};

use crate::database::DatabaseStep;
use crate::git::GitStep;
use crate::remote::RemoteStep;
use crate::{Node, RawPath};

/// Applied in the order of the fields: refs can only point at objects that are back.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Steps {
    pub databases: Vec<DatabaseStep>,
    /// Sorted by path.
    pub files: Vec<FileStep>,
    pub git: Vec<GitStep>,
    pub remote: Vec<RemoteStep>,
}

impl Steps {
    pub fn is_empty(&self) -> bool {
        self.databases.is_empty() && self.files.is_empty() && self.git.is_empty() && self.remote.is_empty()
    }
}

/// Turns one path from one state into another. A folder here is the folder alone, not its entries.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileStep {
    pub path: RawPath,
    pub from: Node,
    pub to: Node,
    /// `to` keeps someone's later edit.
    pub merged: bool,
    /// Written through the existing inode, so that its other names get the old bytes too.
    pub in_place: bool,
    /// Replaced although its bytes are right, since it shares an inode with the wrong files.
    pub anew: bool,
    /// A file of which this one was a hard link.
    pub link_to: Option<RawPath>,
}

impl FileStep {
    pub fn reversed(self) -> Self {
        Self { from: self.to, to: self.from, link_to: None, ..self }
    }
}

/// Something that cannot be taken back without losing a later change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub path: RawPath,
    /// The part of a repository at `path` that is meant, such as `branch main`.
    pub part: Option<String>,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnConflict {
    /// Change nothing at all.
    #[default]
    Stop,
    Skip,
    /// Overwrite the later change, which is saved first.
    Force,
}
