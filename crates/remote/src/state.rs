//! Undo by state: the thing itself is merged, field by field, and a rule's steps then write what came out.
//!
//! It serves where the opposite call depends on the outcome, as when a document may have to be deleted or
//! written, and where a call carries the value as text or needs a precondition.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::capture::Made;
use crate::template::{self, Scope};
use crate::{Call, Reversal};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct State {
    /// The part of a `read` that is the thing's content. Without it, all.
    pub of: Value,
    /// The call makes the thing, so there is nothing to read before it.
    pub new: bool,
    /// The read after the call, where the call's result gives it.
    pub after: Value,
    merge: Merge,
    /// The keys that lead from a field's value to the fields within it.
    nested: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Merge {
    #[default]
    Fields,
    /// The same, where having no fields and not existing are one.
    Tree,
    Whole,
}

type Fields = Map<String, Value>;

impl State {
    /// Null for a thing that does not exist.
    pub fn in_read(&self, read: &Value, scope: &Scope) -> Result<Value, String> {
        if read.is_null() || self.of.is_null() {
            return Ok(read.clone());
        }
        Ok(template::render(&self.of, &scope.with("read", read))?.unwrap_or_default())
    }

    /// The calls that take `made` back from `now`, a read. Without one, they put the old state back.
    pub fn reversal(&self, made: &Made, now: Option<&Value>) -> Result<Reversal, String> {
        let scope = made.scope(made.started.before.as_ref());
        let content = |read: Option<&Value>| read.map(|read| self.in_read(read, &scope)).transpose();
        let before = content(made.started.before.as_ref())?.ok_or("the old state was not saved")?;
        let present = content(now)?;
        let (wanted, conflict) = match (content(made.after.as_ref())?, &present) {
            (Some(after), Some(present)) => self.reverse([&before, &after, present]),
            _ => (before, Some("could not be read after the call, so it may have been changed since".into())),
        };
        if present.as_ref() == Some(&wanted) {
            return Ok(Reversal::default());
        }
        let scope = scope.with("wanted", &wanted).with("now", now);
        let mut calls = Vec::new();
        for step in &made.started.rule().inverse {
            calls.extend(
                step.arguments(&scope)?.into_iter().map(|args| Call { tool: step.tool.clone(), args }),
            );
        }
        Ok(Reversal { calls, conflict, is_barred: false })
    }

    /// The present with the step from before to after reversed, and the conflict. A field that clashes is given
    /// its old value, so that forcing overwrites that field alone.
    fn reverse(&self, versions: [&Value; 3]) -> (Value, Option<String>) {
        let mut clashes = Vec::new();
        let versions = versions.map(|value| Some(value).filter(|value| !value.is_null()));
        let wanted = self.merged(versions, &[], &mut clashes).unwrap_or_default();
        let conflict = match &clashes[..] {
            [] => None,
            _ if versions[2].is_none() => Some("has been deleted since".into()),
            [whole] if whole.is_empty() => Some("has been changed since".into()),
            [field] => Some(format!("has been changed since (its `{field}`)")),
            [field, more @ ..] => {
                Some(format!("has been changed since (its `{field}` and {} more)", more.len()))
            }
        };
        (wanted, conflict)
    }

    fn merged(
        &self,
        versions: [Option<&Value>; 3],
        path: &[&str],
        clashes: &mut Vec<String>,
    ) -> Option<Value> {
        let [before, after, now] = versions;
        if now == after {
            return before.cloned();
        }
        if before == after || now == before {
            return now.cloned();
        }
        let (none, keys) = (Fields::new(), if path.is_empty() { &[][..] } else { &self.nested });
        let [Some(old), Some(agents), Some(present)] = versions.map(|value| self.fields(value, keys, &none))
        else {
            clashes.push(path.join("."));
            return before.cloned();
        };
        let mut fields = Fields::new();
        let added = present.keys().filter(|key| !old.contains_key(*key));
        for key in old.keys().chain(added) {
            let versions = [old, agents, present].map(|fields| fields.get(key));
            let field = self.merged(versions, &[path, &[key.as_str()]].concat(), clashes);
            fields.extend(field.map(|value| (key.clone(), value)));
        }
        if fields.is_empty() && self.merge == Merge::Tree {
            return None;
        }
        Some(keys.iter().rfold(fields.into(), |inner, key| Fields::from_iter([(key.clone(), inner)]).into()))
    }

    /// `None` for a value that is merged as one. The last of `keys` may be missing where there are no fields.
    fn fields<'a>(&self, value: Option<&'a Value>, keys: &[String], none: &'a Fields) -> Option<&'a Fields> {
        let value = match (self.merge, value) {
            (Merge::Tree, None) => return Some(none),
            (Merge::Whole, _) | (_, None) => return None,
            (_, Some(value)) => value,
        };
        let Some((last, way)) = keys.split_last() else { return value.as_object() };
        let holder = way.iter().try_fold(value, |value, key| value.get(key))?.as_object()?;
        holder.get(last).map_or(Some(none), Value::as_object)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each case is before, after, now, what is wanted, and the end of the conflict.
    fn check(state: Value, cases: Value) {
        let state: State = serde_json::from_value(state).unwrap();
        for case in cases.as_array().unwrap() {
            let (wanted, conflict) = state.reverse([&case[0], &case[1], &case[2]]);
            let conflict = conflict.map(|text| text.replace("has been ", ""));
            assert_eq!((&wanted, conflict.as_deref()), (&case[3], case[4].as_str()), "{case}");
        }
    }

    #[test]
    fn typed_values_are_never_blended() {
        let (int, text) = (|n: &str| json!({ "integerValue": n }), json!({ "stringValue": "1" }));
        let map = |fields: Value| json!({ "mapValue": { "fields": fields } });
        let point = |x: u8, y: u8| json!({ "geoPointValue": { "latitude": x, "longitude": y } });
        check(
            json!({ "nested": ["mapValue", "fields"] }),
            json!([
                [{ "a": int("1") }, { "a": int("2") }, { "a": int("2"), "b": text }, { "a": int("1"), "b": text }],
                [{ "a": int("1") }, { "a": text }, { "a": { "booleanValue": true }, "b": text },
                    { "a": int("1"), "b": text }, "changed since (its `a`)"],
                [{ "p": point(1, 1) }, { "p": point(2, 1) }, { "p": point(2, 2) }, { "p": point(1, 1) },
                    "changed since (its `p`)"],
                [{ "m": { "mapValue": {} } }, { "m": map(json!({ "x": text })) },
                    { "m": map(json!({ "x": text, "y": text })) }, { "m": map(json!({ "y": text })) }],
                [{ "m": map(json!({ "x": int("1") })) }, { "m": map(json!({ "x": int("2") })) },
                    { "m": map(json!({ "x": int("3") })) }, { "m": map(json!({ "x": int("1") })) },
                    "changed since (its `m.x`)"],
                [null, { "a": text }, { "a": text, "b": text }, null, "changed since"],
                [{}, null, null, {}],
                [{ "a": text }, {}, null, { "a": text }, "deleted since"],
            ]),
        );
    }

    #[test]
    fn in_a_tree_nothing_is_a_branch_without_leaves() {
        check(
            json!({ "merge": "tree" }),
            json!([
                [{ "a": 1 }, null, { "b": 2 }, { "a": 1, "b": 2 }],
                [null, { "a": { "x": 1 } }, { "a": { "x": 1, "y": 2 } }, { "a": { "y": 2 } }],
                [null, { "a": 1, "b": 2 }, { "a": 1 }, null],
                [{ "l": [1] }, { "l": [2] }, { "l": [2, 3] }, { "l": [1] }, "changed since (its `l`)"],
                [1, 2, { "a": 1 }, 1, "changed since"],
            ]),
        );
    }

    #[test]
    fn a_whole_is_not_merged() {
        let cases = json!([[{ "a": 1 }, { "a": 2 }, { "a": 2, "b": 1 }, { "a": 1 }, "changed since"]]);
        check(json!({ "merge": "whole" }), cases);
    }
}
