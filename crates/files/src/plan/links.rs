//! Following files by inode: hard links, and moves.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use backstep_model::{File, FileStep, Node};
use backstep_store::{Error, Result, tree};

use super::Planner;

fn inode(file: &File) -> (u64, u64) {
    (file.stamp.device, file.stamp.inode)
}

/// Inode numbers are reused, so the bytes and the time must agree too.
fn identity(file: &File) -> impl std::hash::Hash + Eq + use<> {
    (inode(file), file.content.ok(), file.meta.mtime)
}

impl Planner<'_> {
    /// A file that was too large to save and was merely moved is still there, under its new name.
    pub(super) fn adopt_moved_files(&mut self) {
        let key = |file: &File| (inode(file), file.size, file.meta.mtime);
        let present = self.slots.values().filter_map(|slot| slot.present.as_file());
        let saved: HashMap<_, _> = present.filter_map(|file| Some((key(file), file.content.ok()?))).collect();
        for slot in self.slots.values_mut() {
            if let Node::File(file @ File { content: Err(_), .. }) = &mut slot.target
                && let Some(&hash) = saved.get(&key(file))
            {
                file.content = Ok(hash);
            }
        }
    }

    /// Makes files that shared an inode share one again.
    pub(super) fn relink(&mut self, steps: &mut [FileStep], search: &[PathBuf]) -> Result<()> {
        let mut wanted = Vec::new();
        for step in steps {
            let Node::File(to) = &step.to else { continue };
            if to.stamp.links < 2 || step.to.same_body(&step.from) {
                continue;
            }
            step.in_place =
                step.from.as_file().is_some_and(|from| from.stamp.links > 1 && inode(from) == inode(to));
            if !step.merged {
                wanted.push((identity(to), step));
            }
        }
        let mut sources: HashMap<_, Option<PathBuf>> = HashMap::new();
        for (_, step) in &wanted {
            if let Node::File(to) = &step.to {
                let source = sources.entry(identity(to)).or_default();
                if step.in_place {
                    source.get_or_insert_with(|| step.path.to_path_buf());
                }
            }
        }
        for folder in search.iter().filter(|_| !wanted.is_empty()) {
            let node = self.finder.find(self.present, folder)?;
            let mut note = |path: &Path, node: &Node| {
                if let Some(source) = node.as_file().and_then(|file| sources.get_mut(&identity(file)))
                    && !self.slots.get(path).is_some_and(|slot| slot.changes())
                {
                    source.get_or_insert_with(|| path.to_owned());
                }
                true
            };
            match tree::walk(self.content, folder, &node, &mut note) {
                // At worst, a link comes back as a copy.
                Ok(()) | Err(Error::Damaged(_)) => {}
                Err(other) => return Err(other),
            }
        }
        for (identity, step) in wanted.into_iter().filter(|(_, step)| !step.in_place) {
            match sources.entry(identity).or_default() {
                Some(source) => step.link_to = Some(source.as_path().into()),
                first => *first = Some(step.path.to_path_buf()),
            }
        }
        Ok(())
    }
}
