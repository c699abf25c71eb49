//! Reads objects through a scratch repository that borrows the real one's and can be given saved
//! ones. So it works whatever state the real one is in, and never writes to it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use backstep_model::{RawPath, name_bytes, name_of};
use backstep_store::{Content, private};
use bstr::BString;
use git2::{ObjectFormat, ObjectType, Odb, Oid, Repository};
use tempfile::TempDir;

use crate::format::HashKind;
use crate::format::index::{Entry, Index, SUBMODULE_MODE, TREE_MODE};
use crate::saved::Holder;
use crate::{Error, Git, Result};

/// A path's mode and object in a commit.
type Committed = (u32, Vec<u8>);

pub struct Database<Scratch = TempDir> {
    repo: Repository,
    real: PathBuf,
    scratch: Scratch,
}

impl Database<Option<TempDir>> {
    /// Only the real objects, which is quick enough for a hook.
    pub fn of_real(git: &Git, real: &Path, hash: HashKind) -> Result<Self> {
        let objects = real.join("objects");
        // This way in takes no other path than text.
        let Some(objects) = objects.to_str() else {
            let Database { repo, real, scratch } = Database::open(git, real, hash)?;
            return Ok(Self { repo, real, scratch: Some(scratch) });
        };
        let format = if hash == HashKind::Sha1 { ObjectFormat::Sha1 } else { ObjectFormat::Sha256 };
        let repo = Odb::new_ext(format)
            .and_then(|odb| odb.add_disk_alternate(objects).and_then(|()| Repository::from_odb(odb)));
        Ok(Self { repo: repo.map_err(Error::git2(real))?, real: real.to_owned(), scratch: None })
    }
}

impl Database {
    pub fn open(git: &Git, real: &Path, hash: HashKind) -> Result<Self> {
        private::create_dir(&git.scratch)?;
        let scratch = tempfile::tempdir_in(&git.scratch).map_err(Error::io(&git.scratch))?;
        let dir = scratch.path();
        let format = if hash == HashKind::Sha1 { "sha1" } else { "sha256" };
        let config = format!("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {format}\n");
        let create = || {
            for folder in ["refs", "objects/info", "objects/pack"] {
                fs::create_dir_all(dir.join(folder))?;
            }
            fs::write(dir.join("HEAD"), "ref: refs/heads/main\n")?;
            fs::write(dir.join("config"), config)?;
            fs::write(dir.join("objects/info/alternates"), name_bytes(real.join("objects").as_os_str()))
        };
        create().map_err(Error::io(dir))?;
        let repo = Repository::open_bare(dir).map_err(Error::git2(dir))?;
        Ok(Self { repo, real: real.to_owned(), scratch })
    }

    /// Copies in the saved holders that the real repository does not have.
    pub fn add<'h, 'r: 'h>(
        &self,
        content: &Content,
        holders: impl IntoIterator<Item = &'h Holder<'r>>,
    ) -> Result<()> {
        for holder in holders.into_iter().filter(|holder| holder.is_saved()) {
            let is_in = |dir: &Path| holder.files.iter().all(|(path, _)| dir.join(name_of(path)).exists());
            if is_in(&self.real) || is_in(self.scratch.path()) {
                continue;
            }
            for (path, node) in &holder.files {
                let path = self.scratch.path().join(name_of(path));
                let file =
                    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(&path));
                if let Some(Ok(hash)) = node.as_file().map(|file| file.content) {
                    content.copy_to(hash, &mut file.map_err(Error::io(&path))?)?;
                }
            }
        }
        self.repo.odb().and_then(|odb| odb.refresh()).map_err(Error::git2(&self.real))
    }
}

impl<Scratch> Database<Scratch> {
    pub fn has(&self, object: &[u8]) -> bool {
        Oid::from_bytes(object).is_ok_and(|object| self.repo.odb().is_ok_and(|odb| odb.exists(object)))
    }

    pub fn blob(&self, object: &[u8]) -> Result<Vec<u8>> {
        let blob = Oid::from_bytes(object).and_then(|object| self.repo.find_blob(object));
        blob.map(|blob| blob.content().to_vec()).map_err(|_| Error::NoObject(hex::encode(object)))
    }

    /// Whether it is a commit that has a parent which is not there.
    pub fn lacks_parent(&self, commit: &[u8]) -> bool {
        let commit = Oid::from_bytes(commit).and_then(|commit| self.repo.find_commit(commit));
        commit.is_ok_and(|commit| commit.parent_ids().any(|parent| !self.has(parent.as_bytes())))
    }

    /// In hex. None for what is no commit.
    pub fn parents(&self, commit: &str) -> Vec<String> {
        let commit =
            Oid::from_str_ext(commit, self.repo.object_format()).and_then(|name| self.repo.find_commit(name));
        commit
            .map(|commit| commit.parent_ids().map(|parent| parent.to_string()).collect())
            .unwrap_or_default()
    }

    /// What `commit` has at each of `paths`.
    pub fn committed(&self, commit: &str, paths: &[&BString]) -> Result<Vec<Option<Committed>>> {
        let name = Oid::from_str_ext(commit, self.repo.object_format());
        let tree = name.and_then(|name| self.repo.find_commit(name)?.tree());
        let tree = tree.map_err(|_| Error::NoObject(commit.into()))?;
        let at = |path: &&BString| {
            let entry = tree.get_path(&RawPath::from_bytes(path)).ok()?;
            let mode = entry.filemode() as u32;
            (mode != TREE_MODE).then(|| (mode, entry.id().as_bytes().to_vec()))
        };
        Ok(paths.iter().map(at).collect())
    }

    /// Replaces each folder of a sparse index with the files in it.
    pub fn expand(&self, index: &mut Index) -> Result<()> {
        let (mut folders, mut files): (Vec<_>, Vec<_>) =
            index.entries.iter().cloned().partition(|entry| entry.mode == TREE_MODE);
        while let Some(folder) = folders.pop() {
            let tree = Oid::from_bytes(&folder.object).and_then(|tree| self.repo.find_tree(tree));
            for child in &tree.map_err(|_| Error::NoObject(hex::encode(&folder.object)))? {
                let mode = child.filemode() as u32;
                let (list, end) = if mode == TREE_MODE { (&mut folders, "/") } else { (&mut files, "") };
                let path = [&folder.path, child.name_bytes(), end.as_bytes()].concat();
                list.push(Entry::new(path.into(), mode, child.id().as_bytes().to_vec(), true));
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        index.entries = files;
        Ok(())
    }

    /// Whether `object` and all that it leads to are there, given that this holds for the commits in
    /// `trusted`. `checked` collects what has passed, so that it is not walked twice.
    pub fn is_whole(&self, object: &[u8], trusted: &[Vec<u8>], checked: &mut HashSet<Oid>) -> bool {
        let whole = Oid::from_bytes(object).and_then(|object| self.walk(object, trusted, checked)).is_ok();
        if !whole {
            checked.clear();
        }
        whole
    }

    fn walk(&self, start: Oid, trusted: &[Vec<u8>], checked: &mut HashSet<Oid>) -> Result<(), git2::Error> {
        let (odb, mut unvisited) = (self.repo.odb()?, vec![start]);
        while let Some(object) = unvisited.pop() {
            if !checked.insert(object) {
                continue;
            }
            match odb.read_header(object)?.1 {
                ObjectType::Tag => unvisited.push(self.repo.find_tag(object)?.target_id()),
                ObjectType::Tree => {
                    let tree = self.repo.find_tree(object)?;
                    let own = tree.iter().filter(|child| child.filemode() as u32 != SUBMODULE_MODE);
                    unvisited.extend(own.map(|child| child.id()));
                }
                ObjectType::Commit => {
                    let mut history = self.repo.revwalk()?;
                    history.push(object)?;
                    for tip in trusted {
                        // A ref may name a blob, which hides nothing.
                        let _ = history.hide(Oid::from_bytes(tip)?);
                    }
                    for commit in history {
                        let commit = self.repo.find_commit(commit?)?;
                        checked.insert(commit.id());
                        unvisited.push(commit.tree_id());
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
