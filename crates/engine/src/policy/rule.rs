//! One rule: how it is written, and whether it speaks of a deed.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::deeds::{Deed, Risk, Subject};
use super::globs::{PathGlobs, leads, names_table};
use crate::report::word;

/// In rising order of strictness.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    #[default]
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    File,
    Command,
    Git,
    Database,
    Service,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Read,
    Create,
    Write,
    Delete,
    Run,
    Push,
}

/// All its conditions must hold. Each holds if any of its entries does, or if it has none.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Rule {
    pub decision: Decision,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub agent: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub server: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resource: Vec<Resource>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operation: Vec<Operation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub table: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undoable: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// What all the deeds of a call have in common.
pub struct Caller<'a> {
    pub agent: &'a str,
    pub server: Option<&'a str>,
    pub tool: &'a str,
    pub programs: Vec<String>,
}

/// A rule whose conditions on the whole call hold.
pub struct Armed<'a> {
    pub rule: &'a Rule,
    pub number: usize,
    pub paths: PathGlobs,
    /// Its `command` holds for what cannot be traced to one program.
    fits_programs: bool,
    /// Its `command` is a wrapper of the call, such as `sudo`, and so holds for every program.
    fits_wrapper: bool,
}

pub fn one_of<T: Copy + Serialize>(field: &str, given: &str, all: &[T]) -> Result<T, String> {
    all.iter().copied().find(|one| word(one).eq_ignore_ascii_case(given.trim())).ok_or_else(|| {
        let words: Vec<_> = all.iter().map(word).collect();
        format!("{given:?} is no {field}; use one of {}", words.join(", "))
    })
}

fn texts(field: &str, value: &Value) -> Result<Vec<String>, String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let text = |item: &Value| item.as_str().map(str::trim).filter(|text| !text.is_empty()).map(String::from);
    let found: Option<Vec<_>> = items.iter().map(text).collect();
    found
        .filter(|found| !found.is_empty())
        .ok_or_else(|| format!("{field:?} must be a text or a list of texts, and not empty"))
}

impl Rule {
    pub(super) fn set(&mut self, field: &str, value: &Value) -> Result<(), String> {
        use {Decision::*, Operation::*, Resource::*};
        fn each<T: Copy + Serialize>(field: &str, value: &Value, all: &[T]) -> Result<Vec<T>, String> {
            texts(field, value)?.iter().map(|text| one_of(field, text, all)).collect()
        }
        match field {
            "decision" => {
                self.decision = one_of(field, value.as_str().unwrap_or_default(), &[Allow, Ask, Deny])?
            }
            "agent" => self.agent = texts(field, value)?,
            "server" => self.server = texts(field, value)?,
            "tool" => self.tool = texts(field, value)?,
            "command" => self.command = texts(field, value)?,
            "resource" => self.resource = each(field, value, &[File, Command, Git, Database, Service])?,
            "operation" => self.operation = each(field, value, &[Read, Create, Write, Delete, Run, Push])?,
            "path" => self.path = texts(field, value)?,
            "table" => self.table = texts(field, value)?,
            "undoable" => {
                self.undoable =
                    Some(value.as_bool().ok_or("\"undoable\" must be true or false, without quotes")?)
            }
            "reason" => self.reason = Some(value.as_str().ok_or("\"reason\" must be a text")?.into()),
            _ => {
                return Err(format!(
                    "a rule has no field {field:?}; it has decision, agent, server, tool, command, resource, operation, \
                     path, table, undoable and reason"
                ));
            }
        }
        Ok(())
    }

    /// A rule that can never match would pass for protection.
    pub(super) fn check(&self, has_decision: bool) -> Result<(), String> {
        let (has_path, has_table) = (!self.path.is_empty(), !self.table.is_empty());
        let lacks = |resource| !self.resource.is_empty() && !self.resource.contains(&resource);
        let never =
            self.operation.iter().find(|it| matches!(it, Operation::Read | Operation::Run | Operation::Push));
        Err(match never {
            _ if !has_decision => "this rule has no \"decision\"; add allow, ask or deny".into(),
            _ if has_path && has_table => "nothing is both a path and a table; write two rules".into(),
            _ if has_path && lacks(Resource::File) => "\"path\" goes with the resource file".into(),
            _ if has_table && lacks(Resource::Database) => "\"table\" goes with the resource database".into(),
            _ if self.path.iter().chain(&self.table).any(|pattern| pattern.starts_with('!')) => {
                "a pattern cannot start with `!`; put an allow rule for the exception before this one".into()
            }
            Some(operation) if has_path || has_table => format!(
                "paths and tables are known only for what a call changes, so {} would never match; use create, write or delete",
                word(operation)
            ),
            _ => return Ok(()),
        })
    }

    /// `None` if it is about other calls. `wrappers` count only against a call.
    pub(super) fn arm(
        &self,
        number: usize,
        caller: &Caller,
        wrappers: &[String],
        paths: impl FnOnce() -> PathGlobs,
    ) -> Option<Armed<'_>> {
        let holds = |patterns: &[String], text: &str| patterns.is_empty() || leads(patterns, text);
        let full_name = caller.server.map(|server| format!("mcp__{server}__{}", caller.tool));
        let is_for_call = holds(&self.agent, caller.agent)
            && (self.server.is_empty() || caller.server.is_some_and(|server| leads(&self.server, server)))
            && (holds(&self.tool, caller.tool) || full_name.is_some_and(|name| leads(&self.tool, &name)));
        let runs = |program: &String| leads(&self.command, program);
        let fits_wrapper = self.decision != Decision::Allow && wrappers.iter().any(runs);
        let fits_programs = self.command.is_empty()
            || match self.decision {
                Decision::Allow => !caller.programs.is_empty() && caller.programs.iter().all(runs),
                _ => fits_wrapper || caller.programs.iter().any(runs),
            };
        is_for_call.then(|| Armed { rule: self, number, paths: paths(), fits_programs, fits_wrapper })
    }
}

impl Armed<'_> {
    pub fn matches(&self, deed: &Deed) -> bool {
        let rule = self.rule;
        let fits_subject = match &deed.subject {
            Subject::Path(path) => {
                rule.table.is_empty() && (rule.path.is_empty() || self.paths.matches(path))
            }
            _ if !rule.path.is_empty() => false,
            _ if rule.table.is_empty() => true,
            Subject::Table(parts) => {
                rule.table.iter().any(|pattern| names_table(pattern, parts, rule.decision))
            }
            Subject::Tables(schema) if rule.decision != Decision::Allow => {
                let may_be_in = |pattern: &String| match (pattern.rsplit_once('.'), schema) {
                    (Some((wanted, _)), Some(schema)) => leads(&[wanted.into()], schema),
                    _ => true,
                };
                rule.table.iter().any(may_be_in)
            }
            _ => false,
        };
        let fits_command = match &deed.subject {
            Subject::Program(program) if !rule.command.is_empty() => {
                self.fits_wrapper || leads(&rule.command, program)
            }
            _ => self.fits_programs,
        };
        fits_subject
            && fits_command
            && (rule.resource.is_empty() || rule.resource.contains(&deed.resource))
            && (rule.operation.is_empty() || rule.operation.contains(&deed.operation))
            && rule.undoable.is_none_or(|wanted| wanted == (deed.risk == Risk::None))
    }

    /// Whether it singles the deed out. A broad allow, such as one for a whole agent, does not lift a question about ruin.
    pub fn singles_out(&self, deed: &Deed) -> bool {
        self.rule.undoable == Some(false)
            || !self.rule.path.is_empty()
            || !self.rule.command.is_empty() && matches!(deed.subject, Subject::Program(_))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Ok(Value::Object(fields)) = serde_json::to_value(self) else { return Err(fmt::Error) };
        let conditions = fields.iter().filter_map(|(name, value)| match value {
            Value::Array(items) => Some(format!(
                "{name} {}",
                items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" or ")
            )),
            Value::Bool(undoable) => {
                Some(format!("what {} be undone", if *undoable { "can" } else { "cannot" }))
            }
            _ => None,
        });
        let conditions = conditions.collect::<Vec<_>>().join(", ");
        write!(
            f,
            "{} {}",
            word(self.decision),
            if conditions.is_empty() { "everything" } else { &conditions }
        )
    }
}
