//! Resolving a tool's paths as its server may. Saving a path too many costs little, so every reading counts.

use std::path::{Component, Path, PathBuf};

use backstep_intent::shell::{Access, Target};
use unicode_normalization::UnicodeNormalization;

use super::{Connection, ToolCall};
use crate::{Engine, paths};

/// How the reference filesystem server tells its folders, which clients' roots replace as it runs.
const LIST_FOLDERS: &str = "list_allowed_directories";

impl Engine {
    /// Also says whether the server is known to work on local files.
    pub(super) fn local_targets(
        &self,
        named: &[String],
        destroys: bool,
        mut folders: Vec<PathBuf>,
        connection: &dyn Connection,
    ) -> (Vec<Target>, bool) {
        let allowed = allowed_folders(connection);
        let is_sure = !allowed.is_empty();
        if is_sure {
            folders = allowed;
        }
        let mut found = Vec::new();
        for text in named {
            let path = match text.strip_prefix("file://") {
                Some(path) => percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned(),
                None => text.clone(),
            };
            let path = paths::expand_home(path.as_ref(), &self.env.home);
            for path in folders.iter().map(|folder| folder.join(&path)) {
                // Node drops `..` before it looks at the disk, where the system follows a link first.
                let tidy = without_dots(&path);
                found.extend([as_spelled_on_disk(&tidy), tidy, path]);
            }
        }
        found.sort();
        found.dedup();
        let target = |path: PathBuf| {
            let access = if destroys || !path.is_dir() { Access::Destroy } else { Access::Write };
            Target { path, access, follow: true, spares_ignored: false }
        };
        (found.into_iter().map(target).collect(), is_sure)
    }
}

fn allowed_folders(connection: &dyn Connection) -> Vec<PathBuf> {
    let call = ToolCall { tool: LIST_FOLDERS.into(), args: serde_json::json!({}) };
    let result = (connection.lists(LIST_FOLDERS) != Some(false))
        .then(|| connection.call(&call).ok())
        .flatten()
        .unwrap_or_default();
    // A client may hand over the structured result in place of the text.
    let text = result["structuredContent"]["content"].as_str().or(result["content"][0]["text"].as_str());
    text.unwrap_or_default().lines().map(PathBuf::from).filter(|path| path.is_absolute()).collect()
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidy, part| {
        if part == Component::ParentDir {
            tidy.pop();
        } else {
            tidy.push(part);
        }
        tidy
    })
}

/// A server may take `é` as one character to mean a file that has it as two.
fn as_spelled_on_disk(path: &Path) -> PathBuf {
    path.iter().fold(PathBuf::new(), |folder, name| {
        let given = folder.join(name);
        let Some(name) = name.to_str().filter(|name| !name.is_ascii() && !given.exists()) else {
            return given;
        };
        let is_same = |entry: &std::fs::DirEntry| {
            entry.file_name().to_str().is_some_and(|other| other.nfc().eq(name.nfc()))
        };
        folder.read_dir().into_iter().flatten().flatten().find(is_same).map_or(given, |entry| entry.path())
    })
}
