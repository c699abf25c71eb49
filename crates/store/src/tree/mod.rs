//! Folder listings in the content store. A listing names its subfolders' listings by hash, so two
//! states share whatever did not change, and comparing them costs only as much as the change.

mod diff;
mod graft;
mod rewrite;

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use backstep_model::{Dir, File, Hash, Meta, Node, Stamps, name_bytes, name_of};
use bstr::BString;
use serde::{Deserialize, Serialize};

pub use self::diff::{Difference, IsUnit, diff, expand, no_units};
pub use self::graft::{Edit, graft};
pub use self::rewrite::Rewriter;
use crate::content::rename_packed;
use crate::{Content, Error, Result};

/// Entries sorted by the bytes of their names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree(pub Vec<(BString, Node)>);

impl Tree {
    pub fn read(content: &Content, dir: &Dir) -> Result<Self> {
        let mut tree: Self =
            postcard::from_bytes(&content.get_listing(dir.tree)?).map_err(|_| Error::Damaged(dir.tree))?;
        for (_, node) in &mut tree.0 {
            rename_packed(node, |name| content.packed_as(name))?;
        }
        Ok(tree)
    }

    /// `None` for a damaged listing, for callers that can treat the folder as never seen.
    pub fn read_if_sound(content: &Content, dir: &Dir) -> Result<Option<Self>> {
        match Self::read(content, dir) {
            Err(Error::Damaged(_)) => Ok(None),
            other => other.map(Some),
        }
    }

    pub fn save(&self, content: &Content) -> Result<Hash> {
        content.put_listing(&postcard::to_stdvec(self).map_err(Error::record)?)
    }

    /// See [`Dir::stamps`].
    pub fn stamps(&self) -> Option<Hash> {
        let mut stamps = Stamps::default();
        for (name, node) in &self.0 {
            let is_read = |file: &&File| file.content.is_ok_and(|hash| !hash.is_provisional());
            let file = node.as_file().filter(is_read).filter(|it| !it.stamp.racy && !it.is_database())?;
            stamps.add(name, file.size, &file.meta, &file.stamp);
        }
        Some(stamps.digest())
    }

    pub fn get(&self, name: &[u8]) -> Option<&Node> {
        let at = self.0.binary_search_by(|(entry, _)| entry.as_slice().cmp(name)).ok()?;
        Some(&self.0[at].1)
    }
}

/// The top of the file system, whose listing is `tree`.
pub fn root(tree: Option<Hash>) -> Node {
    tree.map_or(Node::Unknown, |tree| {
        Node::Dir(Dir { meta: Meta::default(), tree, complete: false, rebuildable: false, stamps: None })
    })
}

/// What a name is when `parent` has no entry for it.
fn missing_from(parent: &Node) -> Node {
    match parent {
        Node::Unknown | Node::Special | Node::Dir(Dir { complete: false, .. }) => Node::Unknown,
        _ => Node::Absent,
    }
}

/// On Windows the top holds drives and shares, under names such as `C:\` that make a whole path when joined.
fn names(path: &Path) -> impl Iterator<Item = &[u8]> {
    path.components().filter_map(|part| match part {
        Component::RootDir => None,
        Component::Prefix(_) => path.ancestors().last().map(|top| name_bytes(top.as_os_str())),
        name => Some(name_bytes(name.as_os_str())),
    })
}

/// Finds paths, reading each listing once.
pub struct Finder<'a> {
    content: &'a Content,
    trees: HashMap<Hash, Option<Tree>>,
}

impl<'a> Finder<'a> {
    pub fn new(content: &'a Content) -> Self {
        Self { content, trees: HashMap::new() }
    }

    /// What is at `path` beneath `top`. Whatever lies under a damaged listing is unknown.
    pub fn find(&mut self, top: &Node, path: &Path) -> Result<Node> {
        names(path).try_fold(top.clone(), |parent, name| self.child(&parent, name))
    }

    /// The edits that make another tree hold what `top` has at `path`.
    pub fn edits_for(&mut self, top: &Node, path: &Path) -> Result<Vec<(PathBuf, Edit)>> {
        let (mut edits, mut at, mut node) = (Vec::new(), PathBuf::from("/"), top.clone());
        for name in names(path) {
            node = self.child(&node, name)?;
            at.push(name_of(name));
            match &node {
                Node::Dir(dir) if at != path => edits.push((at.clone(), Edit::Through(dir.meta.clone()))),
                // A folder above it may be what is missing.
                _ => return Ok([edits, vec![(at, Edit::Set(node))]].concat()),
            }
        }
        Ok(edits)
    }

    pub fn child(&mut self, parent: &Node, name: &[u8]) -> Result<Node> {
        let Node::Dir(dir) = parent else { return Ok(missing_from(parent)) };
        Ok(match self.tree(dir)? {
            Some(tree) => tree.get(name).cloned().unwrap_or_else(|| missing_from(parent)),
            None => Node::Unknown,
        })
    }

    pub fn tree(&mut self, dir: &Dir) -> Result<Option<&Tree>> {
        if !self.trees.contains_key(&dir.tree) {
            self.trees.insert(dir.tree, Tree::read_if_sound(self.content, dir)?);
        }
        Ok(self.trees[&dir.tree].as_ref())
    }
}

/// Visits `node` and, where `visit` says so, what is beneath it, parents first.
pub fn walk(
    content: &Content,
    path: &Path,
    node: &Node,
    visit: &mut dyn FnMut(&Path, &Node) -> bool,
) -> Result<()> {
    if let (true, Node::Dir(dir)) = (visit(path, node), node) {
        for (name, child) in Tree::read(content, dir)?.0 {
            walk(content, &path.join(name_of(&name)), &child, visit)?;
        }
    }
    Ok(())
}
