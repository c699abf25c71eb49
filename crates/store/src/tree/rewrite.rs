//! Changing every file of a tree, for many trees that share most of their listings.

use std::collections::HashMap;
use std::path::Path;

use backstep_model::{Dir, File, Hash, Node};

use super::{Edit, Finder, Tree, graft};
use crate::{Content, Result};

pub struct Rewriter<'a, F> {
    content: &'a Content,
    change: F,
    /// By a listing's old hash: its new one, and its stamps.
    done: HashMap<Hash, (Hash, Option<Hash>)>,
}

impl<'a, F: FnMut(&mut File)> Rewriter<'a, F> {
    pub fn new(content: &'a Content, change: F) -> Self {
        Self { content, change, done: HashMap::new() }
    }

    /// `top`, with the files at and beneath `path` changed.
    pub fn at(&mut self, top: &Node, path: &Path) -> Result<Node> {
        let old = Finder::new(self.content).find(top, path)?;
        let new = self.node(old.clone())?;
        if new == old {
            Ok(top.clone())
        } else {
            graft(self.content, top, [(path.to_owned(), Edit::Set(new))])
        }
    }

    fn node(&mut self, mut node: Node) -> Result<Node> {
        match &mut node {
            Node::File(file) => (self.change)(file),
            Node::Dir(dir) => (dir.tree, dir.stamps) = self.listing(dir)?,
            _ => {}
        }
        Ok(node)
    }

    fn listing(&mut self, dir: &Dir) -> Result<(Hash, Option<Hash>)> {
        let mut new = *self.done.get(&dir.tree).unwrap_or(&(dir.tree, dir.stamps));
        if !self.done.contains_key(&dir.tree)
            && let Some(old) = Tree::read_if_sound(self.content, dir)?
        {
            let entries = old.0.iter().map(|(name, node)| Ok((name.clone(), self.node(node.clone())?)));
            let tree = Tree(entries.collect::<Result<_>>()?);
            if tree != old {
                new = (tree.save(self.content)?, tree.stamps().filter(|_| dir.complete));
            }
            self.done.insert(dir.tree, new);
        }
        Ok(if new.0 == dir.tree { (dir.tree, dir.stamps) } else { new })
    }
}
