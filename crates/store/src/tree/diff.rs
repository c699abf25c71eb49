//! What differs between two states. Nothing is ever said about a path that either side did not see.

use std::collections::BTreeSet;
use std::path::Path;

use backstep_model::{Change, Node, name_of};

use super::{Tree, missing_from};
use crate::{Content, Result};

/// Picks out folders that are reported whole instead of being entered, given their listing.
pub type IsUnit<'a> = &'a dyn Fn(&Path, &Tree) -> bool;

pub fn no_units(_: &Path, _: &Tree) -> bool {
    false
}

pub enum Difference {
    Path(Change),
    /// A folder that `IsUnit` picked, with everything beneath it.
    Unit(Change),
}

impl Difference {
    pub fn into_change(self) -> Change {
        let (Self::Path(change) | Self::Unit(change)) = self;
        change
    }
}

/// The changes from `before` to `after`, which are both the state of `path`. Children come before
/// their folder, and a folder that came or went is one change.
pub fn diff(
    content: &Content,
    path: &Path,
    before: &Node,
    after: &Node,
    is_unit: IsUnit,
) -> Result<Vec<Difference>> {
    let mut differ = Differ { content, is_unit, found: Vec::new() };
    differ.compare(path, before, after, false)?;
    Ok(differ.found)
}

/// One change for each path that `change` covers, parents first. A folder in the result stands for
/// itself alone. A part that was never seen, or whose listing is damaged, shows as `Unknown`.
pub fn expand(
    content: &Content,
    change: Change,
    is_unit: IsUnit,
    emit: &mut dyn FnMut(Difference),
) -> Result<()> {
    if change.is_folder_metadata() {
        emit(Difference::Path(change));
        return Ok(());
    }
    let went = change.before.as_dir().is_some();
    let Some(dir) = change.before.as_dir().or(change.after.as_dir()) else {
        emit(Difference::Path(change));
        return Ok(());
    };
    let Some(tree) = Tree::read_if_sound(content, dir)? else {
        let (before, after) =
            if went { (Node::Unknown, change.after) } else { (change.before, Node::Unknown) };
        emit(Difference::Path(Change { before, after, ..change }));
        return Ok(());
    };
    if dir.complete && is_unit(&change.path, &tree) {
        emit(Difference::Unit(change));
        return Ok(());
    }
    let (parent, rebuildable) = (change.path.clone(), change.rebuildable);
    emit(Difference::Path(change));
    for (name, node) in tree.0.into_iter().filter(|(_, node)| !matches!(node, Node::Absent | Node::Special)) {
        let rebuildable = rebuildable || is_rebuildable(&node);
        let (before, after) = if went { (node, Node::Absent) } else { (Node::Absent, node) };
        let path = parent.join(name_of(&name)).into();
        expand(content, Change { path, before, after, rebuildable }, is_unit, emit)?;
    }
    Ok(())
}

fn is_rebuildable(node: &Node) -> bool {
    node.as_dir().is_some_and(|dir| dir.rebuildable)
}

struct Differ<'a> {
    content: &'a Content,
    is_unit: IsUnit<'a>,
    found: Vec<Difference>,
}

impl Differ<'_> {
    /// Returns whether the entry itself changed, rather than only something inside it.
    fn compare(&mut self, path: &Path, before: &Node, after: &Node, rebuildable: bool) -> Result<bool> {
        let rebuildable = rebuildable || is_rebuildable(before) || is_rebuildable(after);
        let change = |before: &Node| Change {
            path: path.into(),
            before: before.clone(),
            after: after.clone(),
            rebuildable,
        };
        match (before, after) {
            (Node::Unknown, _) | (_, Node::Unknown) => Ok(false),
            (Node::Absent | Node::Special, Node::Absent | Node::Special) => Ok(false),
            (Node::Dir(old), Node::Dir(new)) => {
                let mut entry_changed = false;
                if old.tree != new.tree {
                    let read = |dir| Tree::read_if_sound(self.content, dir);
                    let (Some(a), Some(b)) = (read(old)?, read(new)?) else { return Ok(false) };
                    if old.complete && new.complete && ((self.is_unit)(path, &a) || (self.is_unit)(path, &b))
                    {
                        self.found.push(Difference::Unit(change(before)));
                        return Ok(false);
                    }
                    let missing = (missing_from(before), missing_from(after));
                    for name in a.0.iter().chain(&b.0).map(|(name, _)| name).collect::<BTreeSet<_>>() {
                        let (x, y) = (a.get(name).unwrap_or(&missing.0), b.get(name).unwrap_or(&missing.1));
                        if x != y {
                            entry_changed |= self.compare(&path.join(name_of(name)), x, y, rebuildable)?;
                        }
                    }
                }
                let retimed = old.complete && entry_changed && old.meta.mtime != new.meta.mtime;
                if retimed || !old.meta.same_access(&new.meta) {
                    self.found.push(Difference::Path(change(before)));
                }
                Ok(false)
            }
            _ if before.same_state(after) => Ok(false),
            _ => {
                // A pipe or socket is not brought back, so what replaced it is simply new.
                let change = change(if before.exists() { before } else { &Node::Absent });
                let whole = match before.as_dir().or(after.as_dir()).filter(|dir| dir.complete) {
                    Some(dir) => Tree::read_if_sound(self.content, dir)?
                        .is_some_and(|tree| (self.is_unit)(path, &tree)),
                    None => false,
                };
                self.found.push(if whole { Difference::Unit(change) } else { Difference::Path(change) });
                Ok(true)
            }
        }
    }
}
