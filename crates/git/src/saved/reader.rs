//! Reads saved trees. What cannot be read counts as unknown, so one bad blob costs only what it held.

use std::cell::RefCell;
use std::collections::BTreeMap;

use backstep_model::{Change, Node, RawPath};
use backstep_store::tree::{self, Difference, Finder};
use backstep_store::{Content, Error};
use bstr::BString;

pub struct Reader<'a> {
    pub content: &'a Content,
    finder: RefCell<Finder<'a>>,
    failure: RefCell<Option<Error>>,
}

#[derive(Default)]
pub struct Listing {
    /// Everything but folders, by its path from the top.
    pub files: BTreeMap<BString, Node>,
    /// Part of it was never seen, or lies behind a link.
    pub has_holes: bool,
}

pub fn join(folder: &[u8], name: &[u8]) -> BString {
    bstr::join("/", [folder, name].into_iter().filter(|part| !part.is_empty())).into()
}

impl<'a> Reader<'a> {
    pub fn new(content: &'a Content) -> Self {
        Self { content, finder: RefCell::new(Finder::new(content)), failure: RefCell::default() }
    }

    /// Fails if the store itself failed at any point, since the answers were then too gloomy.
    pub fn check(&self) -> crate::Result<()> {
        self.failure.take().map_or(Ok(()), |failure| Err(failure.into()))
    }

    fn note<T>(&self, result: Result<T, Error>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(Error::Damaged(_)) => {}
            Err(failure) => drop(self.failure.replace(Some(failure))),
        }
        None
    }

    pub fn at(&self, top: &Node, path: impl AsRef<[u8]>) -> Node {
        let found = self.finder.borrow_mut().find(top, &RawPath::from_bytes(path.as_ref()));
        self.note(found).unwrap_or(Node::Unknown)
    }

    pub fn bytes(&self, node: &Node) -> Option<Vec<u8>> {
        self.note(self.content.get(node.as_file()?.content.ok()?))
    }

    /// Whether something is, or may be, there that cannot be read.
    pub fn is_unsaved(&self, node: &Node) -> bool {
        *node == Node::Unknown || (node.as_file().is_some() && self.bytes(node).is_none())
    }

    pub fn entries(&self, node: &Node) -> Vec<(BString, Node)> {
        self.listing(node).unwrap_or_default()
    }

    fn listing(&self, node: &Node) -> Option<Vec<(BString, Node)>> {
        let mut finder = self.finder.borrow_mut();
        Some(self.note(finder.tree(node.as_dir()?))??.0.clone())
    }

    /// The files beneath `path`.
    pub fn list(&self, top: &Node, path: impl AsRef<[u8]>) -> Listing {
        let start = self.at(top, &path);
        let mut listing = Listing { has_holes: matches!(start, Node::Link(_)), ..Listing::default() };
        let mut unvisited = vec![(BString::from(path.as_ref()), start)];
        while let Some((path, node)) = unvisited.pop() {
            match &node {
                Node::Dir(dir) => {
                    let entries = self.listing(&node);
                    listing.has_holes |= !dir.complete || entries.is_none();
                    unvisited
                        .extend(entries.into_iter().flatten().map(|(name, node)| (join(&path, &name), node)));
                }
                Node::File(_) | Node::Link(_) => drop(listing.files.insert(path, node)),
                Node::Unknown => listing.has_holes = true,
                Node::Absent | Node::Special => {}
            }
        }
        listing
    }

    pub fn diff(&self, path: &[u8], before: &Node, after: &Node) -> Vec<Change> {
        let found = tree::diff(self.content, &RawPath::from_bytes(path), before, after, &tree::no_units);
        let changes = self.note(found).into_iter().flatten().map(Difference::into_change);
        changes
            .map(|change| Change {
                path: RawPath::from_bytes(&backstep_model::slashed(&change.path)),
                ..change
            })
            .collect()
    }
}
