//! JSON with `{{placeholders}}`. Values are put in as values, and are never read as templates again.

mod condition;
mod expression;
mod filters;

use serde_json::{Map, Value};

pub use self::condition::Condition;
use self::expression::Expression;

/// The values that placeholders can name.
#[derive(Clone, Default)]
pub struct Scope<'a>(Vec<(&'a str, &'a Value)>);

impl<'a> Scope<'a> {
    pub fn with<'b>(&self, name: &'b str, value: impl Into<Option<&'b Value>>) -> Scope<'b>
    where
        'a: 'b,
    {
        Scope(self.0.iter().copied().chain(value.into().map(|value| (name, value))).collect())
    }

    fn get(&self, name: &str) -> Option<&'a Value> {
        self.0.iter().rev().find(|(known, _)| *known == name).map(|(_, value)| *value)
    }
}

/// `None` for a template that leaves itself out, through `$when` or the `optional` filter.
pub fn render(template: &Value, scope: &Scope) -> Result<Option<Value>, String> {
    Ok(Some(match template {
        Value::String(text) => return render_text(text, scope),
        Value::Array(items) => {
            items.iter().filter_map(|item| render(item, scope).transpose()).collect::<Result<_, _>>()?
        }
        Value::Object(fields) if fields.contains_key("$give") => return render_directive(fields, scope),
        Value::Object(fields) => {
            let mut out = Map::new();
            for (key, value) in fields {
                if let (Some(key), Some(value)) = (render_text(key, scope)?, render(value, scope)?) {
                    out.insert(plain(&key), value);
                }
            }
            out.into()
        }
        other => other.clone(),
    }))
}

/// What `$each` goes through: a list's items, or an object's fields as `{key, value}`.
pub fn items(template: &Value, scope: &Scope) -> Result<Vec<Value>, String> {
    match render(template, scope)? {
        Some(Value::Array(items)) => Ok(items),
        Some(Value::Object(fields)) => Ok(fields
            .into_iter()
            .map(|(key, value)| serde_json::json!({ "key": key, "value": value }))
            .collect()),
        None => Ok(Vec::new()),
        Some(_) => Err(format!("{} is not a list", plain(template))),
    }
}

fn render_directive(fields: &Map<String, Value>, scope: &Scope) -> Result<Option<Value>, String> {
    let when = fields.get("$when").cloned().map(Condition).unwrap_or_default();
    let give = |scope: &Scope| if when.holds(scope) { render(&fields["$give"], scope) } else { Ok(None) };
    let Some(each) = fields.get("$each") else { return give(scope) };
    let (mut list, mut object) = (Vec::new(), Map::new());
    for item in items(each, scope)? {
        let scope = scope.with(item_name(fields), &item);
        match (give(&scope)?, fields.get("$key")) {
            (Some(value), Some(key)) => object.extend(render(key, &scope)?.map(|key| (plain(&key), value))),
            (value, _) => list.extend(value),
        }
    }
    Ok(Some(if fields.contains_key("$key") { object.into() } else { list.into() }))
}

fn item_name(fields: &Map<String, Value>) -> &str {
    fields.get("$as").and_then(Value::as_str).unwrap_or("item")
}

enum Part<'a> {
    Text(&'a str),
    Placeholder(Expression),
}

fn parts(mut text: &str) -> Result<Vec<Part<'_>>, String> {
    let mut parts = Vec::new();
    while let Some((before, inside)) = text.split_once("{{") {
        let (expression, rest) = Expression::parse(inside)?;
        text = rest
            .strip_prefix("}}")
            .ok_or_else(|| format!("`}}}}` is missing after `{}`", expression.text))?;
        parts.extend((!before.is_empty()).then_some(Part::Text(before)));
        parts.push(Part::Placeholder(expression));
    }
    parts.extend((!text.is_empty()).then_some(Part::Text(text)));
    Ok(parts)
}

fn render_text(text: &str, scope: &Scope) -> Result<Option<Value>, String> {
    let parts = parts(text)?;
    if let [Part::Placeholder(whole)] = &parts[..] {
        return whole.require(scope);
    }
    let mut out = String::new();
    for part in parts {
        match part {
            Part::Text(text) => out += text,
            Part::Placeholder(expression) => out.extend(expression.require(scope)?.as_ref().map(plain)),
        }
    }
    Ok(Some(out.into()))
}

/// A string without its quotes; anything else as JSON.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Checks a template's syntax, and gives the names that it takes from outside.
pub fn names(template: &Value) -> Result<Vec<String>, String> {
    let of_text = |text: &str| -> Result<Vec<String>, String> {
        let names = parts(text)?.into_iter().flat_map(|part| match part {
            Part::Placeholder(expression) => expression.names(),
            Part::Text(_) => Vec::new(),
        });
        Ok(names.collect())
    };
    let mut found = Vec::new();
    match template {
        Value::String(text) => found = of_text(text)?,
        Value::Array(items) => {
            items.iter().try_for_each(|item| names(item).map(|more| found.extend(more)))?
        }
        Value::Object(fields) if ["$give", "$each", "$when"].iter().any(|key| fields.contains_key(*key)) => {
            if !fields.contains_key("$give") {
                return Err("`$each` and `$when` need a `$give` beside them".into());
            }
            for (key, value) in fields {
                found.extend(match key.as_str() {
                    "$give" | "$key" => names(value)?,
                    "$when" => Condition(value.clone()).names()?,
                    "$each" | "$as" => Vec::new(),
                    _ => {
                        return Err(format!(
                            "only $each, $as, $when and $key may stand beside $give, not `{key}`"
                        ));
                    }
                });
            }
            if let Some(each) = fields.get("$each") {
                found.retain(|name| name != item_name(fields));
                found.extend(names(each)?);
            }
        }
        Value::Object(fields) => {
            for (key, value) in fields {
                found.extend(of_text(key)?.into_iter().chain(names(value)?));
            }
        }
        _ => {}
    }
    Ok(found)
}

#[cfg(test)]
mod tests;
