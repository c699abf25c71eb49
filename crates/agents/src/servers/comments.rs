//! The comments in a server's entry. Those of a key that is taken out move to the top of the entry.

use anyhow::Context;
use jsonc_parser::cst::{CstNode, CstObject};
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use toml_edit::{Decor, Item, RawString, TableLike, Value};

use crate::json_file;

pub fn lost(mut before: Vec<String>, after: Vec<String>) -> Vec<String> {
    for kept in after {
        if let Some(at) = before.iter().position(|comment| *comment == kept) {
            before.remove(at);
        }
    }
    before
}

pub fn in_json(entry: &CstObject) -> Vec<String> {
    fn within(node: &CstNode) -> Vec<String> {
        match node.is_comment() {
            true => vec![node.to_string().trim_end().to_owned()],
            false => node.children().iter().flat_map(within).collect(),
        }
    }
    entry.children().iter().flat_map(within).collect()
}

/// As text, since the syntax tree takes no new comments.
pub fn put_in_json(
    content: Vec<u8>,
    [table, name]: [&str; 2],
    comments: &[String],
) -> anyhow::Result<Vec<u8>> {
    if comments.is_empty() {
        return Ok(content);
    }
    let (mark, text) = json_file::decode(&content)?;
    let root = parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default())?.value;
    let first = root
        .as_ref()
        .and_then(|root| root.as_object()?.get_object(table)?.get_object(name)?.properties.first());
    let (head, tail) = text.split_at(first.context("a server's entry is empty")?.range.start);
    let line = head.rsplit('\n').next().unwrap_or_default();
    let indent = &line[..line.len() - line.trim_start().len()];
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let lines = comments.join(&format!("{newline}{indent}"));
    Ok(format!("{mark}{head}{lines}{newline}{indent}{tail}").into_bytes())
}

pub fn in_toml(table: &dyn TableLike) -> Vec<String> {
    let mut found = Vec::new();
    for (name, item) in table.iter() {
        found.extend(table.key(name).into_iter().flat_map(|key| around(key.leaf_decor())));
        match item {
            Item::Value(value) => found.extend(in_value(value)),
            Item::Table(inner) => found.extend([around(inner.decor()), in_toml(inner)].concat()),
            _ => {}
        }
    }
    found
}

fn in_value(value: &Value) -> Vec<String> {
    let inside = match value {
        Value::Array(list) => list.iter().flat_map(in_value).chain(among(list.trailing())).collect(),
        Value::InlineTable(table) => [in_toml(table), among(table.trailing())].concat(),
        _ => Vec::new(),
    };
    [inside, around(value.decor())].concat()
}

fn around(decor: &Decor) -> Vec<String> {
    [decor.prefix(), decor.suffix()].into_iter().flatten().flat_map(among).collect()
}

fn among(blanks: &RawString) -> Vec<String> {
    let lines = blanks.as_str().unwrap_or_default().lines().map(str::trim);
    lines.filter(|line| line.starts_with('#')).map(Into::into).collect()
}

pub fn put_in_toml(entry: &mut dyn TableLike, comments: &[String]) {
    let first = entry.iter_mut().find(|(_, item)| item.is_value());
    if let Some((mut key, _)) = first.filter(|_| !comments.is_empty()) {
        let decor = key.leaf_decor_mut();
        let own = decor.prefix().and_then(RawString::as_str).unwrap_or_default();
        decor.set_prefix(format!("{}\n{own}", comments.join("\n")));
    }
}
