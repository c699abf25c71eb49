//! Windows and macOS find `README.md` under `readme.MD`, and macOS finds `é` whether or not it is composed.
//! History knows each file by one name: the one that its folder lists.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

/// Whether this system's usual volumes take several spellings for one name.
const FOLDS: bool = cfg!(any(windows, target_os = "macos"));

/// `path`, with its last part as the folder lists it. A final link is not followed.
pub fn as_listed(mut path: PathBuf) -> PathBuf {
    if let Some(name) = listed_name(&path) {
        path.set_file_name(name);
    }
    path
}

/// Whether `path` finds an entry that has another name, as the old name does after `mv a.txt A.txt`.
pub fn is_alias(path: &Path) -> bool {
    listed_name(path).is_some_and(|name| Some(&*name) != path.file_name())
}

fn listed_name(path: &Path) -> Option<OsString> {
    if !FOLDS {
        return None;
    }
    let (folder, typed) = path.parent().zip(path.file_name())?;
    let is_link = path.symlink_metadata().ok()?.is_symlink();
    let real = crate::fs::real_path(path).ok().filter(|_| !is_link);
    let real = real.as_deref().and_then(Path::file_name);
    if real == Some(typed) {
        return None;
    }
    let listing = folder.read_dir().ok()?.flatten().map(|entry| entry.file_name());
    // Only the system knows that `PROGRA~1` is `Program Files`.
    pick(typed, listing).or(real.map(OsStr::to_owned))
}

/// The entry that `typed` finds. An exact match comes first, since one folder or volume may not fold.
fn pick(typed: &OsStr, listing: impl Iterator<Item = OsString>) -> Option<OsString> {
    let wanted = typed.to_str().map(fold);
    let mut alike = None;
    for name in listing {
        if name == typed {
            return Some(name);
        } else if alike.is_none() && wanted.is_some() && name.to_str().map(fold) == wanted {
            alike = Some(name);
        }
    }
    alike
}

/// The same for all spellings that some volume takes for one name.
pub fn fold(name: &str) -> String {
    name.nfd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfd().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_as_its_folder_spells_it() {
        let listing =
            ["README.md", "cafe\u{301}.txt", "Ärger", "\u{1112}\u{1161}\u{11ab}", "ΟΔΟΣ", "Make", "make"];
        for (typed, listed) in [
            ("readme.MD", Some("README.md")),
            ("CAF\u{c9}.txt", Some("cafe\u{301}.txt")),
            ("a\u{308}rger", Some("Ärger")),
            ("\u{d55c}", Some("\u{1112}\u{1161}\u{11ab}")),
            ("οδος", Some("ΟΔΟΣ")),
            ("make", Some("make")),
            ("cafe.txt", None),
        ] {
            let found = pick(typed.as_ref(), listing.into_iter().map(OsString::from));
            assert_eq!(found, listed.map(OsString::from), "{typed}");
        }
    }
}
