//! Taking a call apart into the things that it does, each of which a rule can speak of.

use std::path::{Path, PathBuf};

use backstep_intent::database;
use backstep_intent::mcp::{self, Verb};
use backstep_intent::shell::{Access, World};
use backstep_model::{Gap, Weight};
use backstep_postgres::sql::{self, Use, Written};

use super::proposal::{Named, Proposal, line};
use super::rule::{Operation, Resource};
use crate::capture::stored;
use crate::paths;
use crate::report::{DeedReport, brief, word};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deed {
    pub resource: Resource,
    pub operation: Operation,
    pub subject: Subject,
    pub risk: Risk,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Unknown,
    Path(PathBuf),
    /// By the parts of its name.
    Table(Vec<String>),
    /// Every table of this schema, or of the database.
    Tables(Option<String>),
    Program(String),
    Name(String),
}

/// Each holds a sentence for the person who is asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Risk {
    None,
    Irreversible(String),
    /// Asked about under every preset, unless a rule singles it out.
    Ruin(String),
    /// Done to Backstep itself, so that no rule can allow it.
    Reserved(String),
    /// Not even a person's yes lets an agent do it.
    Forbidden(String),
}

impl Risk {
    pub fn sentence(&self) -> Option<&str> {
        match self {
            Self::None => None,
            Self::Irreversible(text) | Self::Ruin(text) | Self::Reserved(text) | Self::Forbidden(text) => {
                Some(text)
            }
        }
    }

    fn of(gaps: &[Gap], project: &Path) -> Self {
        let Some(gap) = gaps.iter().find(|gap| gap.weight > Weight::Note) else { return Self::None };
        // A tool's gap names the tool, which says more than its server's address.
        let path = gap.path.as_ref().filter(|path| !path.to_string_lossy().starts_with("mcp:"));
        let place = path.map(|path| format!("{}: ", paths::shown(path, project))).unwrap_or_default();
        Self::Irreversible(format!("This cannot be undone: {place}{}.", gap.reason))
    }
}

impl Deed {
    pub fn new(resource: Resource, operation: Operation, subject: Subject) -> Self {
        Self { resource, operation, subject, risk: Risk::None }
    }

    pub fn on_file(operation: Operation, path: &Path) -> Self {
        Self::new(Resource::File, operation, Subject::Path(path.into()))
    }

    pub fn risking(self, risk: Risk) -> Self {
        Self { risk, ..self }
    }

    pub fn report(&self, project: &Path) -> DeedReport {
        let target = match &self.subject {
            Subject::Unknown => None,
            Subject::Path(path) => Some(paths::shown(path, project)),
            Subject::Table(parts) => Some(parts.join(".")),
            Subject::Tables(Some(schema)) => Some(format!("every table in {schema}")),
            Subject::Tables(None) => Some("every table".into()),
            Subject::Program(text) | Subject::Name(text) => Some(brief(&stored(text))),
        };
        DeedReport {
            resource: self.resource,
            operation: self.operation,
            target,
            undoable: self.risk == Risk::None,
        }
    }

    /// To follow "wants to".
    pub fn in_words(&self, project: &Path) -> String {
        let verb = if self.operation == Operation::Write { "change".into() } else { word(self.operation) };
        match (self.resource, self.report(project).target) {
            (Resource::Command, Some(program)) => format!("run `{program}`"),
            (Resource::Command, None) => "run a command".into(),
            (Resource::Service, tool) => format!("call {}", tool.unwrap_or_default()),
            (Resource::Database, Some(table)) if matches!(self.subject, Subject::Table(_)) => {
                match self.operation {
                    Operation::Create => format!("add to the table {table}"),
                    Operation::Delete => format!("delete from the table {table}, or drop it"),
                    _ => format!("{verb} the table {table}"),
                }
            }
            (Resource::Git, None) if self.operation == Operation::Push => "push to a git remote".into(),
            (_, Some(target)) => format!("{verb} {target}"),
            (Resource::Database, None) if self.operation == Operation::Read => "read a database".into(),
            (Resource::Database, None) => "change a database".into(),
            (Resource::Git, None) => format!("{verb} the git repository"),
            (Resource::File, None) => format!("{verb} files"),
        }
    }
}

impl Proposal {
    /// All but what `ruin` finds.
    pub(super) fn deeds(
        &self,
        named: &[Named],
        (cwd, project): (&Path, &Path),
        world: &dyn World,
    ) -> Vec<Deed> {
        let mut deeds = Vec::new();
        self.add_files(named, project, &mut deeds);
        self.add_pushes(&mut deeds);
        if !self.is_read {
            self.add_databases(cwd, project, world, &mut deeds);
        }
        if let Some(server) = &self.server {
            let risk = Risk::of(self.service_gap.as_slice(), project);
            let operation = match mcp::verb(&self.tool) {
                _ if self.is_read => Operation::Read,
                Verb::Creates => Operation::Create,
                Verb::Deletes => Operation::Delete,
                Verb::Moves | Verb::Writes => Operation::Write,
            };
            if deeds.is_empty() {
                let subject = Subject::Name(format!("{} on {server}", self.tool));
                deeds.push(Deed::new(Resource::Service, operation, subject).risking(risk));
            }
        }
        self.add_programs(&mut deeds);
        if deeds.is_empty() {
            deeds.push(Deed::new(Resource::Command, self.way_of_running(), Subject::Unknown));
        }
        deeds
    }

    fn way_of_running(&self) -> Operation {
        if self.is_read { Operation::Read } else { Operation::Run }
    }

    fn add_programs(&self, deeds: &mut Vec<Deed>) {
        let hazards: Vec<_> =
            self.reading.hazards.iter().map(|hazard| (line(&hazard.program), hazard)).collect();
        for program in self.programs() {
            let risk = match hazards.iter().find(|(known, _)| *known == program) {
                Some((_, hazard)) if hazard.is_ruin => continue,
                Some((_, hazard)) => Risk::Irreversible(format!("{}.", hazard.sentence)),
                None => Risk::None,
            };
            deeds.push(
                Deed::new(Resource::Command, self.way_of_running(), Subject::Program(program)).risking(risk),
            );
        }
    }

    fn add_files(&self, named: &[Named], project: &Path, deeds: &mut Vec<Deed>) {
        for one in named.iter().filter(|one| one.access != Access::Mention) {
            let operation = match one.is_removed {
                true => Operation::Delete,
                false if one.path.symlink_metadata().is_ok() => Operation::Write,
                false => Operation::Create,
            };
            let is_repository = one.path.ends_with(".git");
            if is_repository {
                deeds.push(Deed::new(Resource::Git, operation, Subject::Unknown));
            }
            if !is_repository || one.is_removed {
                deeds.push(Deed::on_file(operation, &one.path));
            }
        }
        let risk = Risk::of(&self.file_gaps, project);
        if risk != Risk::None {
            deeds.push(Deed::new(Resource::File, Operation::Write, Subject::Unknown).risking(risk));
        }
    }

    fn add_pushes(&self, deeds: &mut Vec<Deed>) {
        for push in self.reading.pushes.iter().filter(|push| push.if_alias.is_none()) {
            deeds.push(Deed::new(Resource::Git, Operation::Push, Subject::Unknown));
            if !push.deletes.is_empty() || !push.at_risk.is_empty() {
                deeds.push(Deed::new(
                    Resource::Git,
                    Operation::Delete,
                    Subject::Name("commits on a git remote".into()),
                ));
            }
        }
    }

    fn add_databases(&self, cwd: &Path, project: &Path, world: &dyn World, deeds: &mut Vec<Deed>) {
        let (mut scripts, mut written) = (Vec::from_iter(self.sql.clone()), Vec::new());
        if self.is_command && !self.reading.closed {
            let work = database::read(&self.summary, &self.reading.programs, cwd, world);
            scripts = database::visible_sql(&self.summary, &self.reading.programs, cwd, world);
            let is_unseen = work.runs_client && scripts.is_empty() && work.sql.is_none();
            written.extend(is_unseen.then_some(Written::Other(Use::Writes)));
            // All that psql is given, whatever it starts with.
            scripts = work.sql.map_or(scripts, |text| vec![text]);
            written.extend(work.may_drop.then_some(Written::Dropped(None)));
        }
        written.extend(scripts.iter().flat_map(|script| sql::written(script)));
        let is_only_read = written.is_empty() && !scripts.is_empty() && self.is_command;
        let gaps = match self.sql {
            Some(_) => [&self.database_gaps, self.service_gap.as_slice()].concat(),
            None => self.database_gaps.clone(),
        };
        // With no database connected, a client's work is only noted in the history, and is no more undoable for that.
        let is_unwatched = self.databases.is_empty() && !written.is_empty();
        let gaps: Vec<_> = gaps
            .into_iter()
            .map(|gap| if is_unwatched { gap.weighing(Weight::Blind) } else { gap })
            .collect();
        let risk = Risk::of(&gaps, project);
        if is_only_read {
            return deeds.push(Deed::new(Resource::Database, Operation::Read, Subject::Unknown));
        }
        if written.is_empty() && (risk != Risk::None || self.sql.is_some()) {
            written.push(Written::Other(Use::Writes));
        }
        let operation = |how| match how {
            Use::Creates => Operation::Create,
            Use::Writes => Operation::Write,
            Use::Deletes => Operation::Delete,
        };
        written.dedup();
        deeds.extend(written.into_iter().map(|one| {
            let (operation, subject) = match one {
                Written::Table(parts, how) => (operation(how), Subject::Table(parts)),
                Written::Dropped(schema) => (Operation::Delete, Subject::Tables(schema)),
                Written::Other(how) => (operation(how), Subject::Unknown),
            };
            Deed::new(Resource::Database, operation, subject).risking(risk.clone())
        }));
    }
}
