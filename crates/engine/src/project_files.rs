//! Finding and reading the files in which a project keeps its settings.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::Engine;

const MAX_FILE: u64 = 1 << 20;
/// Deep enough for `apps/web/.env`.
const DEPTH: usize = 2;
const MAX_FOLDERS: usize = 500;
const SAMPLES: [&str; 8] = ["example", "sample", "template", "dist", "defaults", "bak", "backup", "old"];

/// Without its byte order mark. What is no plain file reads as missing, since opening a pipe would block.
pub fn read(path: &Path) -> io::Result<String> {
    if !path.is_file() {
        return Err(io::ErrorKind::NotFound.into());
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

/// One of the user's own settings files, of which no part may be dropped.
pub fn read_whole(path: &Path) -> io::Result<String> {
    let text =
        io::read_to_string(std::fs::File::open(path)?.take(MAX_FILE + 1)).map_err(|cause| {
            match cause.kind() {
                io::ErrorKind::InvalidData => io::Error::other("it is not UTF-8 text; save it as UTF-8"),
                _ => cause,
            }
        })?;
    match text.len() as u64 > MAX_FILE {
        true => Err(io::Error::other(format!("it is over {} MiB; shorten it", MAX_FILE >> 20))),
        false => Ok(text),
    }
}

impl Engine {
    /// Nearest first. In each folder `.env.local` leads, since it overrides the rest.
    pub(crate) fn env_files(&self, project: &Path) -> Vec<PathBuf> {
        let is_env = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            (name.starts_with(".env") || name.ends_with(".env") || name.starts_with(".dev.vars"))
                && !name.split(['.', '-', '_']).any(|part| SAMPLES.contains(&part))
        };
        let mut files: Vec<_> = self.entries_near(project).into_iter().filter(is_env).collect();
        for folder in files.chunk_by_mut(|a, b| a.parent() == b.parent()) {
            folder.sort_by_key(|file| (!file.ends_with(".env.local"), !file.ends_with(".env")));
        }
        files
    }

    /// What is in the project's top folders, nearest first.
    pub(crate) fn entries_near(&self, project: &Path) -> Vec<PathBuf> {
        let (mut paths, mut folders) = (Vec::new(), vec![project.to_owned()]);
        for _ in 0..=if self.is_too_wide(project) { 0 } else { DEPTH } {
            let listed = std::mem::take(&mut folders).into_iter().take(MAX_FOLDERS);
            let mut entries: Vec<_> =
                listed.flat_map(|folder| folder.read_dir().into_iter().flatten().flatten()).collect();
            entries.sort_by_key(std::fs::DirEntry::path);
            for entry in entries {
                let name = entry.file_name().to_string_lossy().to_lowercase();
                let is_searched = !name.starts_with('.') && !self.settings.rebuildable.contains(&name);
                if is_searched && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(entry.path());
                }
                paths.push(entry.path());
            }
        }
        paths
    }
}
