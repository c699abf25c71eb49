//! Editing a TOML settings file while keeping its layout.

use anyhow::anyhow;
use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, TableLike};

use crate::json_file;

fn decode(content: &[u8]) -> anyhow::Result<(&str, &str)> {
    let (mark, text) = json_file::decode(content)?;
    // There, an empty object stands in for an empty file.
    Ok((mark, if text == "{}\n" { "" } else { text }))
}

pub fn parse(content: &[u8]) -> anyhow::Result<Value> {
    toml::from_str(decode(content)?.1)
        .map_err(|error| anyhow!("it is not valid TOML ({}); correct it", error.message()))
}

/// Gives `content` back as it is when `change` leaves its meaning the same.
pub fn edit(content: &[u8], change: impl FnOnce(&mut DocumentMut)) -> anyhow::Result<Vec<u8>> {
    let (before, (mark, text)) = (parse(content)?, decode(content)?);
    let mut document: DocumentMut = text.parse()?;
    change(&mut document);
    let mut edited = format!("{mark}{document}");
    if text.contains("\r\n") {
        edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Ok(if parse(edited.as_bytes())? == before { content.to_vec() } else { edited.into_bytes() })
}

/// A value that is there keeps its comments.
pub fn set(table: &mut dyn TableLike, key: &str, value: &Value) {
    let mut new = input(value);
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => drop(table.insert(key, Item::Value(new))),
    }
}

/// Only text, and lists and tables of it, are ever written.
pub fn input(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(elements) => elements.iter().map(input).collect(),
        Value::Object(entries) => {
            InlineTable::from_iter(entries.iter().map(|(key, value)| (key, input(value)))).into()
        }
        other => other.as_str().unwrap_or_default().into(),
    }
}
