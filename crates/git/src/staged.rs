//! What was staged at a saved moment.

use std::path::Path;

use backstep_model::{Node, RawPath, name_bytes};
use backstep_store::Content;

use crate::live::Database;
use crate::saved::{Inventory, Nested, Reader, Repo};
use crate::{Error, Git, Result};

/// The stage that holds the user's own side of a conflict.
const OURS: u16 = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Staged {
    /// Relative to the work tree.
    pub path: RawPath,
    /// Git's mode: 0o100644, 0o100755, 0o120000 for a link or 0o160000 for a submodule.
    pub mode: u32,
    /// In hex.
    pub object: String,
}

impl Git {
    /// The index of the work tree whose own git folder is `git_dir`, where `saved` is the tree of
    /// `common_dir`. A path in conflict gives our side, and one only intended for adding is left out.
    pub fn staged(
        &self,
        content: &Content,
        git_dir: &Path,
        saved: &Node,
        common_dir: &Path,
    ) -> Result<Vec<Staged>> {
        let reader = Reader::new(content);
        let unreadable = || Error::Unreadable(git_dir.join("index"));
        let common = Repo::new(&reader, saved.clone());
        let nest = git_dir.strip_prefix(common_dir).map_err(|_| unreadable())?;
        let repo = common.nested(Nested::Worktrees, name_bytes(nest.as_os_str()));
        let index = repo.index();
        reader.check()?;
        let mut index = index.ok_or_else(unreadable)?.clone();
        if index.is_sparse() {
            let database = Database::open(self, common_dir, common.format().hash)?;
            if database.expand(&mut index).is_err() {
                database.add(content, Inventory::of(&common).holders())?;
                database.expand(&mut index)?;
            }
        }
        index.entries.retain(|entry| matches!(entry.stage(), 0 | OURS) && !entry.is_intent_to_add());
        let staged = index.entries.into_iter().map(|entry| Staged {
            path: RawPath::from_bytes(&entry.path),
            mode: entry.mode,
            object: hex::encode(entry.object),
        });
        Ok(staged.collect())
    }

    /// A blob's bytes, from the repository at `common_dir` or else from `saved`, its saved tree.
    pub fn blob(&self, content: &Content, saved: &Node, common_dir: &Path, object: &str) -> Result<Vec<u8>> {
        let reader = Reader::new(content);
        let repo = Repo::new(&reader, saved.clone());
        let name = hex::decode(object).map_err(|_| Error::NoObject(object.into()))?;
        let database = Database::open(self, common_dir, repo.format().hash)?;
        if !database.has(&name) {
            let inventory = Inventory::of(&repo);
            database.add(
                content,
                inventory.holders().find(|holder| holder.is_saved() && holder.contains(&name)),
            )?;
        }
        database.blob(&name)
    }
}
