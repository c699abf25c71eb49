//! Which objects a saved git folder holds, and in which files.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use backstep_model::{Change, Node};
use bstr::{BString, ByteSlice};

use super::{Reader, Repo};
use crate::format::HashKind;
use crate::format::pack_index::PackIndex;
use crate::layout::{ALTERNATES, LARGE_FILE_STORES};

/// A pack needs the first two. Bitmaps and other caches are left for git to make again.
const PACK_FILES: [&str; 6] = ["pack", "idx", "keep", "mtimes", "promisor", "rev"];

/// A loose object, or a pack with its companions.
pub struct Holder<'a> {
    reader: &'a Reader<'a>,
    hash: HashKind,
    /// By path from the git folder.
    pub files: Vec<(BString, Node)>,
    loose: Option<Vec<u8>>,
    index: OnceCell<Option<PackIndex>>,
}

impl Holder<'_> {
    /// The path of its first file, which is the same in every state that has it.
    pub fn name(&self) -> &BString {
        &self.files[0].0
    }

    fn file(&self, extension: &str) -> Option<&Node> {
        self.files.iter().find(|(path, _)| path.ends_with_str(extension)).map(|(_, node)| node)
    }

    fn index(&self) -> Option<&PackIndex> {
        self.index
            .get_or_init(|| PackIndex::parse(&self.reader.bytes(self.file(".idx")?)?, self.hash))
            .as_ref()
    }

    pub fn contains(&self, object: &[u8]) -> bool {
        self.loose.as_deref() == Some(object) || self.index().is_some_and(|index| index.contains(object))
    }

    pub fn is_saved(&self) -> bool {
        self.files.iter().all(|(_, node)| node.as_file().is_some_and(|file| file.content.is_ok()))
    }

    /// Whether `other` is without some of its objects. A pack whose list cannot be read may hold anything.
    fn outlasts(&self, other: &Inventory) -> bool {
        match (&self.loose, self.index()) {
            (Some(object), _) => !other.contains(object),
            (None, Some(index)) => !index.objects().all(|object| other.contains(object)),
            (None, None) => true,
        }
    }
}

pub struct Inventory<'a> {
    loose: BTreeMap<Vec<u8>, Holder<'a>>,
    /// By path without the extension.
    packs: BTreeMap<Vec<u8>, Holder<'a>>,
}

impl<'a> Inventory<'a> {
    pub fn of(repo: &Repo<'a>) -> Self {
        let (reader, hash) = (repo.reader, repo.format().hash);
        let holder = |loose| Holder { reader, hash, files: Vec::new(), loose, index: OnceCell::new() };
        let (mut loose, mut packs) = (BTreeMap::new(), BTreeMap::new());
        for (path, node) in reader.list(&repo.node, "objects").files {
            let found = match (loose_name(&path), pack_stem(&path)) {
                (Some(name), _) => loose.entry(name.clone()).or_insert_with(|| holder(Some(name))),
                (_, Some(stem)) => packs.entry(stem.to_vec()).or_insert_with(|| holder(None)),
                _ => continue,
            };
            found.files.push((path, node));
        }
        packs.retain(|_, pack: &mut Holder| pack.file(".pack").and(pack.file(".idx")).is_some());
        Self { loose, packs }
    }

    pub fn contains(&self, object: &[u8]) -> bool {
        self.loose.contains_key(object) || self.packs.values().any(|pack| pack.contains(object))
    }

    pub fn holders(&self) -> impl Iterator<Item = &Holder<'a>> {
        self.loose.values().chain(self.packs.values())
    }

    /// The holders of objects that `later` has lost. Objects that were only repacked are not lost.
    pub fn lost_in(self, later: &Repo, inventory: &Inventory) -> Vec<Holder<'a>> {
        let packs = self.packs.into_iter().filter(|(stem, _)| !inventory.packs.contains_key(stem));
        let is_gone = |holder: &Holder| holder.files.iter().any(|(path, _)| later.at(path) == Node::Absent);
        let holders = self.loose.into_values().chain(packs.map(|(_, pack)| pack));
        holders.filter(|holder| is_gone(holder) && holder.outlasts(inventory)).collect()
    }
}

fn loose_name(path: &[u8]) -> Option<Vec<u8>> {
    let (first, rest) = path.strip_prefix(b"objects/")?.split_once_str("/")?;
    hex::decode([first, rest].concat()).ok().filter(|name| first.len() == 2 && name.len() >= 20)
}

fn pack_stem(path: &[u8]) -> Option<&[u8]> {
    let name = path.strip_prefix(b"objects/pack/")?;
    let (stem, extension) = path.rsplit_once_str(".")?;
    let is_unfinished = name.starts_with(b".tmp") || name.starts_with(b"tmp_");
    let is_known = PACK_FILES.iter().any(|known| extension == known.as_bytes());
    (is_known && !is_unfinished && !name.starts_with(b"multi-pack-index")).then_some(stem)
}

/// Whether a path from the git folder holds objects, or is a folder of them.
pub fn is_object_file(path: &[u8]) -> bool {
    let is_folder = path.strip_prefix(b"objects/").is_some_and(|name| name.len() == 2 || name == b"pack");
    let in_store =
        |store: &&str| backstep_model::overlap(&backstep_model::RawPath::from_bytes(path), store.as_ref());
    is_folder
        || loose_name(path).is_some()
        || pack_stem(path).is_some()
        || LARGE_FILE_STORES.iter().any(in_store)
}

impl<'a> Repo<'a> {
    /// The holders of the objects that `after` no longer has.
    pub fn pruned(&self, after: &Repo) -> Vec<Holder<'a>> {
        let removed = |change: &Change| change.before.exists() && !change.before.same_body(&change.after);
        if !self.changes(after, "objects").iter().any(removed) {
            return Vec::new();
        }
        Inventory::of(self).lost_in(after, &Inventory::of(after))
    }

    /// Files of objects whose bytes differ in `after`, which git never does, and the caches changed with them.
    pub fn overwritten(&self, after: &Self) -> Vec<Change> {
        let folders = LARGE_FILE_STORES.iter().chain(&["objects"]);
        let mut changes: Vec<_> = folders.flat_map(|folder| self.changes(after, folder)).collect();
        changes.retain(|change| match (change.before.as_file(), change.after.as_file()) {
            _ if change.path.as_bytes() == ALTERNATES.as_bytes() => false,
            // Git touches a file whose object it was about to write again.
            (Some(old), Some(new)) if old.content.is_err() || new.content.is_err() => old.size != new.size,
            (Some(old), Some(new)) => old.content != new.content,
            _ => false,
        });
        let is_damage = |change: &Change| {
            let is_note = change
                .path
                .extension()
                .is_some_and(|end| end == "keep" || end == "mtimes" || end == "promisor");
            !is_note && is_object_file(change.path.as_bytes())
        };
        if changes.iter().any(is_damage) { changes } else { Vec::new() }
    }

    /// The contents kept by Git LFS and its kind that `later` no longer has.
    pub fn lost_large_files(&self, later: &Self) -> BTreeMap<BString, Node> {
        let changes = LARGE_FILE_STORES.iter().flat_map(|store| self.changes(later, store));
        let gone = changes.filter(|change| change.after == Node::Absent);
        gone.flat_map(|change| self.reader.list(&self.node, change.path.as_bytes()).files).collect()
    }
}
