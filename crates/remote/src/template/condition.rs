//! Conditions: `{"args.method": "create", "args.id": {"exists": false}}`. In a list, any one will do.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Scope;
use super::expression::Expression;
use super::filters::regex;

const TESTS: [&str; 7] = ["exists", "empty", "object", "not", "in", "contains", "matches"];

/// The default always holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Condition(pub Value);

impl Condition {
    pub fn holds(&self, scope: &Scope) -> bool {
        holds(&self.0, scope)
    }

    /// Checks the syntax, and gives the names that it takes from outside.
    pub fn names(&self) -> Result<Vec<String>, String> {
        let mut names = Vec::new();
        let alternatives = self.0.as_array().map_or(std::slice::from_ref(&self.0), Vec::as_slice);
        for alternative in alternatives.iter().filter(|_| !self.0.is_null()) {
            let clauses =
                alternative.as_object().ok_or(r#"a condition looks like {"args.method": "create"}"#)?;
            for (subject, expected) in clauses {
                match Expression::parse(subject)? {
                    (expression, "") => names.extend(expression.names()),
                    (_, rest) => return Err(format!("cannot read `{rest}` in the condition `{subject}`")),
                }
                names.extend(super::names(expected)?);
                for (test, operand) in expected.as_object().into_iter().flatten() {
                    match (test.as_str(), operand) {
                        ("exists" | "empty" | "object", Value::Bool(_))
                        | ("in", Value::Array(_) | Value::String(_))
                        | ("not" | "contains", _) => {}
                        ("matches", pattern) => regex(pattern).map(drop)?,
                        _ if TESTS.contains(&test.as_str()) => {
                            return Err(format!("`{test}` cannot take {operand}"));
                        }
                        _ => {
                            return Err(format!("there is no test `{test}`; there are {}", TESTS.join(", ")));
                        }
                    }
                }
            }
        }
        Ok(names)
    }
}

fn holds(condition: &Value, scope: &Scope) -> bool {
    match condition {
        Value::Array(alternatives) => alternatives.iter().any(|alternative| holds(alternative, scope)),
        Value::Object(clauses) => clauses.iter().all(|(subject, expected)| {
            let found =
                Expression::parse(subject).ok().and_then(|(expression, _)| expression.evaluate(scope));
            let Ok(Some(expected)) = &super::render(expected, scope) else { return false };
            match expected {
                Value::Object(tests) => {
                    tests.iter().all(|(test, operand)| passes(found.as_ref(), test, operand))
                }
                _ => found.as_ref() == Some(expected),
            }
        }),
        _ => true,
    }
}

fn passes(found: Option<&Value>, test: &str, operand: &Value) -> bool {
    match (test, found) {
        ("exists", _) => *operand == found.is_some(),
        ("empty", _) => *operand == found.is_none_or(is_empty),
        ("object", _) => *operand == found.is_some_and(Value::is_object),
        ("not", _) => found != Some(operand),
        ("in", Some(found)) => operand.as_array().is_some_and(|choices| choices.contains(found)),
        ("contains", Some(Value::Array(items))) => items.contains(operand),
        ("contains", Some(Value::String(text))) => operand.as_str().is_some_and(|part| text.contains(part)),
        ("matches", Some(Value::String(text))) => regex(operand).is_ok_and(|regex| regex.is_match(text)),
        _ => false,
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        other => other.is_null(),
    }
}
