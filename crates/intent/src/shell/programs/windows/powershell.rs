//! PowerShell's statements and expressions. Every branch is taken, and every block is read as if it ran.

use super::paths::{join, split};
use super::tokens::{KEYWORDS, enclosed, extent, is_here_string, tokens};
use super::{HOLE, Session, Values, unknown};
use crate::shell::glob::MAX_MATCHES;
use crate::shell::parse::MAX_SOURCE;
use crate::shell::targets::Role;

/// Variables that PowerShell sets itself.
const AUTOMATIC: [&str; 9] =
    ["_", "args", "input", "matches", "profile", "pid", "true", "false", "myinvocation"];

/// A variable's name at the start of `text`, and what follows it.
fn variable_name(text: &str) -> (&str, &str) {
    if text.starts_with('{') {
        return enclosed(text);
    }
    let is_plain = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == ':';
    text.split_at(text.find(|letter| !is_plain(letter)).unwrap_or(text.len()))
}

fn without_scope(name: &str) -> String {
    let name = name.to_lowercase();
    let bare = ["script:", "global:", "local:", "using:"].iter().find_map(|scope| name.strip_prefix(scope));
    bare.unwrap_or(&name).to_owned()
}

/// Each of `left`, followed by each of `right`.
pub fn product(left: &[String], right: &[String]) -> Values {
    let size = |all: &[String]| all.iter().map(String::len).sum::<usize>();
    if left.len() * right.len() > MAX_MATCHES + 1
        || size(left) * right.len() + size(right) * left.len() > MAX_SOURCE
    {
        return unknown();
    }
    left.iter().flat_map(|start| right.iter().map(move |end| format!("{start}{end}"))).collect()
}

impl Session<'_, '_> {
    /// Gives what the script puts out.
    pub(super) fn powershell(&mut self, source: &str) -> Values {
        if source.len() > MAX_SOURCE {
            self.analysis.unresolved("a command that is too long to read");
            return unknown();
        }
        self.analysis.spend_on(source.len());
        let mut output = Values::new();
        for statement in tokens(source).split(|token| *token == ";").filter(|tokens| !tokens.is_empty()) {
            output.extend(self.nested(|inner| inner.statement(statement)));
            if output.len() > MAX_MATCHES * 2 {
                output = unknown();
            }
        }
        output
    }

    fn statement(&mut self, tokens: &[&str]) -> Values {
        let is_keyword = |word: &str| KEYWORDS.iter().any(|keyword| word.eq_ignore_ascii_case(keyword));
        match tokens {
            [] => Values::new(),
            [target, sign @ ("=" | "+="), value @ ..] if target.contains('$') => {
                let value = self.nested(|inner| inner.statement(value));
                let (name, rest) = variable_name(target.rsplit('$').next().unwrap_or_default());
                if rest.is_empty() {
                    self.assign(&without_scope(name), value, *sign == "+=");
                }
                Values::new()
            }
            [keyword, rest @ ..] if is_keyword(keyword) => self.control(&keyword.to_lowercase(), rest),
            _ => {
                let mut piped = None;
                for stage in tokens.split(|token| *token == "|") {
                    self.analysis.command = tokens.join(" ");
                    self.analysis.spend_on(self.analysis.command.len());
                    if !self.analysis.step() {
                        break;
                    }
                    piped = Some(self.stage(stage, piped));
                }
                piped.unwrap_or_default()
            }
        }
    }

    fn control(&mut self, keyword: &str, tokens: &[&str]) -> Values {
        if keyword == "return" {
            return self.nested(|inner| inner.statement(tokens));
        }
        let body = tokens.iter().position(|token| token.starts_with('{')).unwrap_or(tokens.len());
        for head in &tokens[..body] {
            let inside = head.find('(').map_or("", |start| enclosed(&head[start..]).0);
            let parts = super::tokens::tokens(inside);
            match (keyword, &parts[..]) {
                ("foreach", [variable, _in, items @ ..]) => {
                    let items = self.nested(|inner| inner.statement(items));
                    self.memory.variables.insert(without_scope(variable.trim_start_matches('$')), items);
                }
                ("function" | "param", _) => {
                    for after in
                        inside.split('$').skip(1).filter(|after| !after.to_lowercase().starts_with("env:"))
                    {
                        self.assign(&without_scope(variable_name(after).0), unknown(), true);
                    }
                }
                _ => drop(self.powershell(inside)),
            }
        }
        let Some((block, rest)) = tokens[body..].split_first() else { return Values::new() };
        [self.block(block), self.nested(|inner| inner.statement(rest))].concat()
    }

    pub(super) fn block(&mut self, block: &str) -> Values {
        self.branch(|inner| inner.powershell(enclosed(block).0))
    }

    /// One part of a pipeline.
    fn stage(&mut self, tokens: &[&str], piped: Option<Values>) -> Values {
        let (mut words, mut rest) = (Vec::new(), tokens.iter().copied());
        while let Some(token) = rest.next() {
            let role = match token {
                ">" => Role::Overwrite,
                ">>" => Role::Write,
                _ => {
                    words.push(token);
                    continue;
                }
            };
            for target in rest.next().map(|target| self.argument(target)).unwrap_or_default() {
                self.touch_word(&target, role);
            }
        }
        match &words[..] {
            [] => Values::new(),
            ["&" | ".", block, ..] | [block, ..] if block.starts_with('{') => self.block(block),
            ["&" | ".", name, arguments @ ..] => {
                let names = self.argument(name);
                names.iter().flat_map(|name| self.cmdlet(name, arguments, piped.clone())).collect()
            }
            [first, ..] if first.starts_with(['$', '"', '\'', '(', '@', '[', '!', '-']) => {
                self.expression(&words)
            }
            [name, arguments @ ..] => self.cmdlet(name, arguments, piped),
        }
    }

    /// Only lists and `+` are worked out.
    fn expression(&mut self, tokens: &[&str]) -> Values {
        tokens.split(|token| *token == ",").flat_map(|item| self.sum(item)).collect()
    }

    fn sum(&mut self, tokens: &[&str]) -> Values {
        let mut sum = vec![String::new()];
        for term in tokens.split(|token| *token == "+") {
            let mut values: Vec<_> = term.iter().map(|word| self.word(word, false)).collect();
            sum = product(&sum, &values.pop().filter(|_| values.is_empty()).unwrap_or_else(unknown));
        }
        sum
    }

    /// A word that is handed to a command.
    pub(super) fn argument(&mut self, word: &str) -> Values {
        let home = self.variable("home");
        let at_home = |value: String| match value.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with(['/', '\\']) => product(&home, &[rest.into()]),
            _ => vec![value],
        };
        self.word(word, false).into_iter().flat_map(at_home).collect()
    }

    fn word(&mut self, word: &str, is_quoted: bool) -> Values {
        let (mut values, mut rest) = (vec![String::new()], word);
        while let Some(letter) = rest.chars().next() {
            let (after, is_first) = (&rest[letter.len_utf8()..], rest.len() == word.len());
            let (mut part, mut next) = match letter {
                '`' => {
                    let (escaped, next) = after.split_at(after.ceil_char_boundary(1));
                    (vec![if escaped == "n" { "\n" } else { escaped }.to_owned()], next)
                }
                '$' if after.starts_with('(') => (self.powershell(enclosed(after).0), enclosed(after).1),
                '$' if !variable_name(after).0.is_empty() => {
                    let (name, next) = variable_name(after);
                    (self.variable(&without_scope(name)), next)
                }
                '"' if is_quoted => (vec!["\"".into()], after.strip_prefix('"').unwrap_or(after)),
                _ if is_quoted => self.plain(rest),
                '\'' => (vec![enclosed(rest).0.replace("''", "'")], enclosed(rest).1),
                '"' => (self.nested(|inner| inner.word(enclosed(rest).0, true)), enclosed(rest).1),
                '(' => (self.powershell(enclosed(rest).0), enclosed(rest).1),
                '{' => (self.block(rest), enclosed(rest).1),
                '@' if after.starts_with('(') => (self.powershell(enclosed(after).0), enclosed(after).1),
                '@' if is_here_string(rest) => {
                    let (text, next) = rest.split_at(extent(rest).0);
                    (vec![text.get(2..text.len() - 2).unwrap_or_default().trim().into()], next)
                }
                // A table, or arguments spread from one.
                '@' if is_first && !word.contains('/') => (unknown(), ""),
                '[' if is_first && word.contains("]::") => self.static_call(word),
                _ => self.plain(rest),
            };
            if is_first && !is_quoted && "$(@[\"'".contains(letter) {
                (part, next) = self.members(part, next);
            }
            self.analysis.spend_on(values.iter().map(String::len).sum());
            if !is_first && !self.analysis.step() {
                return unknown();
            }
            (values, rest) = (product(&values, &part), next);
        }
        values
    }

    /// The text up to the next letter that may mean something.
    fn plain<'t>(&self, text: &'t str) -> (Values, &'t str) {
        let end = text.char_indices().skip(1).find(|(_, letter)| "`$\"'(".contains(*letter));
        let (plain, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
        (vec![plain.into()], rest)
    }

    fn variable(&self, name: &str) -> Values {
        let name = if name == "psitem" { "_" } else { name };
        if let Some(values) = self.memory.variables.get(name) {
            return values.clone();
        }
        match name.strip_prefix("env:") {
            // Seen from WSL, Windows has variables of its own.
            Some(name) => self
                .environment(name)
                .unwrap_or_else(|| if cfg!(windows) { vec![String::new()] } else { unknown() }),
            None if name == "home" => {
                self.environment("USERPROFILE").or_else(|| self.environment("HOME")).unwrap_or_else(unknown)
            }
            None if name == "pwd" => self.memory.folders.clone(),
            None if name == "null" => vec![String::new()],
            None if AUTOMATIC.contains(&name) || name.starts_with("ps") => unknown(),
            // One that was never set is empty, which turns `"$folder\*"` into the whole drive.
            None => vec![String::new(), HOLE.into()],
        }
    }

    /// Properties and methods, of what is taken for files.
    fn members<'t>(&mut self, mut values: Values, mut rest: &'t str) -> (Values, &'t str) {
        while let Some((name, after)) =
            rest.strip_prefix('.').map(variable_name).filter(|(name, _)| !name.is_empty())
        {
            rest = if after.starts_with('(') { enclosed(after).1 } else { after };
            values = match name.to_lowercase().as_str() {
                "fullname" | "path" | "pspath" | "providerpath" | "tostring" | "trim" => values,
                "name" => values.iter().map(|path| split(path).1.into()).collect(),
                "parent" | "directory" | "directoryname" => {
                    values.iter().map(|path| split(path).0.into()).collect()
                }
                "delete" => {
                    values.iter().for_each(|path| self.touch_word(path, Role::Delete));
                    Values::new()
                }
                _ => unknown(),
            };
        }
        if rest.starts_with('[') { (unknown(), "") } else { (values, rest) }
    }

    /// As in `[IO.Directory]::Delete($path, $true)`.
    fn static_call<'t>(&mut self, word: &'t str) -> (Values, &'t str) {
        let (class, call) = word.split_once("]::").unwrap_or_default();
        let Some(start) = call.find('(') else { return (unknown(), "") };
        let (inside, rest) = enclosed(&call[start..]);
        let mut arguments = Vec::new();
        for argument in tokens(inside).split(|token| *token == ",") {
            arguments.push(self.nested(|inner| inner.sum(argument)));
        }
        let class = class.rsplit(['.', '[']).next().unwrap_or_default().to_lowercase();
        let method = call[..start].to_lowercase();
        let roles: &[Role] = match (class.as_str(), method.as_str()) {
            ("path", "combine") => {
                let joined = |all: Values, next: Values| {
                    product(&all.iter().map(|folder| join(folder, "")).collect::<Values>(), &next)
                };
                return (arguments.into_iter().reduce(joined).unwrap_or_default(), rest);
            }
            ("file" | "directory" | "filesystem", method) if method.starts_with("delete") => &[Role::Delete],
            ("file" | "directory", "move") => &[Role::Move, Role::Overwrite],
            ("file", "copy") => &[Role::Ignore, Role::Overwrite],
            ("file", method) if method.starts_with("write") || method.starts_with("create") => {
                &[Role::Overwrite]
            }
            ("file", method) if method.starts_with("append") => &[Role::Write],
            _ => &[],
        };
        for (role, paths) in roles.iter().zip(&arguments) {
            paths.iter().for_each(|path| self.touch_word(path, *role));
        }
        (unknown(), rest)
    }
}
