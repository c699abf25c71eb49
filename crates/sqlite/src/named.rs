//! The databases that a server's command line names.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::sidecars::is_database;

const EXTENSIONS: [&str; 4] = ["db", "db3", "sqlite", "sqlite3"];

/// Reads paths, `--option=path`, and `file:` or `sqlite:` addresses. A file that is empty or not there
/// yet counts by its extension.
pub fn named_by(words: &[OsString], cwd: &Path) -> Vec<PathBuf> {
    let mut found: Vec<_> = (words.iter().flat_map(readings))
        .map(|path| cwd.join(path))
        .filter(|path| match backstep_os::fs::real_path(path) {
            Ok(real) if real.metadata().is_ok_and(|info| info.len() > 0) => is_database(&real),
            _ => {
                path.parent().is_some_and(Path::is_dir)
                    && path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known))
            }
        })
        .collect();
    found.sort();
    found.dedup();
    found
}

fn readings(word: &OsString) -> Vec<PathBuf> {
    let Some(word) = word.to_str() else { return vec![word.into()] };
    let value = word.strip_prefix('-').and_then(|option| option.split_once('=')).map_or(word, |it| it.1);
    let Some(address) = ["file:", "sqlite:", "sqlite3:"].iter().find_map(|it| value.strip_prefix(it)) else {
        return vec![value.into()];
    };
    let address = address.strip_prefix("//").unwrap_or(address);
    let path = percent_decode_str(address.split('?').next().unwrap_or(address)).decode_utf8_lossy();
    // Programs differ on whether a third slash begins an absolute path.
    vec![path.as_ref().into(), path.strip_prefix('/').unwrap_or(&path).into()]
}
