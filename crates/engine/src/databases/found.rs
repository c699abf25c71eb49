//! The databases that a project's `.env` files name.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use backstep_intent::database::connection_strings;

use super::Connection;
use crate::{Engine, project_files};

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
    pub(crate) fn find_databases(&self, cwd: &Path) -> crate::Result<(Vec<Found>, Vec<String>)> {
        let (all, problems) = self.connection_strings_in(&self.here(cwd)?.project);
        let mut found: Vec<Found> = Vec::new();
        for one in all {
            if !found.iter().any(|known| known.connection.is_same_database(&one.connection)) {
                found.push(one);
            }
        }
        Ok((found, problems))
    }

    /// Every one, though several may lead to one database.
    pub(crate) fn connection_strings_in(&self, project: &Path) -> (Vec<Found>, Vec<String>) {
        let (mut found, mut problems) = (Vec::new(), Vec::new());
        for file in self.env_files(project) {
            let (mut more, unread) = self.databases_in(&file, project);
            // A pooler and the direct address lead to one database, and only the direct one keeps a snapshot well.
            if more.iter().any(|one| {
                ["DIRECT", "NON_POOLING", "UNPOOLED"].iter().any(|word| one.variable.contains(word))
            }) {
                // Supabase's pooler has a session mode, which is used in its place.
                more.retain(|one| !one.connection.is_pooled() || one.connection.hosted().is_some());
                more.sort_by_key(|one| one.connection.is_pooled());
            }
            found.extend(more);
            problems.extend(unread);
        }
        (found, problems)
    }

    pub(super) fn databases_in(&self, file: &Path, project: &Path) -> (Vec<Found>, Vec<String>) {
        let (mut found, mut problems) = (Vec::new(), Vec::new());
        let text = project_files::read(file).unwrap_or_else(|cause| {
            problems.extend(
                (cause.kind() != ErrorKind::NotFound).then(|| format!("{}: {cause}", file.display())),
            );
            String::new()
        });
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
}
