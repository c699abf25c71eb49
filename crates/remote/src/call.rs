//! A tool call, and reading what comes back.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    pub args: Value,
}

/// A connection on which Backstep may make calls of its own.
pub trait Server {
    /// Gives the call's result, as MCP sends it.
    fn call(&self, call: &Call) -> Result<Value, Failure>;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// It surely did not run.
    #[error("{0}")]
    NotSent(String),
    /// The server answered with an error.
    #[error("{0}")]
    Refused(String),
    /// It may have run.
    #[error("{0}")]
    Unknown(String),
}

/// How an agent's call ended.
#[derive(Clone, Debug)]
pub enum Reply {
    Result(Value),
    Failed(Failure),
}

impl Reply {
    pub(crate) fn result(&self) -> Option<&Value> {
        match self {
            Self::Result(result) => Some(result),
            Self::Failed(_) => None,
        }
    }
}

/// For a field whose null is a value, which serde would read as no value.
pub(crate) fn given<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(from).map(Some)
}

/// What rules call `result`: the structured content, else the text read as JSON, else the text.
pub(crate) fn value_of(result: &Value) -> Value {
    if let Some(structured) = result.get("structuredContent").filter(|content| !content.is_null()) {
        return structured.clone();
    }
    let parsed = texts(result).find_map(|text| serde_json::from_str(text).ok());
    parsed.unwrap_or_else(|| text_of(result).into())
}

pub(crate) fn text_of(result: &Value) -> String {
    texts(result).collect::<Vec<_>>().join("\n")
}

/// All that a server said of an error. `None` unless it answered with one.
pub(crate) fn error_text(failure: &Failure, result: Option<&Value>) -> Option<Value> {
    let Failure::Refused(complaint) = failure else { return None };
    Some(result.map_or_else(|| complaint.clone(), text_of).into())
}

/// The start of an error result's text.
pub(crate) fn complaint(result: &Value) -> String {
    let text = texts(result).next().unwrap_or("an error");
    text[..text.floor_char_boundary(200)].to_owned()
}

fn texts(result: &Value) -> impl Iterator<Item = &str> {
    result["content"].as_array().into_iter().flatten().filter_map(|block| block["text"].as_str())
}
