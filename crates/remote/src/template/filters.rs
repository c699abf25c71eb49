//! The filters that may follow a `|` in a placeholder.

use regex_lite::Regex;
use serde_json::Value;

use super::plain;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    Default,
    Optional,
    Match,
    Number,
    String,
    Parse,
    Json,
    Floats,
    Only,
    Without,
    Take,
    Flatten,
}

/// Each with whether it takes an argument.
const FILTERS: [(&str, Filter, bool); 12] = [
    ("default", Filter::Default, true),
    ("optional", Filter::Optional, false),
    ("match", Filter::Match, true),
    ("number", Filter::Number, false),
    ("string", Filter::String, false),
    ("parse", Filter::Parse, false),
    ("json", Filter::Json, false),
    ("floats", Filter::Floats, false),
    ("only", Filter::Only, true),
    ("without", Filter::Without, true),
    ("take", Filter::Take, true),
    ("flatten", Filter::Flatten, false),
];

pub fn regex(pattern: &Value) -> Result<Regex, String> {
    Regex::new(&plain(pattern)).map_err(|cause| format!("{pattern} is no regular expression: {cause}"))
}

impl Filter {
    pub fn named(name: &str, has_argument: bool) -> Result<Self, String> {
        match FILTERS.iter().find(|(known, ..)| *known == name) {
            Some(&(_, filter, wants)) if wants == has_argument => Ok(filter),
            Some((.., true)) => Err(format!("the filter `{name}` needs an argument, as in `{name}: …`")),
            Some(_) => Err(format!("the filter `{name}` takes no argument")),
            None => Err(format!(
                "there is no filter `{name}`; there are {}",
                FILTERS.map(|(name, ..)| name).join(", ")
            )),
        }
    }

    pub fn check(self, argument: &Value) -> Result<(), String> {
        if self == Self::Match { regex(argument).map(drop) } else { Ok(()) }
    }

    pub fn apply(self, value: Option<Value>, argument: Option<Value>) -> Option<Value> {
        if self == Self::Default {
            return value.filter(|value| !value.is_null()).or(argument);
        }
        Some(match (self, value?) {
            (Self::Optional | Self::Floats, value) => value,
            (Self::Json, value) => value.to_string().into(),
            (Self::Match, value) => {
                let text = plain(&value);
                let found = regex(&argument?).ok()?.captures(&text)?;
                found.get(1).or(found.get(0))?.as_str().into()
            }
            (Self::Number, value) => Value::Number(plain(&value).trim().parse().ok()?),
            (Self::String, value) => plain(&value).into(),
            (Self::Parse, Value::String(text)) => serde_json::from_str(&text).ok()?,
            (Self::Only | Self::Without, Value::Array(mut items)) => {
                let others: std::collections::HashSet<_> = argument.as_ref()?.as_array()?.iter().collect();
                items.retain(|item| others.contains(item) == (self == Self::Only));
                items.into()
            }
            (Self::Only | Self::Without, Value::Object(mut fields)) => {
                let others = argument?;
                let has = |key: &str| {
                    others.get(key).is_some()
                        || others.as_array().is_some_and(|keys| keys.contains(&key.into()))
                };
                fields.retain(|key, _| has(key) == (self == Self::Only));
                fields.into()
            }
            (Self::Take, Value::Array(mut items)) => {
                let count = argument?;
                items
                    .truncate(count.as_array().map(Vec::len).or(count.as_u64().map(|count| count as usize))?);
                items.into()
            }
            (Self::Flatten, Value::Array(items)) => items
                .into_iter()
                .flat_map(|item| if let Value::Array(inner) = item { inner } else { vec![item] })
                .collect(),
            _ => return None,
        })
    }
}
