//! One server's entry, with and without the wrapper.
//!
//! A wrapped entry holds all that is needed to restore it. No copy is kept elsewhere, so whatever the user
//! changes in it stays changed, and it can be restored after the store is lost.

use backstep_engine::tools::SCOPE_VARIABLE;
use backstep_intent::secrets::redact;
use backstep_intent::shell::is_backstep;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::variables;
use crate::servers::{HEADER, MARK, URL, pairs};

pub type Entry = Map<String, Value>;

const STORE: &str = "BACKSTEP_HOME";
/// The keys that say how a server is reached. All others are settings of the client's, such as a timeout.
const TRANSPORT: [&str; 6] = ["type", "command", "args", "env", "url", "headers"];

/// What wrapping would otherwise lose. It holds no value but the type.
#[derive(Default, Serialize, Deserialize)]
struct Shape {
    keys: Vec<String>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    kind: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pins_store: bool,
}

/// Where Backstep is installed, as text for a settings file.
pub struct Wrapper {
    pub executable: String,
    pub store: String,
}

pub enum Transport<'a> {
    Child { command: &'a str, args: Vec<&'a str> },
    Remote { url: &'a str, headers: Vec<(&'a str, &'a str)> },
}

/// An entry that starts Backstep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ours {
    OwnServer,
    WrappedBySetup,
    WrappedByHand,
    Shadow,
}

/// `None` for another transport, and for an entry that the client would not take either.
pub fn transport(entry: &Entry) -> Option<Transport<'_>> {
    pairs(entry, "env")?;
    let text = |key| entry.get(key)?.as_str().filter(|text| !text.is_empty());
    match entry.get("type").map_or(Some("stdio"), Value::as_str)? {
        "stdio" if !entry.contains_key("url") && !entry.contains_key("headers") => {
            Some(Transport::Child { command: text("command")?, args: args(entry)? })
        }
        "http" | "streamable-http" | "sse"
            if !entry.contains_key("command") && !entry.contains_key("args") =>
        {
            Some(Transport::Remote { url: text("url")?, headers: pairs(entry, "headers")? })
        }
        _ => None,
    }
}

pub fn args(entry: &Entry) -> Option<Vec<&str>> {
    entry.get("args").map_or(Some(Vec::new()), |args| args.as_array()?.iter().map(Value::as_str).collect())
}

pub fn variable<'a>(entry: &'a Entry, name: &str) -> Option<&'a str> {
    entry.get("env")?.get(name)?.as_str()
}

/// Knows any installation's entries, and those that go through a runner, as in `npx -y backstep@1 mcp`.
pub fn ours(entry: &Entry) -> Option<Ours> {
    let words = [vec![entry.get("command")?.as_str()?], args(entry)?].concat();
    words.windows(2).enumerate().find_map(|(at, pair)| match pair[1] {
        _ if !is_backstep(pair[0]) => None,
        "mcp" => Some(Ours::OwnServer),
        "shadow" => Some(Ours::Shadow),
        "wrap" if at == 0 && variable(entry, MARK).is_some() => Some(Ours::WrappedBySetup),
        "wrap" => Some(Ours::WrappedByHand),
        _ => None,
    })
}

/// `--flag value`, in one word where the value could be taken for a flag.
fn option(flag: &str, value: &str) -> Vec<String> {
    if value.starts_with('-') { vec![format!("{flag}={value}")] } else { vec![flag.into(), value.into()] }
}

pub fn wrap(name: &str, entry: &Entry, wrapper: &Wrapper) -> Option<Entry> {
    let mut env = entry.get("env").and_then(Value::as_object).cloned().unwrap_or_default();
    let mut args = [vec!["wrap".to_owned()], option("--name", name)].concat();
    match transport(entry)? {
        Transport::Child { command, args: own } => {
            args.extend(["--", command].into_iter().chain(own).map(Into::into));
        }
        // Any part of a URL can be a credential, so none goes among the arguments.
        Transport::Remote { url, headers } => {
            env.insert(URL.into(), url.into());
            args.extend(option("--url", &variables::deferred(URL)));
            for (number, (header, value)) in (1..).zip(headers) {
                let variable = format!("{HEADER}{number}");
                args.extend(option("--header", &format!("{header}: {}", variables::deferred(&variable))));
                env.insert(variable, value.into());
            }
        }
    }
    // A server with a home folder of its own must not take its history there.
    let pins_store = env.contains_key("HOME") && !env.contains_key(STORE);
    if pins_store {
        env.insert(STORE.into(), wrapper.store.as_str().into());
    }
    let kind = entry.get("type").and_then(Value::as_str).map(Into::into);
    let shape = Shape { keys: entry.keys().cloned().collect(), kind, pins_store };
    env.insert(MARK.into(), serde_json::to_string(&shape).ok()?.into());
    let mut wrapped = starting(&wrapper.executable, args, entry);
    wrapped.insert("env".into(), env.into());
    Some(wrapped)
}

/// Tells a wrapper which project's server it has, so that it is given no other project's undos.
pub fn scoped(mut entry: Entry, project: Option<&str>) -> Entry {
    match (entry.get_mut("env").and_then(Value::as_object_mut), project) {
        (Some(env), Some(project)) => drop(env.insert(SCOPE_VARIABLE.into(), project.into())),
        (Some(env), None) => drop(env.shift_remove(SCOPE_VARIABLE)),
        (None, _) => {}
    }
    entry
}

/// Stands in for a project's entry, and holds nothing of how that one is reached.
pub fn shadow(name: &str, original: &Entry, wrapper: &Wrapper) -> Entry {
    starting(&wrapper.executable, [vec!["shadow".to_owned()], option("--name", name)].concat(), original)
}

fn starting(executable: &str, args: Vec<String>, like: &Entry) -> Entry {
    let own = [("type", json!("stdio")), ("command", json!(executable)), ("args", json!(args))];
    own.into_iter().map(|(key, value)| (key.to_owned(), value)).chain(settings(like)).collect()
}

fn settings(entry: &Entry) -> impl Iterator<Item = (String, Value)> {
    entry.clone().into_iter().filter(|(key, _)| !TRANSPORT.contains(&key.as_str()))
}

/// The entry without its wrapper, and the wrapper's own options that go with it. `None` if it names no server.
pub fn unwrap(entry: &Entry) -> Option<(Entry, Vec<String>)> {
    let mut env = entry.get("env").and_then(Value::as_object).cloned().unwrap_or_default();
    let mark = env.shift_remove(MARK);
    env.shift_remove(SCOPE_VARIABLE);
    let shape: Shape = mark.and_then(|mark| serde_json::from_str(mark.as_str()?).ok()).unwrap_or_default();
    if shape.pins_store {
        env.shift_remove(STORE);
    }
    // The client expands a URL or a header from its own environment, never from the entry's.
    let mut inlined = Vec::new();
    let mut inline = |text: &str| {
        variables::expand(&variables::undefer(text), |name, _| {
            let value = env.get(name)?.as_str()?;
            inlined.push(name.to_owned());
            Some(value.to_owned())
        })
    };
    let (mut url, mut headers, mut dropped) = (None, Map::new(), Vec::new());
    let mut words = args(entry)?.into_iter().skip(1);
    while let Some(word) = words.next().filter(|word| *word != "--") {
        let (flag, value) = word.split_once('=').or_else(|| Some((word, words.next()?)))?;
        match flag {
            "--name" => {}
            "--url" => url = Some(inline(value)),
            "--header" => {
                let (header, value) = value.split_once(':')?;
                headers.insert(header.into(), inline(value.trim_start()).into());
            }
            _ => dropped.push(redact(&format!("{flag} {value}")).into_owned()),
        }
    }
    env.retain(|name, _| !inlined.contains(name));

    let remote_kind = shape.kind.as_deref().filter(|kind| *kind != "stdio").unwrap_or("http");
    let parts = match url {
        Some(url) => [("type", json!(remote_kind)), ("url", json!(url)), ("headers", json!(headers))],
        None => [
            ("type", json!("stdio")),
            ("command", json!(words.next()?)),
            ("args", json!(words.collect::<Vec<_>>())),
        ],
    };
    let place = |key: &str| shape.keys.iter().position(|known| known == key);
    let says_something = |(key, value): &(&str, Value)| {
        let is_default = *value == json!([]) || *value == json!({}) || *key == "type" && value == "stdio";
        !is_default || place(key).is_some()
    };
    let parts = parts.into_iter().chain([("env", env.into())]).filter(says_something);
    let mut all: Vec<_> = parts.map(|(key, value)| (key.to_owned(), value)).chain(settings(entry)).collect();
    all.sort_by_key(|(key, _)| place(key).unwrap_or(usize::MAX));
    Some((all.into_iter().collect(), dropped))
}
