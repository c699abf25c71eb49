//! One server's entry, with and without the wrapper. A wrapped entry holds all that is needed to restore it.

use std::path::Path;

use backstep_engine::Environment;
use backstep_intent::shell::is_backstep;
use serde_json::{Map, Value, json};

use super::{MARK, remote};
use crate::Scope;

pub type Entry = Map<String, Value>;

/// How a client spells its entries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `command` and `args`, or `url` and `headers`.
    Usual,
    /// The same, from a client that may fill in the references that a wrapped remote entry has in its arguments.
    LocalOnly,
    Codex,
    /// One `command` list, and a `type` that is `local` or `remote`.
    OpenCode,
}

pub struct Wrapper<'a> {
    pub executable: String,
    pub env: &'a Environment,
    pub scope: &'a Scope,
}

pub enum Standing<'a> {
    /// By this program.
    Wrapped(&'a str),
    Bare,
    /// It stays as it is, for this reason.
    Left(&'static str),
}

impl Style {
    pub(super) fn variables_key(self) -> &'static str {
        if self == Self::OpenCode { "environment" } else { "env" }
    }

    pub(super) fn variable<'a>(self, entry: &'a Entry, name: &str) -> Option<&'a str> {
        entry.get(self.variables_key())?.get(name)?.as_str()
    }

    fn argv(self, entry: &Entry) -> Option<Vec<&str>> {
        let words = |key| entry.get(key)?.as_array()?.iter().map(Value::as_str).collect::<Option<Vec<_>>>();
        let argv = match self {
            Self::OpenCode => words("command")?,
            _ if entry.contains_key("args") => {
                [vec![entry.get("command")?.as_str()?], words("args")?].concat()
            }
            _ => vec![entry.get("command")?.as_str()?],
        };
        argv.first().is_some_and(|program| !program.is_empty()).then_some(argv)
    }

    fn set_argv(self, entry: &mut Entry, argv: &[&str]) {
        if self == Self::OpenCode {
            entry.insert("command".into(), json!(argv));
        } else if let Some((program, args)) = argv.split_first() {
            entry.insert("command".into(), json!(program));
            match args {
                [] => entry.shift_remove("args"),
                _ => entry.insert("args".into(), json!(args)),
            };
        }
    }

    pub fn launch(self, entry: &Entry) -> Vec<String> {
        self.argv(entry)
            .or_else(|| Some(vec![remote::url(entry)?.1]))
            .into_iter()
            .flatten()
            .map(Into::into)
            .collect()
    }

    pub fn standing<'a>(self, name: &str, entry: &'a Entry) -> Standing<'a> {
        let argv = self.argv(entry);
        let verb = argv
            .iter()
            .flat_map(|argv| argv.windows(2))
            .find(|pair| is_backstep(pair[0]))
            .map(|pair| pair[1]);
        Standing::Left(match (argv.as_deref(), verb) {
            (Some([program, ..]), Some("wrap")) => return Standing::Wrapped(program),
            (_, Some("mcp")) => "it is Backstep's own server, which records its calls itself",
            _ if self.variable(entry, "BACKSTEP_WRAP") == Some("off") => "its BACKSTEP_WRAP is off",
            _ if name.is_empty() || name.starts_with('-') || name.contains(['$', '{']) => "of its name",
            _ if entry.keys().any(|key| key.ends_with("_environment") || key == "environment_id") => {
                "it may be started on another machine"
            }
            (Some(_), _) if remote::url(entry).is_some() => "it has both a command and a URL",
            (Some([line]), _) if line.contains(' ') && !Path::new(line).exists() => {
                "its command is a whole line"
            }
            (Some(_), _) => return Standing::Bare,
            (None, _) => return remote::objection(self, entry).map_or(Standing::Bare, Standing::Left),
        })
    }

    /// One that is wrapped already is brought up to date, unless the user has given its wrapper options.
    pub fn wrap(self, name: &str, entry: &Entry, wrapper: &Wrapper) -> Option<Entry> {
        let bare = self.unwrap(entry, false).unwrap_or_else(|| entry.clone());
        if !matches!(self.standing(name, &bare), Standing::Bare) {
            return Some(bare);
        }
        let mut argv = vec![wrapper.executable.as_str(), "wrap", "--name", name];
        // Some clients give a server few of their variables, and a server may have a home folder of its own.
        if wrapper.env.store != wrapper.env.home.join(".backstep") || self.variable(&bare, "HOME").is_some() {
            argv.extend(["--store", wrapper.env.store.to_str()?]);
        }
        if let Scope::Project(root) = wrapper.scope {
            argv.extend(["--scope", root.to_str()?]);
        }
        let mut wrapped = bare.clone();
        let target: Vec<String> = match self.argv(&bare) {
            Some(own) => ["--"].into_iter().chain(own).map(Into::into).collect(),
            None => remote::into_options(self, &mut wrapped)?,
        };
        argv.extend(target.iter().map(String::as_str));
        self.set_argv(&mut wrapped, &argv);
        Some(wrapped)
    }

    /// `None` unless it starts an installed copy of Backstep as a wrapper.
    pub fn unwrap(self, entry: &Entry, drops_options: bool) -> Option<Entry> {
        let argv = self.argv(entry)?;
        let [program, "wrap", rest @ ..] = &argv[..] else { return None };
        let (options, server) =
            rest.split_at(rest.iter().position(|word| *word == "--").unwrap_or(rest.len()));
        let is_setups =
            |option: &[&str]| ["--name", "--store", "--scope", "--url", "--header"].contains(&option[0]);
        let is_installed =
            Path::new(program).is_absolute() && program.trim_end_matches(".exe").ends_with("/bin/backstep");
        if !is_installed || !drops_options && !options.chunks(2).all(is_setups) {
            return None;
        }
        let mut bare = entry.clone();
        match server {
            [_, own @ ..] if !own.is_empty() => self.set_argv(&mut bare, own),
            _ => remote::from_options(self, &mut bare, self.variable(entry, MARK)?, options)?,
        }
        Some(bare)
    }
}
