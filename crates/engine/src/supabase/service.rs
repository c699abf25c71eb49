//! Finding a project's Supabase databases, and connecting each from the first source that works.

use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use backstep_intent::supabase::as_ref;
use backstep_postgres::ping;

use super::api::{Api, is_loopback};
use super::files::Folder;
use super::{Door, LOCAL, Link, name, reference_in, token, unconnected_in};
use crate::databases::{Connection, Found};
use crate::report::{ConnectionReport, Health};
use crate::services::{Candidate, Findings, Probe, Service, Wish};
use crate::{Engine, Environment, Error, Result};

const KIND: &str = "supabase";
const LOCAL_ADMIN: &str = "supabase_admin";
/// How many actions are searched for calls to projects that no file names.
const RECENT: usize = 200;

pub struct Supabase;

/// What a project says of Supabase.
struct Survey<'a> {
    engine: &'a Engine,
    project: PathBuf,
    folders: Vec<Folder>,
    /// The connection strings in its `.env` files.
    strings: Vec<Found>,
    /// Refs, each with where it was seen.
    hosted: Vec<(String, String)>,
    /// Local stacks, each with where it was seen.
    local: Vec<(Connection, String)>,
    problems: Vec<String>,
}

impl Service for Supabase {
    fn kind(&self) -> &'static str {
        KIND
    }

    fn find(&self, engine: &Engine, cwd: &Path) -> Result<Findings> {
        let survey = Survey::of(engine, cwd)?;
        let (connected, mut found) = (engine.connections_of(&survey.project)?, Vec::new());
        for (reference, seen) in &survey.hosted {
            let is_connected = engine.supabase_connection(reference, &survey.project)?.is_some();
            found.push(Candidate { is_connected, ..survey.hosted_candidate(reference, seen) });
        }
        // Most projects have the settings for a local stack, and never start one.
        for (connection, seen) in
            survey.local.iter().filter(|(one, _)| survey.hosted.is_empty() || survey.is_up(one))
        {
            found.push(Candidate {
                kind: KIND,
                name: connection.name.clone(),
                title: format!("the local Supabase database {}", connection.name),
                source: seen.clone(),
                is_local: true,
                is_connected: connected.iter().any(|own| own.is_same_database(connection)),
                is_offered: true,
                needs: None,
            });
        }
        Ok(Findings { found, problems: survey.problems })
    }

    fn connect(&self, engine: &Engine, Wish { name, secret }: Wish, cwd: &Path) -> Result<ConnectionReport> {
        let survey = Survey::of(engine, cwd)?;
        let is_token = |text: &&str| text.starts_with("sbp_");
        let (name, secret) = (name.filter(|name| !is_token(name)), secret.or(name.filter(is_token)));
        let local = survey
            .local
            .iter()
            .find(|(one, _)| name == Some(one.name.as_str()) || name.map(bare) == Some(LOCAL));
        let reference = match name.filter(|_| local.is_none()) {
            Some(name) => Some(
                as_ref(bare(name)).ok_or_else(|| usage("that is neither a ref nor a connection string"))?,
            ),
            None => local.map(|_| LOCAL.to_owned()),
        };
        let outcome = match (secret, reference.as_deref()) {
            (Some(url), reference) if url.contains("://") || url.contains('=') => {
                survey.connect(survey.given(url, reference, cwd)?)
            }
            (None, Some(LOCAL)) => {
                let missing = || {
                    survey
                        .problems
                        .first()
                        .map_or("the project has no supabase/config.toml or .jsonc".into(), Clone::clone)
                };
                let (connection, _) = local.ok_or_else(|| Error::Refused(missing()))?;
                // A reset also makes the tables of Supabase's own services anew, which only its superuser can put back.
                let port = connection.address(&engine.env.home)?.identity().port;
                let admin = usual_login(LOCAL_ADMIN, port, &survey.project, &engine.env)?;
                engine.connect(&admin).or_else(|_| engine.connect(connection)).map_err(|cause| {
                    match survey.is_up(connection) {
                        true => cause,
                        false => Error::Refused(format!(
                            "nothing answers at {}; run `supabase start`",
                            connection.name
                        )),
                    }
                })
            }
            (Some(_), Some(LOCAL)) => Err(usage("the local stack takes a connection string, and no token")),
            (Some(token), reference) => {
                survey.sign_in(reference.map_or_else(|| survey.only_ref(), Ok)?, token)
            }
            (None, reference) => {
                survey.connect_from_sources(reference.map_or_else(|| survey.only_ref(), Ok)?)
            }
        };
        // Drops the temporary login of an attempt that failed.
        engine.edit_connections(|all| all.forget_unused_logins())?;
        outcome
    }

    fn disconnect(&self, engine: &Engine, given: Option<&str>, cwd: &Path) -> Result<String> {
        let mut known = engine.connections_here(cwd)?;
        known.extend(
            engine
                .connections()?
                .postgres
                .into_iter()
                .filter(|one| given.is_some() && one.hosted().is_some()),
        );
        let reference = |one: &Connection| one.supabase.as_ref().map(|link| link.reference.clone());
        known.retain(|one| one.supabase.is_some());
        let is_meant = |one: &&Connection| {
            given.is_none_or(|text| one.name == text || reference(one) == as_ref(bare(text)))
        };
        let meant: Vec<_> = known.iter().filter(is_meant).collect();
        let Some(first) = meant.first().filter(|first| meant.iter().all(|one| one.name == first.name)) else {
            let refs = std::collections::BTreeSet::from_iter(known.iter().filter_map(reference));
            return Err(Error::Refused(match refs.is_empty() {
                true => "no Supabase project is connected here".into(),
                false => format!(
                    "name one of the connected Supabase projects: {}",
                    Vec::from_iter(refs).join(", ")
                ),
            }));
        };
        engine.forget(|one| meant.contains(&one))?;
        Ok(first.name.clone())
    }

    fn connections(&self, engine: &Engine, cwd: &Path, probe: Probe) -> Result<Vec<ConnectionReport>> {
        let mut here = engine.connections_here(cwd)?;
        here.retain(|connection| connection.supabase.is_some());
        // One that was connected in another project serves this one too.
        let elsewhere = engine.connections()?.postgres.into_iter().filter(|one| one.hosted().is_some());
        let mut used = None;
        for connection in elsewhere {
            let mut is_used = || {
                let refs = used.get_or_insert_with(|| {
                    Survey::of(engine, cwd).map(|survey| survey.hosted).unwrap_or_default()
                });
                refs.iter().any(|(reference, _)| connection.hosted() == Some(reference.as_str()))
            };
            if here.iter().all(|own| own.name != connection.name) && is_used() {
                here.push(connection);
            }
        }
        let examine = |connection: &Connection| match &connection.supabase {
            // A login might change the password under the user's own `supabase` command.
            Some(Link { sign_in: Some(api), reference, .. }) if probe == Probe::Quick => {
                let next = format!("mend that, or run `backstep connect supabase {reference}` again");
                let health = api
                    .host(reference)
                    .map_or_else(|cause| Health::Failing { cause: cause.to_string(), next }, |_| Health::Ok);
                ConnectionReport { health: Some(health), ..engine.report_connection(connection) }
            }
            _ => engine.examine(connection, probe),
        };
        Ok(here.iter().map(examine).collect())
    }
}

fn bare(name: &str) -> &str {
    reference_in(name).unwrap_or(name)
}

fn usage(why: &str) -> Error {
    Error::Usage(why.to_owned())
}

impl<'a> Survey<'a> {
    fn of(engine: &'a Engine, cwd: &Path) -> Result<Self> {
        let here = engine.here(cwd)?;
        let (project, strings) = (here.project.clone(), engine.find_databases(cwd)?.0);
        let folders = engine.supabase_folders(&project);
        let shown = |path: &Path| crate::paths::shown(path, &project);

        let mut seen: Vec<_> = strings
            .iter()
            .filter_map(|one| Some((one.connection.hosted()?.to_owned(), one.source(&project))))
            .collect();
        seen.extend(
            engine.refs_in_files(&project, &folders).into_iter().map(|(name, file)| (name, shown(&file))),
        );
        for action in engine.store.journal.actions(&here.filter()).take(RECENT) {
            let action = action?;
            let called = action.gaps.iter().filter_map(unconnected_in).filter(|name| *name != LOCAL);
            seen.extend(called.map(|name| (name.to_owned(), "an agent's call".to_owned())));
        }
        let mut hosted: Vec<(String, String)> = Vec::new();
        for one in seen {
            if hosted.iter().all(|(known, _)| *known != one.0) {
                hosted.push(one);
            }
        }

        let (mut local, mut problems) = (Vec::new(), Vec::new());
        for folder in &folders {
            let Some(config) = folder.config(&engine.env).unwrap_or_else(|cause| {
                problems.push(cause);
                None
            }) else {
                continue;
            };
            let usual = || {
                usual_login("postgres", config.db_port, &project, &engine.env)
                    .map(|one| (one, shown(&folder.0)))
            };
            let named =
                strings.iter().find(|one| one.connection.is_local_stack(config.db_port, &engine.env.home));
            let (connection, source) =
                named.map_or_else(usual, |one| Ok((one.connection.clone(), one.source(&project))))?;
            local.push((connection.linked(Link::to(LOCAL)), source));
        }
        Ok(Self { engine, project, folders, strings, hosted, local, problems })
    }

    fn string_for(&self, reference: &str) -> Option<&Found> {
        self.strings.iter().find(|one| one.connection.hosted() == Some(reference))
    }

    fn hosted_candidate(&self, reference: &str, seen: &str) -> Candidate {
        let env = &self.engine.env;
        let api = Api::url(env).split("://").last().unwrap_or_default();
        let address = self.string_for(reference).and_then(|one| one.connection.address(&env.home).ok());
        let (place, source) = match (address, token::source(env)) {
            (Some(address), None) => (format!("at {}", address.identity().host), seen.to_owned()),
            (Some(address), Some(token)) => {
                (format!("at {}", address.identity().host), format!("{seen}, else the sign-in from {token}"))
            }
            (None, token) => {
                let token = token.unwrap_or("`supabase login`, if there is one");
                (format!("through {api}"), format!("named in {seen}; with the sign-in from {token}"))
            }
        };
        Candidate {
            kind: KIND,
            name: name(reference),
            title: format!("the Supabase project {reference} {place}"),
            source,
            is_offered: true,
            needs: Some("its connection string or an access token"),
            ..Candidate::default()
        }
    }

    fn is_up(&self, local: &Connection) -> bool {
        local.address(&self.engine.env.home).is_ok_and(|address| {
            TcpStream::connect_timeout(
                &(Ipv4Addr::LOCALHOST, address.identity().port).into(),
                Duration::from_secs(1),
            )
            .is_ok()
        })
    }

    fn only_ref(&self) -> Result<&str> {
        match &self.hosted[..] {
            [(only, _)] => Ok(only),
            _ => Err(usage("say which project that is for: `backstep connect supabase REF --stdin`")),
        }
    }

    /// A connection string from a person, which may not show what it leads to.
    fn given(&self, url: &str, reference: Option<&str>, cwd: &Path) -> Result<Connection> {
        let connection = self.engine.connection_to(url, cwd)?;
        let is_stack = self.local.iter().any(|(local, _)| local.is_same_database(&connection));
        let claimed = match (connection.hosted(), reference) {
            (Some(own), Some(wanted)) if own != wanted => {
                return Err(Error::Usage(format!(
                    "that connection string is for {own}, and not for {wanted}"
                )));
            }
            (Some(_), _) => return Ok(connection),
            (None, None | Some(LOCAL)) if is_stack => return Ok(connection.linked(Link::to(LOCAL))),
            (None, Some(wanted)) => wanted,
            (None, None) if self.hosted.is_empty() && connection.is_local(&self.engine.env.home) => LOCAL,
            (None, None) => self.only_ref()?,
        };
        Ok(connection.linked(Link { is_claimed: true, ..Link::to(claimed) }))
    }

    fn connect_from_sources(&self, reference: &str) -> Result<ConnectionReport> {
        let env = &self.engine.env;
        let Some(found) = self.string_for(reference) else {
            let token = token::find(env).ok_or_else(|| {
                Error::Refused(format!(
                    "there is no login for the Supabase project {reference}. Run `supabase login` and connect again, or run \
                     `backstep connect supabase {reference} --stdin` in a terminal and paste a connection string or an access token"
                ))
            })?;
            return self.sign_in(reference, &token);
        };
        self.connect(found.connection.clone()).or_else(|first| {
            let first = format!("{}: {first}", found.source(&self.project));
            // Only a sign-in that the question named.
            let token = token::source(env)
                .and_then(|_| token::find(env))
                .ok_or_else(|| Error::Refused(first.clone()))?;
            self.sign_in(reference, &token)
                .map_err(|second| Error::Refused(format!("{first}. With the sign-in: {second}")))
        })
    }

    fn sign_in(&self, reference: &str, token: &str) -> Result<ConnectionReport> {
        let env = plain(&self.engine.env, &["PGSSLROOTCERT"]);
        let api = Api::new(token, &self.engine.env)?;
        let (host, port) = api.host(reference)?;
        let mode = if is_loopback(&host) && env.vars.is_empty() { "prefer" } else { "verify-full" };
        let url = format!("host={host} port={port} user=postgres dbname=postgres sslmode={mode}");
        let link = Link { pooler: api.pooler(reference), sign_in: Some(api), ..Link::to(reference) };
        self.connect(Connection::new(&url, Some(&self.project), &self.project, &env)?.linked(link))
    }

    /// Adds the pooler that the project names, and learns which way in works from here.
    fn connect(&self, connection: Connection) -> Result<ConnectionReport> {
        let Some(mut link) = connection.supabase.clone().filter(Link::is_hosted) else {
            return self.engine.connect(&connection);
        };
        let address = connection.address(&self.engine.env.home)?;
        // An agent can write those files, and must not be able to send the password elsewhere.
        let is_safe = |(host, _): &(String, u16)| {
            host.ends_with(".pooler.supabase.com") || address.is_local() && is_loopback(host)
        };
        let noted = self
            .engine
            .poolers_in_files(&link.reference, &self.project, &self.folders)
            .into_iter()
            .find(is_safe);
        link.pooler = link.pooler.or(noted).filter(|_| !address.user().contains('.'));
        let door = Arc::new(Door::new(address.clone(), &link, &self.engine.env));
        ping(&address.opened_by(door.clone()))?;
        link.prefers_pooler = door.uses_pooler();
        self.engine.connect(&connection.linked(link))
    }
}

/// Every local stack has the same password.
fn usual_login(user: &str, port: u16, project: &Path, env: &Environment) -> Result<Connection> {
    let url = format!("postgresql://{user}:postgres@127.0.0.1:{port}/postgres");
    Ok(Connection::new(&url, Some(project), project, &plain(env, &[]))?.linked(Link::to(LOCAL)))
}

/// Without the `PG*` variables, which are meant for some other database.
fn plain(env: &Environment, kept: &[&str]) -> Environment {
    let mut plain = env.clone();
    plain.vars.retain(|name, value| !value.is_empty() && kept.iter().any(|kept| name == kept));
    plain
}
