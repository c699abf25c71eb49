//! The refs of a saved git folder, however they are stored.

use std::collections::BTreeSet;

use backstep_model::Node;
use backstep_model::git::RefTarget;
use bstr::{BString, ByteSlice};

use super::{Repo, join};
use crate::format::refs::{RefMap, parse_loose, parse_packed};
use crate::format::reftable::{Part, Stack};
use crate::layout::{HEAD, is_ref_name};

const MAX_SYMBOLIC_DEPTH: usize = 5;

#[derive(Default)]
pub struct Refs {
    /// HEAD included. In a reftable, so are `ORIG_HEAD` and its kind, which otherwise are plain files.
    pub map: RefMap,
    /// Loose refs that hold nonsense.
    pub damaged: BTreeSet<BString>,
    /// HEAD and the tables of refs make sense.
    pub usable: bool,
}

impl Repo<'_> {
    /// `None` unless all of them were saved: a ref that was missed must not pass for one that was absent.
    pub fn refs(&self) -> Option<&Refs> {
        let read = || {
            if self.format?.reftable { self.table_refs() } else { self.file_refs() }
        };
        self.refs.get_or_init(read).as_ref()
    }

    fn file_refs(&self) -> Option<Refs> {
        let hash = self.format().hash;
        let packed = match self.at("packed-refs") {
            Node::Absent => Some(RefMap::new()),
            node => parse_packed(&self.reader.bytes(&node)?, hash),
        };
        let Some(map) = packed else {
            return Some(Refs::default());
        };
        let mut refs = Refs { map, ..Refs::default() };
        let loose = Some(self.reader.list(&self.node, "refs")).filter(|listing| !listing.has_holes)?;
        for (name, node) in loose.files.into_iter().chain([(HEAD.into(), self.at(HEAD))]) {
            let target = match &node {
                _ if !is_ref_name(&name) => continue,
                Node::Link(link) => parse_loose(&[b"ref:", link.target.as_slice()].concat(), hash),
                Node::File(_) | Node::Unknown => parse_loose(&self.reader.bytes(&node)?, hash),
                _ => None,
            };
            refs.map.remove(&name);
            match target {
                Some(target) => drop(refs.map.insert(name, target)),
                None => drop(refs.damaged.insert(name)),
            }
        }
        refs.usable = refs.map.contains_key(HEAD.as_bytes());
        Some(refs)
    }

    fn table_refs(&self) -> Option<Refs> {
        let Some(stack) = self.stack(Part::Refs) else {
            let tables = self.reader.list(&self.node, "reftable");
            let unsaved = tables.has_holes || tables.files.values().any(|node| self.reader.is_unsaved(node));
            return (!unsaved).then(Refs::default);
        };
        // The file is a placeholder, but git does not recognise the folder without it.
        let head = self.at(HEAD);
        let has_head = self.reader.is_unsaved(&head)
            || self.reader.bytes(&head).is_some_and(|bytes| bytes.starts_with(b"ref: refs/"));
        let usable = has_head && stack.refs.contains_key(HEAD.as_bytes());
        Some(Refs { map: stack.refs, damaged: BTreeSet::new(), usable })
    }

    pub(super) fn stack(&self, part: Part) -> Option<Stack> {
        Stack::read(part, &|name| self.read(join(b"reftable", name)))
    }

    /// All that can be told where [`Self::refs`] cannot be read.
    pub fn has_other_ref_files(&self, other: &Self) -> bool {
        [HEAD, "refs", "packed-refs", "reftable"].iter().any(|place| !self.changes(other, place).is_empty())
    }

    /// The refs that HEAD can name: a linked worktree's are its repository's.
    fn shared_refs(&self) -> Option<&Refs> {
        self.common.as_deref().unwrap_or(self).refs()
    }

    /// The commit that is checked out, or `None` before the first.
    pub fn head_commit(&self) -> Option<&str> {
        resolve(&self.refs()?.map, &self.shared_refs()?.map)
    }
}

/// The commit that the HEAD in `own` leads to.
pub fn resolve<'a>(own: &'a RefMap, shared: &'a RefMap) -> Option<&'a str> {
    let mut target = own.get(HEAD.as_bytes())?;
    for _ in 0..MAX_SYMBOLIC_DEPTH {
        match target {
            RefTarget::Object(object) => return Some(object),
            RefTarget::Symbolic(name) => target = own.get(name.as_bstr()).or_else(|| shared.get(name))?,
        }
    }
    None
}
