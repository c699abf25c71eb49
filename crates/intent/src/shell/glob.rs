//! Matches a pattern against the disk.

use bstr::ByteSlice;

use super::analysis::Analysis;
use super::state::State;
use super::targets::is_virtual;
use super::text::{self, ANY, MANY, NAME, Text};
use super::{Kind, pattern};

/// Past these, a glob or a `find` stands for its whole folder.
pub const MAX_MATCHES: usize = 5000;
pub const MAX_VISITS: usize = 500_000;

impl Analysis<'_> {
    /// A folder's entries by name.
    pub fn entries(&self, folder: &[u8], state: &State) -> Vec<(Text, Kind)> {
        let path = self
            .locate(if folder.is_empty() { b"." } else { folder }, state)
            .map(|path| self.behind_new_links(path, true))
            .filter(|path| !is_virtual(path));
        let listed = path.map(|path| self.world.list(&path)).unwrap_or_default();
        let mut entries: Vec<_> =
            listed.into_iter().map(|(name, kind)| (text::from_os(name), kind)).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries
    }

    /// The matches, spelled as the shell would pass them.
    pub fn glob(&mut self, pattern: &[u8], state: &State) -> Vec<Text> {
        let mut found = self.matches(pattern, state);
        // In fish, `**` goes through folders even as part of a name, as in `**.md`.
        let parts: Vec<_> = pattern.split_str("/").collect();
        if parts.iter().any(|part| *part != b"**" && part.contains_str("**")) {
            let deepen =
                |part: &&[u8]| if *part == b"**" { part.to_vec() } else { part.replace("**", "*/**/*") };
            found.extend(self.matches(&Vec::from_iter(parts.iter().map(deepen)).join(&b'/'), state));
            found.sort();
            found.dedup();
        }
        found
    }

    fn matches(&mut self, pattern: &[u8], state: &State) -> Vec<Text> {
        let parts: Vec<_> = pattern.split_str("/").filter(|part| !part.is_empty()).collect();
        let fixed = parts.iter().take_while(|part| !pattern::is_wild(part)).count();
        let root = if pattern.starts_with(b"/") { b"/".to_vec() } else { Text::new() };
        let base = parts[..fixed].iter().fold(root, |path, part| text::join(&path, &pattern::literal(part)));
        if !text::is_known(&text::join(&state.cwd, pattern)) {
            return vec![text::join(&base, &[NAME])];
        }
        if matches!(parts[fixed..], [b"*" | b"**"]) {
            self.footprint.swept.extend(self.locate(&text::join(&base, b"."), state));
        }
        let (mut pending, mut found, mut visits) = (vec![(base.clone(), fixed)], Vec::new(), 0);
        while let Some((path, index)) = pending.pop() {
            if self.world.expired() {
                return vec![vec![ANY]];
            }
            if visits > MAX_VISITS || found.len() > MAX_MATCHES {
                return vec![text::join(&base, &[MANY])];
            }
            let Some(part) = parts.get(index) else {
                if !pattern.ends_with(b"/") {
                    found.push(path);
                } else if self
                    .locate(&path, state)
                    .is_some_and(|path| self.is_folder(&self.behind_new_links(path, true)))
                {
                    found.push([&path, &b"/"[..]].concat());
                }
                continue;
            };
            if !pattern::is_wild(part) {
                let next = text::join(&path, &pattern::literal(part));
                let on_disk = self.locate(&next, state).map(|next| self.behind_new_links(next, false));
                if on_disk.is_some_and(|next| self.world.kind(&next).is_some()) {
                    pending.push((next, index + 1));
                }
                continue;
            }
            let (recursive, last) = (*part == b"**", index + 1 == parts.len());
            if recursive && !last {
                pending.push((path.clone(), index + 1));
            }
            for (name, kind) in self.entries(&path, state) {
                visits += 1;
                if name.starts_with(b".") && !part.starts_with(b".") && !state.dotglob
                    || !pattern::matches(part, &name)
                {
                    continue;
                }
                let next = text::join(&path, &name);
                // `**` never descends through a link, so cycles end. Without globstar it is `*`, which does.
                if recursive && kind == Kind::Dir {
                    pending.push((next.clone(), index));
                }
                if last || kind == Kind::Link || kind == Kind::Dir && !recursive {
                    pending.push((next, index + 1));
                }
            }
        }
        found.sort();
        found.dedup();
        found
    }
}
