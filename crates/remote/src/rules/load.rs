//! Reading rule files, and finding the rule for a call.

use std::io::Read;
use std::path::{Path, PathBuf};

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;

use super::{Rule, same_server};
use crate::Call;

const MAX_FILE: u64 = 4 << 20;
const FIRESTORE: &str = include_str!("../../rules/firestore.json");
const BUILT_IN: [Service; 7] = [
    Service::distinct("firebase", include_str!("../../rules/firebase.json")),
    Service::distinct("firestore", FIRESTORE),
    Service { prefix: "firestore_", ..Service::distinct("firebase", FIRESTORE) },
    Service::named("github", include_str!("../../rules/github.json")),
    Service::named("linear", include_str!("../../rules/linear.json")),
    Service::named("memory", include_str!("../../rules/memory.json")),
    Service::named("notion", include_str!("../../rules/notion.json")),
];

#[derive(Clone, Copy)]
struct Service {
    name: &'static str,
    rules: &'static str,
    /// Put before the name of each tool.
    prefix: &'static str,
    /// The names of its tools, or their arguments, are like no other service's.
    is_distinct: bool,
}

impl Service {
    const fn named(name: &'static str, rules: &'static str) -> Self {
        Self { name, rules, prefix: "", is_distinct: false }
    }

    const fn distinct(name: &'static str, rules: &'static str) -> Self {
        Self { is_distinct: true, ..Self::named(name, rules) }
    }
}

#[derive(Default)]
pub struct Rules {
    /// In order of precedence, each with the service that a built-in one is for.
    rules: Vec<(Rule, Option<Service>)>,
    /// What was left out, each with its file and place.
    pub problems: Vec<String>,
}

impl Rules {
    /// The rules in `files`, first file first, and then the built-in ones. A bad rule spoils no other.
    pub fn load(files: &[PathBuf]) -> Self {
        let mut rules = Self::default();
        for file in files {
            match read(file) {
                Ok(text) => rules.add(&file.display().to_string(), &text, None),
                Err(cause) => rules.problems.push(format!("{}: {cause}", file.display())),
            }
        }
        for service in BUILT_IN {
            rules.add(&format!("the built-in {} rules", service.name), service.rules, Some(service));
        }
        rules
    }

    pub fn mention(&self, tool: &str) -> bool {
        self.rules.iter().any(|(rule, _)| rule.tool.iter().any(|name| name == tool))
    }

    /// Why a rule of the user's for this tool may not have applied.
    pub fn near_miss(&self, server: &str, tool: &str) -> Option<String> {
        let is_for_tool = |(rule, service): &&(Rule, Option<Service>)| {
            service.is_none() && rule.tool.iter().any(|name| name == tool)
        };
        let (rule, _) = self.rules.iter().find(is_for_tool)?;
        Some(match rule.server.as_ref().filter(|name| !same_server(name, server)) {
            Some(name) => format!("its rule ({}) is for the server {name:?}, not {server:?}", rule.source),
            None => format!("the `when` of its rule ({}) does not hold", rule.source),
        })
    }

    /// A tool that the server lacks, and without which the rule for this call does not apply.
    pub fn lacking(&self, call: &Call, lists: &dyn Fn(&str) -> Option<bool>) -> Option<&String> {
        let mut matching =
            self.rules.iter().filter(|(rule, service)| service.is_some() && rule.matches(call));
        matching.next()?.0.tools_called().find(|tool| lists(tool) == Some(false))
    }

    /// Whether a rule for this tool reads before or after the call. `None` if none names its opposite.
    pub fn read_around(&self, tool: &str) -> Option<bool> {
        let rules = self.rules.iter().map(|(rule, _)| rule);
        let undoing =
            rules.filter(|rule| !rule.inverse.is_empty() && rule.tool.iter().any(|name| name == tool));
        undoing.map(|rule| rule.reads().next().is_some()).max()
    }

    /// The call's rule, followed by those that its opposite calls may need for a redo. Empty if none matches.
    /// `lists` says whether the server has a tool, where that can be known.
    pub fn find(&self, server: &str, call: &Call, lists: &dyn Fn(&str) -> Option<bool>) -> Vec<Rule> {
        let applies = |(rule, service): &&(Rule, Option<Service>)| match service {
            // Anyone may call a tool `create_issue`, so a built-in rule wants more proof than that name.
            Some(service) => {
                let is_named = service.is_distinct || server.to_lowercase().contains(service.name);
                let is_served = |rule: &Rule| rule.tools_called().all(|tool| lists(tool).unwrap_or(is_named));
                let mut kin = self.rules.iter().filter(|(other, of)| {
                    of.is_some_and(|of| of.name == service.name) && !other.inverse.is_empty()
                });
                if rule.inverse.is_empty() {
                    is_named || kin.any(|(other, _)| is_served(other))
                } else {
                    is_served(rule)
                }
            }
            None => rule.server.as_ref().is_none_or(|name| same_server(name, server)),
        };
        let Some((first, _)) = self.rules.iter().filter(|(rule, _)| rule.matches(call)).find(applies) else {
            return Vec::new();
        };
        let mut found = vec![first];
        let mut tools: Vec<_> = first.inverse.iter().map(|step| &step.tool).collect();
        let mut done = Vec::new();
        while let Some(tool) = tools.pop() {
            if done.contains(&tool) {
                continue;
            }
            done.push(tool);
            for (rule, _) in self.rules.iter().filter(|(rule, _)| rule.tool.contains(tool)).filter(applies) {
                tools.extend(rule.inverse.iter().map(|step| &step.tool));
                found.push(rule);
            }
        }
        // Back in order of precedence.
        let related = self
            .rules
            .iter()
            .map(|(rule, _)| rule)
            .filter(|rule| found[1..].iter().any(|other| std::ptr::eq(*other, *rule)));
        [first].into_iter().chain(related).cloned().collect()
    }

    fn add(&mut self, source: &str, text: &str, service: Option<Service>) {
        let text = text.trim_start_matches('\u{feff}');
        let list = match jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()) {
            Err(cause) => return self.problems.push(format!("{source}: {cause}")),
            Ok(parsed) => match parsed.value {
                Some(ast::Value::Object(mut file)) => file.take_array("rules"),
                Some(_) => None,
                None => return,
            },
        };
        let Some(list) = list else {
            return self.problems.push(format!(r#"{source}: expected {{"rules": [ … ]}}"#));
        };
        let (mut line, mut counted) = (1, 0);
        for (number, value) in (1..).zip(list.elements) {
            line += text[counted..value.start()].matches('\n').count();
            counted = value.start();
            let source = if service.is_some() { source.to_owned() } else { format!("{source}, line {line}") };
            let rule = serde_path_to_error::deserialize::<_, Rule>(serde_json::Value::from(value));
            match rule.map_err(|cause| cause.to_string()).and_then(|rule| rule.validate().map(|()| rule)) {
                Ok(rule) => {
                    let prefix = service.map_or("", |service| service.prefix);
                    self.rules.push((Rule { source, ..rule }.prefixed(prefix), service));
                }
                Err(cause) => self.problems.push(format!("{source} (rule {number}): {cause}")),
            }
        }
    }
}

fn read(file: &Path) -> std::io::Result<String> {
    let text = std::io::read_to_string(std::fs::File::open(file)?.take(MAX_FILE + 1))?;
    if text.len() as u64 > MAX_FILE {
        return Err(std::io::Error::other(format!("a rules file may have {} MiB at most", MAX_FILE >> 20)));
    }
    Ok(text)
}
