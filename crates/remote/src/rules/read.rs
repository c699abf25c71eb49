//! A rule's reads, and telling an answer from a failure that looks like one.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::check::uses;
use super::{Rule, arguments};
use crate::call::{complaint, error_text, text_of};
use crate::template::{self, Condition, Scope};
use crate::{Call, Failure, Server};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Read {
    tool: String,
    #[serde(default)]
    args: Value,
    /// What every true answer meets, with that answer as `read` and its `text`.
    #[serde(default)]
    expect: Condition,
    confirm: Option<Confirmation>,
    /// Tells the `error` which says that the thing does not exist. The read then gives null.
    absent: Option<Condition>,
    /// The part of its answer that counts.
    keep: Option<Value>,
}

/// A second read, for an answer that may be either data or an error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Confirmation {
    when: Condition,
    tool: String,
    #[serde(default)]
    args: Value,
    /// What it gives if the first answer was data.
    gives: Value,
}

impl Rule {
    pub(crate) fn read(&self, read: &Read, scope: &Scope, server: &dyn Server) -> Result<Value, Failure> {
        let answer = ask(&read.tool, &read.args, scope, server);
        let (result, value) = match answer.as_ref().map(|result| (result, self.value_of(result))) {
            Ok((result, Ok(value))) => (result, value),
            Ok((result, Err(failure))) => return read.unless_absent(failure, Some(result)),
            Err(failure) => return read.unless_absent(failure.clone(), None),
        };
        let text = Value::from(text_of(result));
        let scope = scope.with("read", &value).with("text", &text);
        let is_confirmed = |second: &Confirmation| {
            let given = self.value_of(&ask(&second.tool, &second.args, &scope, server)?)?;
            Ok(template::render(&second.gives, &scope) == Ok(Some(given)))
        };
        let second = read.confirm.as_ref().filter(|second| second.when.holds(&scope));
        if !read.expect.holds(&scope) || second.map(is_confirmed).transpose()? == Some(false) {
            return Err(Failure::Refused(format!("it answered {}", complaint(result).trim())));
        }
        let Some(keep) = &read.keep else { return Ok(value) };
        Ok(template::render(keep, &scope).map_err(Failure::Refused)?.unwrap_or_default())
    }
}

fn ask(tool: &str, args: &Value, scope: &Scope, server: &dyn Server) -> Result<Value, Failure> {
    server.call(&Call { tool: tool.to_owned(), args: arguments(args, scope).map_err(Failure::Refused)? })
}

impl Read {
    pub fn tool(&self) -> &str {
        &self.tool
    }

    pub(super) fn tools(&self) -> impl Iterator<Item = &String> {
        [&self.tool].into_iter().chain(self.confirm.as_ref().map(|second| &second.tool))
    }

    pub(super) fn tools_mut(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.tool].into_iter().chain(self.confirm.as_mut().map(|second| &mut second.tool))
    }

    fn unless_absent(&self, failure: Failure, result: Option<&Value>) -> Result<Value, Failure> {
        match (&self.absent, error_text(&failure, result)) {
            (Some(absent), Some(error)) if absent.holds(&Scope::default().with("error", &error)) => {
                Ok(Value::Null)
            }
            _ => Err(failure),
        }
    }

    pub(super) fn validate(&self, field: &str, known: &[&str]) -> Result<(), String> {
        uses(field, template::names(&self.args), known)?;
        self.absent.iter().try_for_each(|absent| uses(field, absent.names(), &["error"]))?;
        let second = self.confirm.iter().flat_map(|second| {
            [second.when.names(), template::names(&second.args), template::names(&second.gives)]
        });
        let mut rest = self.keep.iter().map(template::names).chain([self.expect.names()]).chain(second);
        rest.try_for_each(|names| uses(field, names, &[known, &["read", "text"]].concat()))
    }
}
