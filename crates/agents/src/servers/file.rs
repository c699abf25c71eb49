//! Reading and rewriting the table of servers in a settings file. Only the keys that change are touched.

use anyhow::Context;
use jsonc_parser::cst::CstObject;
use serde_json::Value;
use toml_edit::TableLike;

use super::comments;
use super::entry::Entry;
use crate::json_file::{self, Syntax};
use crate::toml_file;

#[derive(Clone, Copy)]
pub enum Format {
    Json(Syntax),
    Toml,
}

/// What to do to one key of an entry.
enum Edit<'a> {
    Remove,
    Set(&'a Value),
    /// The start of a list, so that the rest keeps its layout and comments.
    Prepend(&'a [Value]),
    DropFirst(usize),
}

fn edits<'a>(old: &'a Entry, new: &'a Entry) -> impl Iterator<Item = (&'a str, Edit<'a>)> {
    let changed = new.iter().filter(|(key, value)| old.get(*key) != Some(value)).map(|(key, value)| {
        let edit = match old.get(key).and_then(Value::as_array).zip(value.as_array()) {
            Some((old, new)) if new.ends_with(old) => Edit::Prepend(&new[..new.len() - old.len()]),
            Some((old, new)) if old.ends_with(new) => Edit::DropFirst(old.len() - new.len()),
            _ => Edit::Set(value),
        };
        (key.as_str(), edit)
    });
    changed.chain(old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.as_str(), Edit::Remove)))
}

impl Format {
    pub fn entries(self, content: &[u8], table: &str) -> anyhow::Result<Vec<(String, Entry)>> {
        let all = match self {
            Self::Json(syntax) => syntax.parse(content)?,
            Self::Toml => toml_file::parse(content)?,
        };
        let servers = all[table].as_object().into_iter().flatten();
        Ok(servers.filter_map(|(name, entry)| Some((name.clone(), entry.as_object()?.clone()))).collect())
    }

    /// `change` gives an entry's new form, or `None` to leave it.
    pub fn rewrite(
        self,
        content: &[u8],
        table: &str,
        change: &dyn Fn(&str, &Entry) -> Option<Entry>,
    ) -> anyhow::Result<Vec<u8>> {
        let entries = self.entries(content, table)?;
        let changed = entries.iter().filter_map(|(name, old)| Some((name, old, change(name, old)?)));
        match self {
            Self::Json(syntax) => {
                let mut orphans = Vec::new();
                let edited = syntax.edit(content, |root| {
                    for (name, old, new) in changed {
                        let entry = json_file::object(&json_file::object(root, table)?, name)?;
                        let before = comments::in_json(&entry);
                        edits(old, &new).try_for_each(|(key, edit)| edit_json(&entry, key, edit))?;
                        orphans.push((name, comments::lost(before, comments::in_json(&entry))));
                    }
                    Ok(())
                })?;
                orphans.iter().try_fold(edited, |edited, (name, lost)| {
                    comments::put_in_json(edited, [table, name], lost)
                })
            }
            Self::Toml => toml_file::edit(content, |document| {
                for (name, old, new) in changed {
                    if let Some(entry) = document[table][name].as_table_like_mut() {
                        let before = comments::in_toml(entry);
                        edits(old, &new).for_each(|(key, edit)| edit_toml(entry, key, edit));
                        let lost = comments::lost(before, comments::in_toml(entry));
                        comments::put_in_toml(entry, &lost);
                    }
                }
            }),
        }
    }
}

fn edit_json(entry: &CstObject, key: &str, edit: Edit) -> anyhow::Result<()> {
    json_file::ensure_unique(entry, key)?;
    let list = || entry.array_value(key).with_context(|| format!("\"{key}\" is not an array; correct it"));
    match edit {
        Edit::Remove => drop(json_file::remove(entry, key)),
        Edit::Set(value) => json_file::set(entry, key, value),
        Edit::Prepend(words) => {
            for (at, word) in words.iter().enumerate() {
                list()?.insert(at, json_file::input(word));
            }
        }
        Edit::DropFirst(count) => list()?.elements().into_iter().take(count).for_each(|word| word.remove()),
    }
    Ok(())
}

fn edit_toml(entry: &mut dyn TableLike, key: &str, edit: Edit) {
    match (edit, entry.get_mut(key).and_then(|item| item.as_array_mut())) {
        (Edit::Prepend(words), Some(list)) => {
            words.iter().enumerate().for_each(|(at, word)| list.insert(at, toml_file::input(word)));
        }
        (Edit::DropFirst(count), Some(list)) => (0..count).for_each(|_| drop(list.remove(0))),
        (Edit::Set(value), _) => toml_file::set(entry, key, value),
        (Edit::Remove, _) => drop(entry.remove(key)),
        (_, None) => {}
    }
}
