//! Where a scan has to look, when all else is known to be as it was.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::ops::Bound;
use std::path::Path;

use backstep_model::RawPath;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changed {
    /// Folders whose own entries may have changed.
    pub folders: BTreeSet<RawPath>,
    /// Paths beneath which anything may have.
    pub trees: BTreeSet<RawPath>,
}

/// How much of a folder has to be looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Nothing,
    /// Only the entries that lead to a change.
    Way,
    Entries,
    Everything,
}

impl Changed {
    pub fn len(&self) -> usize {
        self.folders.len() + self.trees.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn extend(&mut self, other: Self) {
        self.folders.extend(other.folders);
        self.trees.extend(other.trees);
    }

    /// The part that concerns `root`.
    pub fn within(&self, root: &Path) -> Self {
        let is_inside = |path: &&RawPath| path.starts_with(root);
        let mut trees: BTreeSet<_> = self.trees.iter().filter(is_inside).cloned().collect();
        trees.extend(self.covers(root).then(|| root.into()));
        Self { folders: self.folders.iter().filter(is_inside).cloned().collect(), trees }
    }

    /// Whether anything at or beneath `path` may have changed.
    pub(crate) fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|folder| self.trees.contains(folder))
    }

    /// For a folder whose parent is not covered.
    pub(crate) fn extent(&self, folder: &Path) -> Extent {
        match () {
            () if self.trees.contains(folder) => Extent::Everything,
            () if self.folders.contains(folder) => Extent::Entries,
            () if self.beneath(folder).next().is_some() => Extent::Way,
            () => Extent::Nothing,
        }
    }

    /// The entries of `folder` that lead to a change.
    pub(crate) fn ways<'a>(&'a self, folder: &'a Path) -> BTreeSet<&'a OsStr> {
        self.beneath(folder).filter_map(|rest| rest.iter().next()).collect()
    }

    /// Relative to `folder`.
    fn beneath<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        [&self.folders, &self.trees].into_iter().flat_map(move |paths| {
            let after = paths.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
            after.map_while(move |path| path.strip_prefix(folder).ok())
        })
    }
}
