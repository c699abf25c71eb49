//! The services that a project uses: finding them, connecting them once a person agrees, and their health.
//!
//! To add one, implement [`Service`] and list it in `backstep_agents::SERVICES`.

mod firebase;
mod postgres;

use std::fmt::Write;
use std::path::Path;

use serde::Serialize;

pub use self::firebase::FirebaseApp;
pub use self::postgres::Postgres;
use crate::report::{ConnectionReport, Health, printable};
pub use crate::supabase::Supabase;
use crate::{Engine, Error, Result};

pub trait Service: Sync {
    /// Its name on the command line.
    fn kind(&self) -> &'static str;

    /// What the project that holds `cwd` uses. Nobody has agreed yet, so no other machine may be contacted.
    fn find(&self, engine: &Engine, cwd: &Path) -> Result<Findings>;

    /// Connects a candidate from [`Service::find`], or what `wish` describes. A person has agreed.
    fn connect(&self, engine: &Engine, wish: Wish, cwd: &Path) -> Result<ConnectionReport>;

    /// Gives the name of what was disconnected.
    fn disconnect(&self, engine: &Engine, name: Option<&str>, cwd: &Path) -> Result<String>;

    /// What is connected in the project, each with its health.
    fn connections(&self, engine: &Engine, cwd: &Path, probe: Probe) -> Result<Vec<ConnectionReport>>;
}

/// What a person asked to connect.
#[derive(Clone, Copy, Default)]
pub struct Wish<'a> {
    /// A candidate's name, or whatever else the service knows its parts by.
    pub name: Option<&'a str>,
    /// A connection string or a token.
    pub secret: Option<&'a str>,
}

/// How hard a connection is tried.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Probe {
    /// For `status`: it changes nothing anywhere.
    Quick,
    /// For `doctor`: as before a real call.
    Thorough,
}

#[derive(Debug, Default, Serialize)]
pub struct Findings {
    pub found: Vec<Candidate>,
    /// What could not be read.
    pub problems: Vec<String>,
}

/// Something that the project uses. It holds no secret.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Candidate {
    pub kind: &'static str,
    pub name: String,
    /// As in "Connect …?", with the host that a yes lets Backstep reach.
    pub title: String,
    /// Where it, or its login, was found.
    pub source: String,
    pub is_local: bool,
    pub is_connected: bool,
    /// An agent asks about it at the start of a session.
    #[serde(skip)]
    pub is_offered: bool,
    /// The secret that a person can give, if the login that was found does not work.
    pub needs: Option<&'static str>,
}

impl Candidate {
    pub fn describe(&self) -> String {
        printable(&format!("{} ({})", self.title, self.source))
    }

    pub fn wish(&self) -> Wish<'_> {
        Wish { name: Some(&self.name), secret: None }
    }
}

/// Where two services find one name, the earlier has it.
#[derive(Clone, Copy)]
pub struct Services(pub &'static [&'static dyn Service]);

impl Services {
    pub fn kinds(self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|service| service.kind())
    }

    pub fn get(self, kind: &str) -> Result<&'static dyn Service> {
        let found = self.0.iter().copied().find(|service| service.kind() == kind);
        found.ok_or_else(|| Error::Usage(format!("Backstep knows no service called {kind:?}")))
    }

    /// One service's failure is a problem, and hides nothing of the others.
    pub fn find(self, engine: &Engine, cwd: &Path) -> Findings {
        let mut all = Findings::default();
        for service in self.0 {
            let Findings { mut found, mut problems } = service
                .find(engine, cwd)
                .unwrap_or_else(|cause| Findings { found: Vec::new(), problems: vec![cause.to_string()] });
            found.retain(|one| all.found.iter().all(|known| known.name != one.name));
            problems.retain(|problem| !all.problems.contains(problem));
            all.found.extend(found);
            all.problems.extend(problems);
        }
        all
    }

    /// What to ask about at the start of a session, unless a person said not to.
    pub fn offers(self, engine: &Engine, cwd: &Path) -> Result<Vec<Candidate>> {
        if !engine.may_offer(cwd)? {
            return Ok(Vec::new());
        }
        Ok(self
            .find(engine, cwd)
            .found
            .into_iter()
            .filter(|one| one.is_offered && !one.is_connected)
            .collect())
    }

    pub fn connect(self, engine: &Engine, candidate: &Candidate, cwd: &Path) -> Result<ConnectionReport> {
        self.get(candidate.kind)?.connect(engine, candidate.wish(), cwd)
    }

    /// With the errors of the services that could not list theirs.
    pub fn connections(
        self,
        engine: &Engine,
        cwd: &Path,
        probe: Probe,
    ) -> (Vec<ConnectionReport>, Vec<String>) {
        let (mut all, mut problems) = (Vec::new(), Vec::new());
        for service in self.0 {
            match service.connections(engine, cwd, probe) {
                Ok(reports) => all.extend(reports),
                Err(cause) => problems.push(cause.to_string()),
            }
        }
        problems.dedup();
        (all, problems)
    }

    /// What is protected in the project and what is not, in words for a person or a model.
    pub fn overview(self, engine: &Engine, cwd: &Path) -> String {
        let ((connected, mut problems), findings) =
            (self.connections(engine, cwd, Probe::Quick), self.find(engine, cwd));
        problems.extend(findings.problems);
        problems.dedup();
        let protected = connected.iter().map(|report| match &report.health {
            Some(Health::Failing { cause, .. }) => format!("{}, but not just now: {cause}", report.name),
            _ => format!("{}, watched {}", report.name, report.watched),
        });
        let always = "files, git and SQLite, which need no connecting".to_owned();
        let waiting = findings.found.iter().filter(|one| !one.is_connected);
        let waiting =
            waiting.map(|one| format!("{}; `backstep connect {}` does it", one.describe(), one.kind));
        let sections: [(_, Vec<_>); 3] = [
            ("Protected", protected.chain([always]).collect()),
            ("Not connected", waiting.collect()),
            ("Problems", problems),
        ];
        let mut text = String::new();
        for (title, lines) in sections.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            let _ = writeln!(text, "{title}:");
            for line in lines {
                let _ = writeln!(text, "  {}", printable(&line));
            }
        }
        text
    }
}
