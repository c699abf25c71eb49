//! Whether git still has the versions of files that a call took from the work tree.

use std::collections::BTreeSet;

use backstep_model::git::RefTarget;
use backstep_model::{File, Node, name_bytes};
use backstep_store::Content;
use bstr::{BString, ByteSlice};
use sha1::Digest;

use crate::format::HashKind;
use crate::live::Database;
use crate::saved::{Nested, Reader, Repo};
use crate::{Error, Git, GitDirs, Result};

/// A larger file that git tracks is taken to be committed.
const MAX_READ: u64 = 1 << 20;
const MAX_COMMITS: usize = 16;
const LFS_POINTER: &[u8] = b"version https://git-lfs";

pub struct Lost<'a> {
    /// Relative to the work tree.
    pub path: BString,
    pub before: &'a File,
    /// What was written over it.
    pub after: Option<&'a File>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// A commit or the stash has it, or it was only edited further.
    Kept,
    /// Its changes since the last commit are gone.
    Edited,
    Untracked,
}

impl Git {
    /// `before` and `after` are the saved trees of the repository's common folder.
    pub fn standing(
        &self,
        content: &Content,
        dirs: &GitDirs,
        [before, after]: [&Node; 2],
        files: &[Lost],
    ) -> Result<Vec<Standing>> {
        let reader = Reader::new(content);
        let nest = dirs.own.strip_prefix(&dirs.common).map_err(|_| Error::Unreadable(dirs.own.clone()))?;
        let (old, new) = (Repo::new(&reader, before.clone()), Repo::new(&reader, after.clone()));
        if !old.is_sound() || !new.is_sound() {
            return Err(Error::Unreadable(dirs.common.clone()));
        }
        let (hash, nest) = (new.format().hash, name_bytes(nest.as_os_str()));
        let database = Database::of_real(self, &dirs.common, hash)?;
        let head =
            |repo: &std::rc::Rc<Repo>| repo.nested(Nested::Worktrees, nest).head_commit().map(String::from);
        let mut commits: BTreeSet<_> = head(&old).into_iter().chain(head(&new)).collect();
        if let Some((old, new)) = old.refs().zip(new.refs()).filter(|_| before != after) {
            let moved = new.map.iter().filter(|(name, target)| old.map.get(*name) != Some(target));
            for (_, target) in moved.filter(|(name, _)| !name.starts_with(b"refs/remotes/")).take(MAX_COMMITS)
            {
                if let RefTarget::Object(commit) = target {
                    // A stash keeps untracked files in a parent.
                    commits.extend(database.parents(commit).into_iter().chain([commit.clone()]));
                }
            }
        }
        reader.check()?;

        let paths: Vec<_> = files.iter().map(|file| &file.path).collect();
        let versions: Vec<_> =
            commits.iter().filter_map(|commit| database.committed(commit, &paths).ok()).collect();
        // As it is and as git would store it on a machine that converts line endings.
        let names = |file: &File| {
            let bytes = content.get(file.content.ok().filter(|_| file.size <= MAX_READ)?).ok()?;
            Some([blob_name(hash, &bytes), blob_name(hash, &bytes.replace("\r\n", "\n"))])
        };
        let judge = |(at, file): (usize, &Lost)| {
            let committed: Vec<_> = versions.iter().filter_map(|all| Some(&all[at].as_ref()?.1)).collect();
            let is_gits =
                |after| names(after).is_some_and(|names| names.iter().any(|name| database.has(name)));
            let is_pointer =
                |name: &[u8]| database.blob(name).is_ok_and(|blob| blob.starts_with(LFS_POINTER));
            match committed.first() {
                _ if file.after.is_some_and(|after| !is_gits(after)) => Standing::Kept,
                None => Standing::Untracked,
                Some(first) => match names(file.before) {
                    Some(own) if !committed.iter().any(|name| own.contains(name)) && !is_pointer(first) => {
                        Standing::Edited
                    }
                    _ => Standing::Kept,
                },
            }
        };
        Ok(files.iter().enumerate().map(judge).collect())
    }
}

fn blob_name(hash: HashKind, bytes: &[u8]) -> Vec<u8> {
    let header = format!("blob {}\0", bytes.len());
    match hash {
        HashKind::Sha1 => sha1::Sha1::new().chain_update(header).chain_update(bytes).finalize().to_vec(),
        _ => sha2::Sha256::new().chain_update(header).chain_update(bytes).finalize().to_vec(),
    }
}
