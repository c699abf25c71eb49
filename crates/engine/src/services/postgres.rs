//! Any Postgres database, by its connection string.

use std::path::Path;

use super::{Candidate, Findings, Probe, Service, Wish};
use crate::report::ConnectionReport;
use crate::{Engine, Error, Result};

pub struct Postgres;

impl Service for Postgres {
    fn kind(&self) -> &'static str {
        "postgres"
    }

    fn find(&self, engine: &Engine, cwd: &Path) -> Result<Findings> {
        let project = engine.here(cwd)?.project;
        let ((found, problems), connected) = (engine.find_databases(cwd)?, engine.connections_of(&project)?);
        let offered = found.iter().min_by_key(|one| !one.is_local).filter(|_| connected.is_empty());
        let candidates = found.iter().map(|one| {
            let (name, machine) = (&one.connection.name, if one.is_local { "this" } else { "another" });
            Candidate {
                kind: self.kind(),
                name: name.clone(),
                title: format!("the Postgres database {name} on {machine} machine"),
                source: one.source(&project),
                is_local: one.is_local,
                is_connected: connected.iter().any(|own| own.is_same_database(&one.connection)),
                is_offered: offered.is_some_and(|offered| offered.connection == one.connection),
                needs: None,
            }
        });
        Ok(Findings { found: candidates.collect(), problems })
    }

    fn connect(&self, engine: &Engine, wish: Wish, cwd: &Path) -> Result<ConnectionReport> {
        let name = wish.name.unwrap_or_default();
        let found = || {
            let (found, _) = engine.find_databases(cwd)?;
            Ok::<_, Error>(found.into_iter().map(|one| one.connection).find(|one| one.name == name))
        };
        engine.connect(&match wish.secret {
            Some(url) => engine.connection_to(url, cwd)?,
            // To psql, a bare word is a database's name.
            None => found()?.map_or_else(|| engine.connection_to(name, cwd), Ok)?,
        })
    }

    fn disconnect(&self, engine: &Engine, name: Option<&str>, cwd: &Path) -> Result<String> {
        engine.disconnect(name, cwd)
    }

    fn connections(&self, engine: &Engine, cwd: &Path, probe: Probe) -> Result<Vec<ConnectionReport>> {
        let mut here = engine.connections_here(cwd)?;
        here.retain(|connection| connection.supabase.is_none());
        Ok(here.iter().map(|connection| engine.examine(connection, probe)).collect())
    }
}
