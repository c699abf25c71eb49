//! Undo rules, as `docs/mcp-rules.md` describes them. A rule is stored with each record, so its form is
//! part of the store format.

mod check;
mod load;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

pub use self::load::Rules;
use crate::call::{complaint, value_of};
use crate::template::{self, Condition, Scope};
use crate::{Call, Failure, Server};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// Where it was read from. Set by the loader.
    pub source: String,
    description: Option<String>,
    server: Option<String>,
    #[serde(deserialize_with = "one_or_more")]
    tool: Vec<String>,
    when: Condition,
    read: bool,
    irreversible: Option<String>,
    /// Tells a result that is an error without saying so.
    failure: Option<Condition>,
    pub(crate) before: Option<Read>,
    pub(crate) check: Option<Read>,
    pub(crate) subjects: Option<Value>,
    #[serde(deserialize_with = "one_or_more")]
    pub(crate) inverse: Vec<Step>,
    pub(crate) gaps: Vec<Shortfall>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Read {
    tool: String,
    #[serde(default)]
    args: Value,
    /// The part of its answer that counts, with that answer as `read`.
    keep: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub tool: String,
    #[serde(default)]
    args: Value,
    #[serde(default)]
    when: Condition,
    /// One call for each `item` of this list.
    each: Option<Value>,
    /// Made as it is, with no look at the present, since an earlier step is about to change that.
    #[serde(default)]
    always: bool,
}

/// Something that the opposite calls do not bring back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shortfall {
    #[serde(default)]
    pub when: Condition,
    pub reason: String,
}

pub enum Verdict<'a> {
    Read,
    Irreversible(&'a str),
    Undoable,
}

/// Clients spell `claude.ai Notion` as `claude_ai_Notion` in a tool's name.
pub(crate) fn server_key(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

pub fn same_server(a: &str, b: &str) -> bool {
    server_key(a) == server_key(b)
}

impl Rule {
    pub fn verdict(&self) -> Verdict<'_> {
        match &self.irreversible {
            _ if self.read => Verdict::Read,
            Some(reason) => Verdict::Irreversible(reason),
            None => Verdict::Undoable,
        }
    }

    pub(crate) fn matches(&self, call: &Call) -> bool {
        self.tool.contains(&call.tool) && self.when.holds(&Scope::default().with("args", &call.args))
    }

    fn tools_called(&self) -> impl Iterator<Item = &String> {
        let reads = self.before.iter().chain(&self.check).map(|read| &read.tool);
        reads.chain(self.inverse.iter().map(|step| &step.tool))
    }

    /// A result as templates see it, or its complaint.
    pub(crate) fn value_of(&self, result: &Value) -> Result<Value, Failure> {
        let value = value_of(result);
        let fails = |failure: &Condition| failure.holds(&Scope::default().with("result", &value));
        if result["isError"] == true || self.failure.as_ref().is_some_and(fails) {
            return Err(Failure::Refused(complaint(result)));
        }
        Ok(value)
    }

    pub(crate) fn read(&self, read: &Read, scope: &Scope, server: &dyn Server) -> Result<Value, Failure> {
        let value = self.value_of(&server.call(&read.call(scope).map_err(Failure::Refused)?)?)?;
        let Some(keep) = &read.keep else { return Ok(value) };
        Ok(template::render(keep, &scope.with("read", &value)).map_err(Failure::Refused)?.unwrap_or_default())
    }
}

impl Read {
    pub fn call(&self, scope: &Scope) -> Result<Call, String> {
        Ok(Call { tool: self.tool.clone(), args: arguments(&self.args, scope)? })
    }

    pub fn tool(&self) -> &str {
        &self.tool
    }
}

impl Step {
    /// The arguments of each call that this step makes.
    pub fn arguments(&self, scope: &Scope) -> Result<Vec<Value>, String> {
        let one = |scope: &Scope| self.when.holds(scope).then(|| arguments(&self.args, scope));
        match &self.each {
            Some(each) => template::items(each, scope)?
                .iter()
                .filter_map(|item| one(&scope.with("item", item)))
                .collect(),
            None => one(scope).into_iter().collect(),
        }
    }

    /// Whether it writes back what was read before the call.
    pub fn restores(&self) -> bool {
        !self.always && self.names().is_ok_and(|names| names.iter().any(|name| name == "before"))
    }

    fn names(&self) -> Result<Vec<String>, String> {
        let mut names = [template::names(&self.args)?, self.when.names()?].concat();
        if let Some(each) = &self.each {
            names.retain(|name| name != "item");
            names.extend(template::names(each)?);
        }
        Ok(names)
    }
}

fn arguments(template: &Value, scope: &Scope) -> Result<Value, String> {
    match template::render(template, scope)? {
        None | Some(Value::Null) => Ok(serde_json::json!({})),
        Some(object @ Value::Object(_)) => Ok(object),
        Some(_) => Err("a call's `args` must come out as an object".into()),
    }
}

fn one_or_more<'de, D: Deserializer<'de>, T: serde::de::DeserializeOwned>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    match Value::deserialize(from)? {
        list @ Value::Array(_) => serde_json::from_value(list),
        one => serde_json::from_value(one).map(|one| vec![one]),
    }
    .map_err(serde::de::Error::custom)
}
