//! Which databases a call is watched for, and asking the keeper to start and stop.

use std::path::Path;

use backstep_intent::database::{self, DatabaseWork};
use backstep_intent::shell::{self, World};
use backstep_model::{Action, Gap};
use backstep_postgres::Caller;
use backstep_postgres::sql::{Access, Script};

use super::Connection;
use crate::keeper::{Request, Watched};
use crate::supabase::{Aimed, not_connected, unconnected_in};
use crate::{Engine, Result};

/// The gap of an action that is closed while the keeper should still be watching for it.
pub(crate) const LOST: &str =
    "Backstep's background process stopped, so what this did to the database was not saved";

#[derive(Clone, Debug, Default)]
pub struct DatabaseWatch {
    pub watched: Vec<Watched>,
    pub gaps: Vec<Gap>,
}

impl Engine {
    /// For a shell command, a program, or the label of code that cannot be read.
    pub(crate) fn databases_for_command(
        &self,
        command: &str,
        (reading, caller): (&shell::Footprint, Caller),
        (cwd, project): (&Path, &Path),
        world: &dyn World,
    ) -> DatabaseWatch {
        let mut watch = DatabaseWatch::default();
        if reading.closed {
            return watch;
        }
        let mut connections = self.connections_of(project).unwrap_or_else(|cause| {
            watch.gaps.push(Gap::new(format!("no database was watched: {cause}")));
            Vec::new()
        });
        let work = database::read(command, &reading.programs, cwd, world);
        if work.sql.as_ref().is_some_and(|text| Script::parse(text).access() == Access::Read) {
            return watch;
        }
        if work.is_likely {
            self.note_writers();
            let mut more = self.hosted_from_elsewhere(&work.aims, cwd, project);
            more.retain(|one| !connections.contains(one));
            more.dedup();
            connections.extend(more);
        }
        watch.gaps.extend(self.aimed_elsewhere(&work.aims, &connections));
        // Where nothing is connected, only a tool that is sure to log in is worth a word.
        let is_news = if connections.is_empty() { work.logs_in || work.may_drop } else { work.runs_client };
        if is_news && work.aims.is_empty() {
            watch.gaps.extend(self.default_is_elsewhere(cwd, &connections));
        }
        if work.may_drop && !connections.is_empty() {
            // A client connects to a maintenance database in order to drop another.
            let is_maintenance = |path: &Path| path.ends_with("postgres") || path.ends_with("template1");
            watch.gaps.retain(|gap| !gap.path.as_deref().is_some_and(is_maintenance));
        }
        if connections.is_empty() && work.runs_client && work.aims.is_empty() {
            // An ORM's database may be a SQLite file, which is saved with the rest.
            let is_lost = work.needs_postgres && watch.gaps.is_empty();
            let gap = Gap::new("no database is connected; `backstep connect postgres` covers one");
            watch.gaps.push(gap.note_if(!is_lost));
        }
        let logs_in = work.logs_in && caller == Caller::Command && watch.gaps.is_empty();
        let workdirs = if reading.workdirs.is_empty() { &[cwd.to_owned()][..] } else { &reading.workdirs };
        let Aimed { connections: aimed, gaps, may_go_elsewhere } =
            self.supabase_aims(&work.supabase, workdirs, project);
        let logs_in = logs_in || may_go_elsewhere;
        watch.gaps.extend(gaps);
        for (connection, _) in &aimed {
            if !connections.contains(connection) {
                connections.push(connection.clone());
            }
        }
        for connection in connections {
            let is_local = connection.is_local(&self.env.home);
            let DatabaseWork { is_likely, may_drop, may_drop_local, sql, .. } = work.clone();
            let resets = aimed.iter().filter(|(one, _)| *one == connection).map(|(_, resets)| *resets).max();
            let (is_likely, may_drop) = (is_likely || resets.is_some(), may_drop || resets == Some(true));
            if is_local || is_likely || self.settings.watch_remote_databases {
                let may_drop = may_drop || may_drop_local && is_local;
                watch.watched.push(Watched {
                    connection,
                    sql,
                    gate: false,
                    may_drop,
                    is_database_work: is_likely,
                    logs_in,
                    caller,
                });
            }
        }
        watch
    }

    /// A Supabase project that was connected in another folder serves every command that names it.
    fn hosted_from_elsewhere(&self, aims: &[String], cwd: &Path, project: &Path) -> Vec<Connection> {
        let gaps = if aims.is_empty() {
            self.default_is_elsewhere(cwd, &[])
        } else {
            self.aimed_elsewhere(aims, &[])
        };
        let refs = gaps.iter().filter_map(unconnected_in);
        refs.filter_map(|reference| self.supabase_connection(reference, project).ok()?).collect()
    }

    /// A gap for each of these connection strings that leads to none of `connections`.
    pub(crate) fn aimed_elsewhere(&self, aims: &[String], connections: &[Connection]) -> Vec<Gap> {
        let env = self.env_with_user();
        let aims = aims.iter().filter_map(|aim| Connection::new(aim, None, "/".as_ref(), &env).ok());
        let others = aims.filter(|aim| !connections.iter().any(|own| own.is_same_database(aim)));
        others.map(|aim| self.unwatched_gap(&aim)).collect()
    }

    fn unwatched_gap(&self, aim: &Connection) -> Gap {
        let other = || Gap {
            path: aim.place(&self.env.home),
            ..Gap::new("is not connected, so what this does there cannot be undone")
        };
        aim.hosted().map_or_else(other, not_connected)
    }

    /// A tool that is given no database takes `DATABASE_URL`, which may have been changed since the connecting.
    fn default_is_elsewhere(&self, cwd: &Path, connections: &[Connection]) -> Vec<Gap> {
        if let Some(url) = self.env.var("DATABASE_URL").and_then(|url| url.to_str()) {
            return self
                .aimed_elsewhere(&database::urls_in(url).map(Into::into).collect::<Vec<_>>(), connections);
        }
        let found: Vec<_> = [".env.local", ".env"]
            .iter()
            .flat_map(|name| self.databases_in(&cwd.join(name), cwd).0)
            .collect();
        let is_connected =
            found.iter().any(|one| connections.iter().any(|own| own.is_same_database(&one.connection)));
        found
            .iter()
            .take(1)
            .filter(|_| !is_connected)
            .map(|one| self.unwatched_gap(&one.connection))
            .collect()
    }

    /// Only the place matters for an aim, so a missing user must not spoil it.
    fn env_with_user(&self) -> crate::Environment {
        let mut env = self.env.clone();
        env.vars.entry("USER".into()).or_insert("postgres".into());
        env
    }

    /// Gives the SQL to send in place of the call's own, if the commit gate applies, or says why nothing is watched.
    pub(crate) fn start_watching(
        &self,
        action: &mut Action,
        watched: Vec<Watched>,
    ) -> Result<Result<Option<String>, String>> {
        if watched.is_empty() {
            return Ok(Ok(None));
        }
        let request =
            Request::Begin { action: action.id.clone(), watched, limits: self.settings.database_limits() };
        self.ask_keeper(&request, true).map(|answer| Ok(answer.sql)).or_else(|cause| {
            let reason = format!("the database was not watched: {cause}");
            *action = self.amend(action, |action| {
                action.watch.databases = false;
                action.add_gap(Gap::new(&reason));
                Ok(())
            })?;
            Ok(Err(reason))
        })
    }

    /// Has the keeper record what the action did. If it cannot, closing the action leaves a gap.
    /// `is_late`: the call's end was never reported, and a person has been at the keyboard since.
    pub(crate) fn stop_watching(&self, action: &Action, is_late: bool) {
        if action.watch.databases {
            let _ = self.ask_keeper(&Request::Finish { action: action.id.clone(), is_late }, false);
        }
    }

    /// Records what open calls have done so far, and keeps `work` from being taken for theirs.
    pub(crate) fn unwatched<T>(&self, open: &[Action], work: impl FnOnce() -> T) -> T {
        let actions: Vec<_> =
            open.iter().filter(|action| action.watch.databases).map(|action| action.id.clone()).collect();
        if actions.is_empty() {
            return work();
        }
        let _ = self.ask_keeper(&Request::Pause { actions: actions.clone() }, false);
        let value = work();
        let _ = self.ask_keeper(&Request::Resume { actions }, false);
        value
    }
}
