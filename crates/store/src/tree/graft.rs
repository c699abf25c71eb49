//! Setting paths in a tree, rewriting each listing on the way once.

use std::collections::BTreeMap;
use std::path::PathBuf;

use backstep_model::{Dir, Meta, Node};
use bstr::BString;

use super::{Tree, missing_from, names};
use crate::{Content, Result};

#[derive(Clone)]
pub enum Edit {
    Set(Node),
    /// A folder on the way to another edit. Its entries stay as they are known.
    Through(Meta),
}

#[derive(Default)]
struct Edits {
    here: Option<Edit>,
    below: BTreeMap<BString, Edits>,
}

/// Applies edits to `top`. An edit beneath another is applied on top of it.
pub fn graft(
    content: &Content,
    top: &Node,
    edits: impl IntoIterator<Item = (PathBuf, Edit)>,
) -> Result<Node> {
    let mut all = Edits::default();
    for (path, edit) in edits {
        names(&path).fold(&mut all, |at, name| at.below.entry(name.into()).or_default()).here = Some(edit);
    }
    apply(content, top.clone(), all)
}

fn apply(content: &Content, old: Node, edits: Edits) -> Result<Node> {
    let (node, meta) = match edits.here {
        // What was seen of the parent wins over a child that was seen at another moment.
        Some(Edit::Set(node)) if !matches!(node, Node::Dir(_) | Node::Unknown) => return Ok(node),
        Some(Edit::Set(node)) => (node, None),
        Some(Edit::Through(meta)) => (old, Some(meta)),
        None => (old, None),
    };
    if edits.below.is_empty() && meta.is_none() {
        return Ok(node);
    }
    let known = node.as_dir().map(|dir| Tree::read_if_sound(content, dir)).transpose()?.flatten();
    let complete = known.is_some() && missing_from(&node) == Node::Absent;
    let mut changed = known.is_none();
    let mut entries: BTreeMap<_, _> = known.unwrap_or_default().0.into_iter().collect();
    let missing = if complete { Node::Absent } else { Node::Unknown };
    for (name, edits) in edits.below {
        let before = entries.remove(&name).unwrap_or_else(|| missing.clone());
        let after = apply(content, before.clone(), edits)?;
        changed |= after != before;
        if after != missing {
            entries.insert(name, after);
        }
    }
    let old = node.as_dir();
    let (tree, stamps) = match old {
        Some(dir) if !changed => (dir.tree, dir.stamps),
        _ => {
            let listing = Tree(entries.into_iter().collect());
            (listing.save(content)?, listing.stamps().filter(|_| complete))
        }
    };
    let meta = match (old, meta) {
        // The time of a folder such as /tmp is nobody's business, and would rewrite the tree for nothing.
        (Some(dir), Some(meta)) if !complete && dir.meta.same_access(&meta) => dir.meta.clone(),
        (_, Some(meta)) => meta,
        (old, None) => old.map(|dir| dir.meta.clone()).unwrap_or_default(),
    };
    Ok(Node::Dir(Dir { meta, tree, complete, rebuildable: old.is_some_and(|dir| dir.rebuildable), stamps }))
}
