//! A call as the policy is shown it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use backstep_intent::shell::{self, Access};
use backstep_model::Gap;
use serde_json::Value;

use crate::databases::Connection;
use crate::{Call, Work, paths};

#[derive(Default)]
pub struct Proposal {
    pub tool: String,
    pub server: Option<String>,
    /// Not redacted.
    pub summary: String,
    pub is_read: bool,
    pub is_command: bool,
    pub reading: shell::Footprint,
    /// What an MCP call sends.
    pub sql: Option<String>,
    /// Why what it does cannot be undone: on disk, in a database, and on its MCP server.
    pub file_gaps: Vec<Gap>,
    pub database_gaps: Vec<Gap>,
    pub service_gap: Option<Gap>,
    pub databases: Vec<Connection>,
    /// What its undo rule read from the server.
    pub remote_state: Option<Value>,
}

/// A path that a call names, under its one name.
pub struct Named {
    pub path: PathBuf,
    pub access: Access,
    pub spares_ignored: bool,
    pub is_removed: bool,
    /// Removed, and not by moving it.
    pub is_deleted: bool,
}

impl Proposal {
    pub fn new(call: &Call, summary: &str, reading: shell::Footprint) -> Self {
        let plain = Self { tool: call.tool.clone(), summary: summary.into(), ..Self::default() };
        match &call.work {
            Work::Shell { .. } => Self { is_read: reading.read_only, is_command: true, reading, ..plain },
            Work::Program(_) => Self { is_command: true, reading, ..plain },
            Work::Paths(_) | Work::Opaque { .. } => Self { reading, ..plain },
            Work::Tool(work) => Self {
                server: Some(work.server.clone()),
                is_read: work.is_read,
                reading,
                sql: work.sql.clone(),
                service_gap: work.gap.clone(),
                remote_state: work.remote_state.clone(),
                ..plain
            },
        }
    }

    pub(super) fn named(&self) -> Vec<Named> {
        // A glob names thousands of paths in one folder, which is looked up once.
        let mut folders: HashMap<PathBuf, PathBuf> = HashMap::new();
        let mut resolve = |path: &Path| match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => {
                folders.entry(parent.into()).or_insert_with(|| paths::resolve_fully(parent)).join(name)
            }
            _ => paths::resolve_fully(path),
        };
        let mut removals: HashMap<PathBuf, bool> = HashMap::new();
        for removal in &self.reading.removals {
            *removals.entry(resolve(&removal.path)).or_default() |= !removal.is_move;
        }
        let mut named = Vec::new();
        for target in &self.reading.targets {
            let entry = resolve(&target.path);
            let behind = (target.follow && entry.is_symlink()).then(|| paths::resolve_fully(&entry));
            named.extend([entry].into_iter().chain(behind).map(|path| Named {
                access: target.access,
                spares_ignored: target.spares_ignored,
                is_removed: removals.contains_key(&path),
                is_deleted: removals.get(&path) == Some(&true),
                path,
            }));
        }
        named
    }

    /// Each as one line, with the program's folder left out.
    pub(super) fn programs(&self) -> Vec<String> {
        match &self.reading.programs[..] {
            // It did not parse.
            [] if self.is_command => {
                let words = |part: &str| part.split_whitespace().map(String::from).collect::<Vec<_>>();
                let parts = self.summary.split([';', '&', '|', '\n', '(', ')']).map(words);
                parts.filter(|argv| !argv.is_empty()).map(|argv| line(&argv)).collect()
            }
            programs => programs.iter().map(|argv| line(argv)).collect(),
        }
    }
}

pub(super) fn line(argv: &[String]) -> String {
    let name = argv.first().and_then(|word| word.rsplit('/').next());
    name.into_iter().chain(argv.iter().skip(1).map(String::as_str)).collect::<Vec<_>>().join(" ")
}
