//! How git's names and values are put to a person.

use backstep_model::git::{RefTarget, StashEntry};
use bstr::ByteSlice;

const KINDS: [(&str, &str); 3] =
    [("refs/heads/", "branch"), ("refs/tags/", "tag"), ("refs/remotes/", "remote branch")];
const NAMES_SHOWN: usize = 3;

/// `branch main`, `tag v1`, `HEAD`.
pub fn ref_name(name: &[u8]) -> String {
    let known = KINDS.iter().find_map(|(prefix, kind)| Some((kind, name.strip_prefix(prefix.as_bytes())?)));
    known.map_or_else(|| printable(name), |(kind, short)| format!("{kind} {}", printable(short)))
}

pub fn ref_change(name: &[u8], from: Option<&RefTarget>, to: Option<&RefTarget>) -> String {
    format!("{}: {} → {}", ref_name(name), target(from), target(to))
}

fn target(target: Option<&RefTarget>) -> String {
    match target {
        None => "none".into(),
        Some(RefTarget::Object(object)) => object.chars().take(7).collect(),
        Some(RefTarget::Symbolic(name)) => printable(name.strip_prefix(b"refs/heads/").unwrap_or(name)),
    }
}

pub fn stash_entry(entry: &StashEntry) -> String {
    match &entry.logged {
        Some(logged) => format!("{:.7} ({})", entry.object, printable(&logged.message)),
        None => format!("{:.7}", entry.object),
    }
}

/// A config key, without a subsection that is an address: those often hold a token.
pub fn config_key(key: &[u8]) -> String {
    let key = printable(key);
    match (key.split_once('.'), key.rsplit_once('.')) {
        (Some((section, _)), Some((_, name))) if key.contains([':', '@']) => {
            format!("{section}.….{name}")
        }
        _ => key,
    }
}

/// `a, b, c and 4 more`.
pub fn some_of(names: impl IntoIterator<Item = String>) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(NAMES_SHOWN).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

pub fn printable(bytes: &[u8]) -> String {
    backstep_model::wording::printable(&bytes.to_str_lossy())
}

/// Puts a line about a submodule or worktree in its place. `nest` is its path inside the git folder.
pub fn within(nest: &[u8], text: String) -> String {
    let kind = [("modules/", "submodule"), ("worktrees/", "worktree")];
    match kind.iter().find_map(|(prefix, kind)| Some((kind, nest.strip_prefix(prefix.as_bytes())?))) {
        Some((kind, name)) => format!("{kind} {}: {text}", printable(&name.replace("/modules/", "/"))),
        None => text,
    }
}
