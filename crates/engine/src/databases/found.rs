//! The databases that a project's `.env` files name.

use std::io::Read;
use std::path::{Path, PathBuf};

use backstep_intent::database::connection_strings;

use super::Connection;
use crate::Engine;

const MAX_FILE: u64 = 1 << 20;
/// Deep enough for `apps/web/.env`.
const DEPTH: usize = 2;
const MAX_FOLDERS: usize = 500;
const SAMPLES: [&str; 6] = ["example", "sample", "template", "dist", "defaults", "bak"];

#[derive(Debug)]
pub struct Found {
    pub connection: Connection,
    pub file: PathBuf,
    pub variable: String,
    pub is_local: bool,
}

impl Found {
    pub(crate) fn source(&self, project: &Path) -> String {
        format!("{} in {}", self.variable, self.file.strip_prefix(project).unwrap_or(&self.file).display())
    }
}

impl Engine {
    /// Nearest first, each database once; and what could not be read.
    pub fn find_databases(&self, cwd: &Path) -> crate::Result<(Vec<Found>, Vec<String>)> {
        let project = self.here(cwd)?.project;
        let (mut found, mut problems) = (Vec::new(), Vec::new());
        for file in self.env_files(&project) {
            let (mut more, unread) = self.databases_in(&file, &project);
            // A pooler and the direct address lead to one database, and only the direct one keeps a snapshot well.
            if more.iter().any(|one| {
                ["DIRECT", "NON_POOLING", "UNPOOLED"].iter().any(|word| one.variable.contains(word))
            }) {
                more.retain(|one| !one.connection.is_pooled());
            }
            for one in more {
                if !found.iter().any(|known: &Found| known.connection.is_same_database(&one.connection)) {
                    found.push(one);
                }
            }
            problems.extend(unread);
        }
        Ok((found, problems))
    }

    pub(super) fn databases_in(&self, file: &Path, project: &Path) -> (Vec<Found>, Vec<String>) {
        let (mut found, mut problems) = (Vec::new(), Vec::new());
        if !file.is_file() {
            return (found, problems);
        }
        let mut bytes = Vec::new();
        if let Err(cause) =
            std::fs::File::open(file).and_then(|opened| opened.take(MAX_FILE).read_to_end(&mut bytes))
        {
            problems.push(format!("{}: {cause}", file.display()));
        }
        let text = String::from_utf8_lossy(&bytes);
        for (variable, url) in
            connection_strings(&text).into_iter().filter(|(variable, _)| !variable.contains("SHADOW"))
        {
            match Connection::new(&url, Some(project), file.parent().unwrap_or(project), &self.env) {
                Ok(connection) => {
                    let is_local = connection.is_local(&self.env.home);
                    found.push(Found { connection, file: file.to_owned(), variable, is_local });
                }
                Err(cause) => problems.push(format!("{}, {variable}: {cause}", file.display())),
            }
        }
        found.sort_by_key(|one| one.variable != "DATABASE_URL");
        (found, problems)
    }

    pub(crate) fn env_files(&self, project: &Path) -> Vec<PathBuf> {
        let is_env = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            (name == ".env" || name.starts_with(".env."))
                && !name.split('.').any(|part| SAMPLES.contains(&part))
        };
        self.entries_near(project).into_iter().filter(is_env).collect()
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
