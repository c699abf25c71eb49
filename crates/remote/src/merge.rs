//! Taking one change out of a JSON value that has changed again since. `None` is a value that is absent.

use serde_json::{Map, Value};
use similar::TextMerge;

/// The field that both changed.
#[derive(Debug, PartialEq, Eq)]
pub struct Clash(pub Option<String>);

/// `now`, with the step from `before` to `after` reversed.
pub fn reverse(
    before: Option<&Value>,
    after: Option<&Value>,
    now: Option<&Value>,
) -> Result<Option<Value>, Clash> {
    if now == after {
        return Ok(before.cloned());
    }
    if before == after || now == before {
        return Ok(now.cloned());
    }
    Ok(Some(match (before, after, now) {
        (Some(Value::Object(before)), Some(Value::Object(after)), Some(Value::Object(now))) => {
            let mut merged = Map::new();
            for key in before.keys().chain(now.keys().filter(|key| !before.contains_key(*key))) {
                let field = reverse(before.get(key), after.get(key), now.get(key));
                let field = field.map_err(|Clash(inner)| Clash(inner.or_else(|| Some(key.clone()))))?;
                merged.extend(field.map(|value| (key.clone(), value)));
            }
            merged.into()
        }
        (Some(Value::Array(before)), Some(Value::Array(after)), Some(Value::Array(now))) => {
            list(before, after, now)?
        }
        (Some(Value::String(before)), Some(Value::String(after)), Some(Value::String(now))) => {
            let merge = TextMerge::from_lines(after.as_str(), now.as_str(), before.as_str());
            let mut merged = Vec::new();
            if merge.is_conflicted() || merge.to_writer(&mut merged).is_err() {
                return Err(Clash(None));
            }
            String::from_utf8_lossy(&merged).into()
        }
        _ => return Err(Clash(None)),
    }))
}

fn list(before: &[Value], after: &[Value], now: &[Value]) -> Result<Value, Clash> {
    let set = |items| <&[Value]>::into_iter(items).collect::<std::collections::HashSet<_>>();
    let (old, agents, present) = (set(before), set(after), set(now));
    // A plain value is its own name. An object that nobody has seen may be an edit of one that is to return.
    let is_known =
        |item: &Value| !(item.is_object() || item.is_array()) || old.contains(item) || agents.contains(item);
    if now.iter().all(is_known) {
        let kept = now.iter().filter(|item| old.contains(item) || !agents.contains(item));
        let returning = before.iter().filter(|item| !agents.contains(item) && !present.contains(item));
        return Ok(kept.chain(returning).cloned().collect());
    }
    if before.len() != after.len() || after.len() != now.len() {
        return Err(Clash(None));
    }
    let items = before.iter().zip(after).zip(now);
    items
        .filter_map(|((before, after), now)| reverse(Some(before), Some(after), Some(now)).transpose())
        .collect()
}

/// Equal, whatever the order of their lists. Putting something back often moves it to the end.
pub fn alike(a: &Value, b: &Value) -> bool {
    fn sort(value: &mut Value) {
        match value {
            Value::Array(items) => {
                items.iter_mut().for_each(sort);
                items.sort_by_cached_key(Value::to_string);
            }
            Value::Object(fields) => {
                fields.values_mut().for_each(sort);
                fields.sort_keys();
            }
            _ => {}
        }
    }
    let [a, b] = [a, b].map(|value| {
        let mut value = value.clone();
        sort(&mut value);
        value
    });
    a == b
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn later_changes_stay_or_clash() {
        let clash = |field: &str| Err(Clash(Some(field.to_owned())));
        for (before, after, now, expected) in [
            (
                json!({"a": 1, "b": 1}),
                json!({"a": 2, "b": 1}),
                json!({"a": 2, "b": 3}),
                Ok(json!({"a": 1, "b": 3})),
            ),
            (json!({}), json!({"a": 2}), json!({"a": 2, "c": 3}), Ok(json!({"c": 3}))),
            (json!({"a": 1}), json!({"a": 2}), json!({"a": 3}), clash("a")),
            (json!(["x", "y"]), json!(["y", "z"]), json!(["y", "z", "w"]), Ok(json!(["y", "w", "x"]))),
            (json!("1\n2\n3\n4\n"), json!("a\n2\n3\n4\n"), json!("a\n2\n3\nb\n"), Ok(json!("1\n2\n3\nb\n"))),
            (json!({"t": "one"}), json!({"t": "two"}), json!({"t": "three"}), clash("t")),
            (
                json!({"l": [{"n": 1}]}),
                json!({"l": []}),
                json!({"l": [{"n": 1, "edited": true}]}),
                clash("l"),
            ),
            (json!([{"n": 1}, {"n": 2}]), json!([]), json!([{"n": 2}]), Ok(json!([{"n": 2}, {"n": 1}]))),
        ] {
            assert_eq!(
                reverse(Some(&before), Some(&after), Some(&now)),
                expected.map(Some),
                "{before} {after} {now}"
            );
        }
    }
}
