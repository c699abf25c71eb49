//! Finding and reading `policy.json`: the user's, and those inside projects.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::Serialize;
use serde_json::Value;

use super::rule::{Decision, Operation, Rule, one_of};
use crate::{Environment, paths};

pub const IN_PROJECT: &str = ".backstep/policy.json";
const MAX_BYTES: usize = 256 << 10;
const TOO_LARGE: &str = "it is over 256 KiB; use fewer rules, with lists and wildcards";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    #[default]
    Default,
    Careful,
}

impl Preset {
    pub const ALL: [Self; 2] = [Self::Default, Self::Careful];

    pub fn named(name: &str) -> Result<Self, String> {
        one_of("preset", name, &Self::ALL)
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Default => "Everything runs, and what cannot be undone is marked. Asks only before ruin.",
            Self::Careful => "Also asks before everything that cannot be undone.",
        }
    }
}

pub struct PolicyFile {
    pub path: PathBuf,
    /// The folder that it governs. `None` for the user's own.
    pub project: Option<PathBuf>,
    pub text: String,
    pub preset: Preset,
    pub rules: Vec<Rule>,
    pub problem: Option<String>,
}

pub struct Policy {
    pub own: Option<PolicyFile>,
    pub repository: Vec<PolicyFile>,
}

pub fn own_path(env: &Environment) -> PathBuf {
    env.store.join("policy.json")
}

impl Policy {
    /// A project's file counts if one of `places` is in that project. Without any file, this is a few failed lookups.
    pub fn load<'a>(env: &Environment, places: impl Iterator<Item = &'a Path>) -> Self {
        let in_folder = |folder: &Path| {
            let is_store = env.store.parent() == Some(folder) && env.store.ends_with(".backstep");
            PolicyFile::read(folder.join(IN_PROJECT), Some(folder)).filter(|_| !is_store)
        };
        let repository = folders_above(env, places).into_iter().filter_map(in_folder).collect();
        Self { own: PolicyFile::read(own_path(env), None), repository }
    }

    pub fn files(&self) -> impl Iterator<Item = &PolicyFile> {
        self.own.iter().chain(&self.repository)
    }
}

/// `places` and the folders above them, each once, up to the home folder.
pub fn folders_above<'a>(env: &Environment, places: impl Iterator<Item = &'a Path>) -> Vec<&'a Path> {
    let (mut seen, mut folders) = (HashSet::new(), Vec::new());
    for place in places {
        folders.extend(
            place.ancestors().take_while(|folder| !env.home.starts_with(folder) && seen.insert(*folder)),
        );
    }
    folders
}

/// Whether a wrapper has to look at a call that only reads, which it otherwise passes straight on.
pub fn may_stop_read(env: &Environment, folder: &Path) -> bool {
    let stops = |rule: &Rule| {
        rule.decision != Decision::Allow
            && rule.undoable != Some(false)
            && [&rule.path, &rule.table, &rule.command].iter().all(|patterns| patterns.is_empty())
            && (rule.operation.is_empty() || rule.operation.contains(&Operation::Read))
    };
    let folder = paths::resolve_fully(folder);
    Policy::load(env, [folder.as_path()].into_iter()).files().any(|file| file.rules.iter().any(stops))
}

impl PolicyFile {
    fn read(path: PathBuf, project: Option<&Path>) -> Option<Self> {
        let text = match path.metadata() {
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return None;
            }
            // A folder that cannot be entered is no sign of a policy.
            Err(_) if project.is_some() => return None,
            Err(cause) => Err(cause.to_string()),
            // Reading a pipe would never end.
            Ok(found) if !found.is_file() => Err("it is not a regular file; remove it".into()),
            Ok(found) if found.len() > MAX_BYTES as u64 => Err(TOO_LARGE.into()),
            Ok(_) => std::fs::read_to_string(&path)
                .map_err(|cause| format!("{cause}; it must be readable UTF-8 text")),
        };
        Some(Self::of(path, project.map(Into::into), text))
    }

    pub fn of(path: PathBuf, project: Option<PathBuf>, text: Result<String, String>) -> Self {
        let parsed = text.as_ref().map_err(Clone::clone).and_then(|text| parse(text));
        let problem = parsed.as_ref().err().cloned();
        let (preset, rules) = parsed.unwrap_or_default();
        Self { path, project, text: text.unwrap_or_default(), preset, rules, problem }
    }
}

pub fn parse(text: &str) -> Result<(Preset, Vec<Rule>), String> {
    if text.len() > MAX_BYTES {
        return Err(TOO_LARGE.into());
    }
    let text = text.trim_start_matches('\u{feff}');
    let at = |offset: usize, cause: String| {
        format!("line {}: {cause}", 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count())
    };
    let fields = |value: ast::Value<'_>, what: &str| -> Result<Vec<(usize, String, Value)>, String> {
        let object = value
            .as_object()
            .ok_or_else(|| at(value.start(), format!("{what} must be an object, in {{ }}")))?;
        let mut seen = HashSet::new();
        let field = |entry: &ast::ObjectProp| {
            let name = entry.name.as_str().to_lowercase();
            match seen.insert(name.clone()) {
                true => Ok((entry.start(), name, Value::from(entry.value.clone()))),
                false => Err(at(entry.start(), format!("{name:?} appears twice; merge the two into a list"))),
            }
        };
        object.properties.iter().map(field).collect()
    };
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
    let parsed = parsed
        .map_err(|cause| format!("line {}: it is not valid JSON ({})", cause.line_display(), cause.kind()))?;
    let (mut preset, mut rules) = (Preset::Default, Vec::new());
    let Some(top) = parsed.value else { return Ok((preset, rules)) };
    for (index, (start, name, value)) in fields(top.clone(), "the policy")?.into_iter().enumerate() {
        match name.as_str() {
            "$schema" => {}
            "preset" => {
                preset =
                    Preset::named(value.as_str().unwrap_or_default()).map_err(|cause| at(start, cause))?
            }
            "rules" => {
                let list = top.as_object().and_then(|top| top.properties[index].value.as_array());
                for element in
                    &list.ok_or_else(|| at(start, "\"rules\" must be a list, in [ ]".into()))?.elements
                {
                    let mut rule = Rule::default();
                    let given = fields(element.clone(), "a rule")?;
                    for (start, name, value) in &given {
                        rule.set(name, value).map_err(|cause| at(*start, cause))?;
                    }
                    let has_decision = given.iter().any(|(_, name, _)| name == "decision");
                    rule.check(has_decision).map_err(|cause| at(element.start(), cause))?;
                    rules.push(rule);
                }
            }
            _ => {
                return Err(at(
                    start,
                    format!("there is no field {name:?}; a policy has \"preset\" and \"rules\""),
                ));
            }
        }
    }
    Ok((preset, rules))
}
