//! From a word in one of Windows's shells to the paths that it names, and what is done to them.

use backstep_os::spelling::fold;
use backstep_os::windows_path;
use bstr::ByteSlice;

use super::{HOLE, Session, Values, unknown};
use crate::shell::glob::MAX_MATCHES;
use crate::shell::targets::Role;
use crate::shell::text::{self, MANY, NAME};
use crate::shell::{Kind, pattern};

/// A listing may only be printed, so it must not cost much.
const MAX_VISITS: usize = 20_000;
const MAX_FOLDERS: usize = 8;

/// Which entries of a folder are meant.
#[derive(Default)]
pub struct Choice {
    /// None stands for all.
    pub patterns: Values,
    pub except: Values,
    pub is_deep: bool,
    pub only_files: bool,
    pub only_folders: bool,
}

pub fn is_wild(name: &str) -> bool {
    name.contains(['*', '?'])
}

fn is_everything(pattern: &str) -> bool {
    matches!(pattern, "*" | "*.*")
}

/// Brackets are a class to PowerShell and plain to cmd, so either reading counts.
fn matches(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (fold(pattern), fold(name));
    is_everything(&pattern)
        || pattern.contains(HOLE)
        || [pattern.replace('[', r"\["), pattern]
            .iter()
            .any(|one| pattern::matches(one.as_bytes(), name.as_bytes()))
}

pub fn join(folder: &str, name: &str) -> String {
    text::join(folder.as_bytes(), name.as_bytes()).to_str_lossy().into()
}

/// A path's folder and name.
pub fn split(path: &str) -> (&str, &str) {
    match path.trim_end_matches(['/', '\\']).rsplit_once(['/', '\\']) {
        Some(("", name)) => ("/", name),
        parts => parts.unwrap_or((".", path)),
    }
}

impl Choice {
    pub fn takes(&self, name: &str, kind: Kind) -> bool {
        let is_kind =
            if kind == Kind::Dir { !self.only_files } else { !self.only_folders || kind == Kind::Link };
        is_kind
            && (self.patterns.is_empty() || self.patterns.iter().any(|pattern| matches(pattern, name)))
            && !self.except.iter().any(|pattern| !pattern.contains(HOLE) && matches(pattern, name))
    }

    fn takes_every_name(&self) -> bool {
        self.patterns.is_empty() || self.patterns.iter().any(|pattern| is_everything(pattern))
    }
}

impl Session<'_, '_> {
    /// The absolute paths that a word may be, with any wildcards left in.
    pub(super) fn place(&self, word: &str) -> Values {
        let word = word.rsplit_once("FileSystem::").map_or(word, |(_, path)| path);
        let paths = if windows_path::split(word).is_some() {
            let distribution = self.environment("WSL_DISTRO_NAME").unwrap_or_default().concat();
            let path = if cfg!(windows) {
                windows_path::posix(word)
            } else {
                windows_path::in_wsl(word, &distribution)
            };
            path.map_or_else(unknown, |path| vec![path])
        } else {
            match word.split(['/', '\\']).next().and_then(|first| first.find(':')) {
                // `C:name` starts from a folder that each drive remembers.
                Some(1) => unknown(),
                // The registry, and PowerShell's other drives.
                Some(_) => Vec::new(),
                None if word.is_empty() || word.eq_ignore_ascii_case("nul") => Vec::new(),
                None => {
                    let slashed = word.replace('\\', "/");
                    let from = |folder: &String| match word.starts_with('\\') {
                        true if folder.starts_with(HOLE) => HOLE.into(),
                        true => [windows_path::top_of(folder).unwrap_or_default(), &slashed].concat(),
                        false => join(folder, &slashed),
                    };
                    self.memory.folders.iter().map(from).collect()
                }
            }
        };
        // A slash at the end does not lead through a link, as it would in bash.
        let trimmed = |path: &String| match path.trim_end_matches('/') {
            "" => "/".to_owned(),
            path => path.to_owned(),
        };
        paths.iter().map(trimmed).collect()
    }

    /// The same, with wildcards matched.
    pub(super) fn find(&mut self, word: &str) -> Values {
        self.place(word).iter().flat_map(|path| self.expand(path)).collect()
    }

    fn expand(&mut self, path: &str) -> Values {
        let is_class = path.contains('[') && self.kind(path).is_none();
        if !text::is_known(path.as_bytes()) || !is_wild(path) && !is_class || path.len() > text::MAX_PATH {
            return vec![path.into()];
        }
        let mut found = vec!["/".to_owned()];
        let mut parts = path.split('/').filter(|part| !part.is_empty()).peekable();
        while let Some(part) = parts.next() {
            let choice = Choice {
                patterns: vec![part.into()],
                only_folders: parts.peek().is_some(),
                ..Choice::default()
            };
            let mut next = Values::new();
            for folder in &found {
                if is_wild(part) || part.contains('[') {
                    next.extend(self.list(folder, &choice));
                }
                if !is_wild(part) {
                    next.push(join(folder, part));
                }
            }
            next.dedup();
            found = next;
        }
        found
    }

    /// What `choice` picks in an absolute folder. A folder that is picked stands for all that is in it.
    pub(super) fn list(&mut self, folder: &str, choice: &Choice) -> Values {
        let beneath = |hole| vec![text::beneath(folder.as_bytes(), hole).to_str_lossy().into_owned()];
        if !text::is_known(folder.as_bytes()) {
            return beneath(NAME);
        }
        let state = &self.memory.outer;
        if choice.takes_every_name() && !choice.only_files {
            let swept = self.analysis.locate(folder.as_bytes(), state);
            self.analysis.footprint.swept.extend(swept);
        } else if choice.takes_every_name() && choice.is_deep {
            return beneath(MANY);
        }
        let (mut pending, mut found, mut visits) = (vec![folder.to_owned()], Values::new(), 0);
        while let Some(at) = pending.pop() {
            if visits > MAX_VISITS || !self.analysis.step() {
                return beneath(NAME);
            }
            for (name, kind) in self.analysis.entries(at.as_bytes(), state) {
                let name = name.to_str_lossy();
                visits += 1;
                if choice.takes(&name, kind) {
                    found.push(join(&at, &name));
                } else if choice.is_deep && kind == Kind::Dir {
                    pending.push(join(&at, &name));
                }
            }
            if found.len() > MAX_MATCHES {
                return beneath(MANY);
            }
        }
        found
    }

    pub(super) fn kind(&self, path: &str) -> Option<Kind> {
        self.analysis.world.kind(&self.analysis.locate(path.as_bytes(), &self.memory.outer)?)
    }

    pub(super) fn is_folder(&self, path: &str) -> bool {
        self.analysis
            .locate(path.as_bytes(), &self.memory.outer)
            .is_some_and(|path| self.analysis.is_folder(&path))
    }

    /// `paths` are absolute.
    pub(super) fn touch(&mut self, paths: &[String], role: Role) {
        for path in paths {
            if !self.analysis.try_touch(path.as_bytes(), role, &self.memory.outer) {
                self.analysis.unresolved_command();
            }
        }
    }

    pub(super) fn touch_word(&mut self, word: &str, role: Role) {
        let paths = self.find(word);
        self.touch(&paths, role);
    }

    /// A copy or a move of absolute `sources`.
    pub(super) fn transfer(&mut self, sources: &[String], destination: &str, role: Role) {
        for destination in self.place(destination) {
            let is_folder = self.is_folder(&destination);
            let target = |source: &String| match is_folder {
                true => join(&destination, &text::basename(source.as_bytes()).to_str_lossy()),
                false => destination.clone(),
            };
            self.touch(&sources.iter().map(target).collect::<Values>(), Role::Overwrite);
        }
        self.touch(sources, role);
    }

    pub(super) fn rename(&mut self, sources: &[String], name: &str) {
        // `ren *.txt *.md` makes a name for each.
        let name = if is_wild(name) { (NAME as char).into() } else { split(name).1.to_owned() };
        self.touch(
            &sources.iter().map(|source| join(split(source).0, &name)).collect::<Values>(),
            Role::Write,
        );
        self.touch(sources, Role::Move);
    }

    /// Both shells go on after a change of folder that fails.
    pub(super) fn change_folder(&mut self, words: &[String], remembers: bool) {
        let old = self.memory.folders.clone();
        let mut new: Values = words.iter().flat_map(|word| self.find(word)).collect();
        if self.memory.is_branch || new.is_empty() || !new.iter().all(|folder| self.is_folder(folder)) {
            new.retain(|folder| !old.contains(folder));
            new.extend(old.iter().cloned());
        }
        self.memory.folder_stack.extend(remembers.then_some(old));
        self.memory.folders = if new.len() > MAX_FOLDERS { unknown() } else { new };
        self.states().iter().for_each(|state| self.analysis.open(state));
    }

    pub(super) fn return_to_folder(&mut self) {
        if let Some(folders) = self.memory.folder_stack.pop() {
            self.memory.folders = folders;
        }
    }
}
