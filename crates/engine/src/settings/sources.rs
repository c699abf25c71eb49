//! `config.toml`, and the `BACKSTEP_*` variables that override it.

use std::io::ErrorKind;
use std::path::PathBuf;

use serde::Serialize;
use toml::{Table, Value};
use toml_edit::DocumentMut;

use super::values::{check, known_key, parse, wrong_value};
use super::{DESCRIPTIONS, Settings};
use crate::{Environment, Error, Result, project_files};

/// One setting as `backstep config` shows it.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub key: &'static str,
    pub value: Value,
    /// `default`, `config.toml`, or the name of a variable.
    pub source: String,
    pub description: &'static str,
}

pub fn list(env: &Environment) -> (Vec<Entry>, Vec<String>) {
    let mut problems = Vec::new();
    let defaults = Table::try_from(Settings::default()).unwrap_or_default();
    let mut entries: Vec<_> = DESCRIPTIONS
        .iter()
        .filter_map(|&(key, description)| {
            Some(Entry { key, value: defaults.get(key)?.clone(), source: "default".into(), description })
        })
        .collect();
    let mut apply = |key: &str, value: Result<Value>, source: &str| -> Result<()> {
        let (key, value) = (known_key(key)?, value?);
        check(key, &value)?;
        for entry in entries.iter_mut().filter(|entry| entry.key == key) {
            (entry.value, entry.source) = (value.clone(), source.to_owned());
        }
        Ok(())
    };
    let file = read(env).and_then(|text| {
        let parsed = toml::from_str::<std::collections::BTreeMap<toml::Spanned<String>, Value>>(&text);
        Ok((parsed.map_err(|cause| unparsable(env, &text, cause.span(), cause.message()))?, text))
    });
    match file {
        Ok((table, text)) => {
            for (key, value) in table {
                if let Err(cause) = apply(key.get_ref(), Ok(value), "config.toml") {
                    problems.push(format!("{}: {cause}", place(env, &text, Some(key.span()))));
                }
            }
        }
        Err(cause) => {
            problems.push(format!("{cause}. Until then, it counts only for what it leaves out"));
            // All but these: a secret that has been saved is not so easily taken back.
            let text = project_files::read(&path(env)).unwrap_or_default();
            for (key, value) in text.lines().filter_map(|line| line.parse::<Table>().ok()).flatten() {
                if known_key(&key).is_ok_and(|key| ["save_secrets", "exclude"].contains(&key)) {
                    let _ = apply(&key, Ok(value), "config.toml");
                }
            }
        }
    }
    for &(key, _) in DESCRIPTIONS {
        let name = format!("BACKSTEP_{}", key.to_uppercase());
        if let Some(Err(cause)) =
            env.var(&name).map(|text| apply(key, parse(key, &text.to_string_lossy()), &name))
        {
            problems.push(format!("{name}: {cause}"));
        }
    }
    (entries, problems)
}

/// Sets a key from the text that a person typed. The rest of the file, comments too, stays as it is.
pub fn set(env: &Environment, key: &str, text: &str) -> Result<()> {
    let key = known_key(key)?;
    let value = parse(key, text)?;
    check(key, &value)?;
    let mut value: toml_edit::Value = value.to_string().parse().map_err(|_| wrong_value(key))?;
    edit(env, |document| {
        let spelling = spellings(document, key).pop().unwrap_or_else(|| key.to_owned());
        if let Some(old) = document.get(&spelling).and_then(|item| item.as_value()) {
            *value.decor_mut() = old.decor().clone();
        }
        document[&spelling] = toml_edit::Item::Value(value);
    })
}

/// Puts one key back to its default, or all of them.
pub fn reset(env: &Environment, key: Option<&str>) -> Result<()> {
    let Some(key) = key.map(known_key).transpose()? else { return write(env, "") };
    edit(env, |document| spellings(document, key).iter().for_each(|spelling| drop(document.remove(spelling))))
}

fn spellings(document: &DocumentMut, key: &str) -> Vec<String> {
    let same = |spelling: &&str| known_key(spelling).is_ok_and(|known| known == key);
    document.iter().map(|(spelling, _)| spelling).filter(same).map(Into::into).collect()
}

fn path(env: &Environment) -> PathBuf {
    env.store.join("config.toml")
}

fn place(env: &Environment, text: &str, span: Option<std::ops::Range<usize>>) -> String {
    let line = text.bytes().take(span.map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count() + 1;
    format!("{}, line {line}", path(env).display())
}

fn unparsable(env: &Environment, text: &str, span: Option<std::ops::Range<usize>>, cause: &str) -> Error {
    Error::Refused(format!("{}: {cause}; mend it, or run `backstep config reset`", place(env, text, span)))
}

pub fn read(env: &Environment) -> Result<String> {
    match project_files::read_whole(&path(env)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(String::new()),
        other => Ok(other.map_err(backstep_store::Error::io(&path(env)))?),
    }
}

fn edit(env: &Environment, change: impl FnOnce(&mut DocumentMut)) -> Result<()> {
    let text = read(env)?;
    let mut document =
        text.parse::<DocumentMut>().map_err(|cause| unparsable(env, &text, cause.span(), cause.message()))?;
    change(&mut document);
    write(env, &document.to_string())
}

fn write(env: &Environment, text: &str) -> Result<()> {
    backstep_store::private::create_dir(&env.store)?;
    Ok(backstep_store::private::replace(&crate::paths::resolve_fully(&path(env)), text.as_bytes())?)
}
