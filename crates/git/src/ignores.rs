//! Whether git ignores a folder, answered without starting git.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use backstep_model::{name_bytes, name_of};
use bstr::ByteSlice;
use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::{Pattern, wildmatch};

use crate::Git;
use crate::format::config::Config;
use crate::locate::{read_file, work_tree};

const MAX_INCLUDE_DEPTH: usize = 10;

/// Reads each file once, so it is good for one scan.
pub struct Ignores {
    home: Option<PathBuf>,
    /// Lowest priority first.
    user_configs: Vec<PathBuf>,
    default_file: Option<PathBuf>,
    user_file: OnceLock<Option<PathBuf>>,
    patterns: Mutex<HashMap<PathBuf, Arc<[Pattern]>>>,
}

impl Git {
    pub fn ignores(&self) -> Ignores {
        let var = |name| self.vars.get(OsStr::new(name)).filter(|value| !value.is_empty()).map(PathBuf::from);
        let home = var("HOME");
        let in_home = |name| home.as_ref().map(|home| home.join(name));
        let xdg = var("XDG_CONFIG_HOME").or_else(|| in_home(".config"));
        let in_xdg = |name| xdg.as_ref().map(|xdg| xdg.join(name));
        let system = var("GIT_CONFIG_NOSYSTEM")
            .is_none()
            .then(|| var("GIT_CONFIG_SYSTEM").unwrap_or_else(|| "/etc/gitconfig".into()));
        let global = match var("GIT_CONFIG_GLOBAL") {
            Some(file) => [Some(file), None],
            None => [in_xdg("git/config"), in_home(".gitconfig")],
        };
        Ignores {
            user_configs: system.into_iter().chain(global.into_iter().flatten()).collect(),
            default_file: in_xdg("git/ignore"),
            home,
            user_file: OnceLock::new(),
            patterns: Mutex::default(),
        }
    }
}

impl Ignores {
    /// False outside a repository.
    pub fn is_ignored(&self, dir: &Path) -> bool {
        let Some((root, dirs)) = dir.parent().and_then(work_tree) else {
            return false;
        };
        let excludes = self.setting(&dirs.common.join("config"), 0).or_else(|| self.user_file());
        // Lowest priority first, each with the folder that its patterns start from.
        let mut lists: Vec<_> = (excludes.map(|file| root.join(file)).into_iter())
            .chain([dirs.common.join("info/exclude")])
            .map(|file| (root, self.patterns(file)))
            .collect();
        let mut way: Vec<_> = dir.ancestors().take_while(|folder| *folder != root).collect();
        way.reverse();
        let mut parent = root;
        for folder in way {
            lists.push((parent, self.patterns(parent.join(".gitignore"))));
            if lists.iter().rev().find_map(|(base, list)| verdict(list, base, folder)) == Some(true) {
                return true;
            }
            parent = folder;
        }
        // Virtual environments and caches ignore themselves. One that lets a file back in may hold source.
        let own = self.patterns(dir.join(".gitignore"));
        own.iter().any(|pattern| pattern.to_string() == "*")
            && own.iter().all(|pattern| !pattern.is_negative() || pattern.text.starts_with(b".git"))
    }

    fn user_file(&self) -> Option<PathBuf> {
        let find = || self.user_configs.iter().rev().find_map(|config| self.setting(config, 0));
        self.user_file.get_or_init(|| find().or_else(|| self.default_file.clone())).clone()
    }

    /// `core.excludesFile` in one config file and those it includes.
    fn setting(&self, file: &Path, depth: usize) -> Option<PathBuf> {
        let config = Config::parse(&read_file(file)?)?;
        config.entries().rev().find_map(|(key, value)| match key.as_bytes() {
            b"core.excludesfile" => self.expand(value),
            b"include.path" if depth < MAX_INCLUDE_DEPTH => {
                self.setting(&file.parent()?.join(self.expand(value)?), depth + 1)
            }
            _ => None,
        })
    }

    fn expand(&self, path: &[u8]) -> Option<PathBuf> {
        match path.strip_prefix(b"~/") {
            Some(rest) => Some(self.home.as_ref()?.join(name_of(rest))),
            None => Some(name_of(path).into_owned().into()),
        }
    }

    fn patterns(&self, file: PathBuf) -> Arc<[Pattern]> {
        let mut known = self.patterns.lock().unwrap_or_else(PoisonError::into_inner);
        let read = |file: &PathBuf| {
            let text = read_file(file).unwrap_or_default();
            gix_ignore::parse(&text, false).map(|(pattern, ..)| pattern).collect()
        };
        known.entry(file).or_insert_with_key(read).clone()
    }
}

/// What the last matching pattern says of `folder`.
fn verdict(list: &[Pattern], base: &Path, folder: &Path) -> Option<bool> {
    let parts = folder.strip_prefix(base).ok()?.iter().map(name_bytes);
    let path = bstr::join("/", parts);
    let name_at = path.rfind_byte(b'/').map(|slash| slash + 1);
    let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
    let matches = |pattern: &&Pattern| {
        pattern.matches_repo_relative_path(path.as_bstr(), name_at, Some(true), Case::Sensitive, mode)
    };
    list.iter().rfind(matches).map(|pattern| !pattern.is_negative())
}
