//! `make`: the recipes of the goals and of their prerequisites, with variables filled in.

use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;

use super::Call;
use super::scripts::new_shell;
use crate::shell::analysis::Analysis;
use crate::shell::state::State;
use crate::shell::text::{self, ANY, NAME, Text};

const MAX_VALUE: usize = 64 << 10;
const MAX_RULES: usize = 500;

#[derive(Default)]
struct Makefile {
    variables: HashMap<Text, Text>,
    /// Set on the command line, so the file cannot change them.
    fixed: HashSet<Text>,
    rules: HashMap<Text, Rule>,
    first_goal: Option<Text>,
    one_shell: bool,
}

#[derive(Clone, Default)]
struct Rule {
    prerequisites: Vec<Text>,
    recipe: Vec<Text>,
}

impl Analysis<'_> {
    pub(super) fn make(&mut self, call: &Call) {
        let arguments = call.arguments();
        let state = self.option_roles(call, &arguments);
        self.open(&state);
        self.print_line(&[ANY]);
        let mut file = Makefile::default();
        let builtin: [(&str, &[u8]); 3] = [("RM", b"rm -f"), ("MAKE", b"make"), ("CURDIR", &state.cwd)];
        file.variables.extend(builtin.map(|(name, value)| (name.into(), value.to_vec())));
        let mut goals = Vec::new();
        for word in &arguments.operands {
            match text::assignment(word) {
                Some((name, value)) => {
                    self.mention(value, &state);
                    file.fixed.insert(name.into());
                    file.variables.insert(name.into(), value.to_vec());
                }
                None if text::number(word).is_some() => {}
                None => goals.push(word.clone()),
            }
        }
        let usual = ["GNUmakefile", "makefile", "Makefile"].map(Text::from);
        let names = arguments.value("-f --file --makefile").map_or(&usual[..], std::slice::from_ref);
        let Some(source) = names.iter().find_map(|name| self.contents(name, &state)) else { return };
        if arguments.has("-n --dry-run --just-print") {
            return;
        }
        self.unless_running([&state.cwd[..], &call.words.concat()].concat(), |this| {
            this.read_makefile(&source, &mut file, &state);
            if goals.is_empty() {
                goals.extend(file.variables.get(&b".DEFAULT_GOAL"[..]).or(file.first_goal.as_ref()).cloned());
            }
            this.run_goals(goals, &mut file, &state);
        });
    }

    /// Conditionals are not evaluated: the lines of every branch count, and the last assignment wins.
    fn read_makefile(&mut self, source: &[u8], file: &mut Makefile, state: &State) {
        let (mut current, mut in_define) = (Vec::<Text>::new(), false);
        for line in source.replace("\\\n", " ").lines() {
            if let Some(command) = line.strip_prefix(b"\t") {
                if !self.may_copy(current.len(), command.len()) {
                    return;
                }
                current.iter().for_each(|goal| {
                    file.rules.entry(goal.clone()).or_default().recipe.push(command.to_vec())
                });
                continue;
            }
            let line = line.split_str("#").next().unwrap_or_default().trim();
            let line = line.strip_prefix(b"export ").or(line.strip_prefix(b"override ")).unwrap_or(line);
            let (keyword, rest) = line.split_once_str(" ").unwrap_or((line, b""));
            if in_define || keyword == b"define" {
                in_define = keyword != b"endef";
                current.clear();
            } else if matches!(keyword, b"include" | b"-include" | b"sinclude") {
                for name in self.make_expand(rest, file, state).fields() {
                    if let Some(included) = self.contents(name, state) {
                        self.unless_running(included.clone(), |this| {
                            this.read_makefile(&included, file, state)
                        });
                    }
                }
            } else if let Some((left, value)) =
                line.split_once_str("=").filter(|(left, _)| !left.trim_end_with(|c| c == ':').contains(&b':'))
            {
                self.make_assign(left, value.trim(), file, state);
            } else if let Some((goals, rest)) =
                line.split_once_str(":").filter(|_| !keyword.starts_with(b"if"))
            {
                let (prerequisites, command) = rest.split_once_str(";").unwrap_or((rest, b""));
                current = self
                    .make_expand(goals, file, state)
                    .fields()
                    .take(MAX_RULES)
                    .map(<[u8]>::to_vec)
                    .collect();
                let prerequisites =
                    self.make_expand(prerequisites.trim_start_with(|c| c == ':'), file, state);
                if !self.may_copy(
                    current.len() * prerequisites.fields().count().clamp(1, MAX_RULES),
                    command.len(),
                ) {
                    return;
                }
                for goal in &current {
                    file.one_shell |= goal == b".ONESHELL";
                    if !goal.starts_with(b".") && !goal.contains(&b'%') {
                        file.first_goal.get_or_insert_with(|| goal.clone());
                    }
                    let rule = file.rules.entry(goal.clone()).or_default();
                    rule.prerequisites.extend(prerequisites.fields().take(MAX_RULES).map(<[u8]>::to_vec));
                    rule.recipe.extend((!command.is_empty()).then(|| command.to_vec()));
                }
            }
        }
    }

    /// Charges the budget for what a rule with several goals gives to each of them.
    fn may_copy(&mut self, count: usize, size: usize) -> bool {
        self.spend_on(count * (size + size_of::<Text>()));
        count <= 1 || self.step()
    }

    fn make_assign(&mut self, left: &[u8], value: &[u8], file: &mut Makefile, state: &State) {
        let name = left.trim_end_with(|c| ":?+!".contains(c)).trim().to_vec();
        let old =
            file.variables.get(&name).cloned().or_else(|| self.variable(name.to_str().ok()?, state)?.pop());
        let value = match (left.last(), old) {
            _ if file.fixed.contains(&name) => return,
            (Some(b'?'), Some(old)) => old,
            (Some(b'+'), Some(old)) => [&old[..], b" ", value].concat(),
            (Some(b':'), _) => self.make_expand(value, file, state).replace("$", "$$"),
            (Some(b'!'), _) => vec![ANY],
            _ => value.to_vec(),
        };
        file.variables.insert(name, value);
    }

    fn run_goals(&mut self, mut goals: Vec<Text>, file: &mut Makefile, state: &State) {
        let mut seen = HashSet::new();
        while let Some(goal) = goals.pop().filter(|_| seen.len() < MAX_RULES) {
            let Some(mut rule) = file.rules.get(&goal).filter(|_| seen.insert(goal.clone())).cloned() else {
                continue;
            };
            let first = rule.prerequisites.first().cloned().unwrap_or_default();
            let automatic = [("@", goal), ("<", first), ("^", rule.prerequisites.join(&b' '))];
            file.variables.extend(automatic.map(|(name, value)| (name.into(), value)));
            for line in &mut rule.recipe {
                *line =
                    self.make_expand(line, file, state).trim_start_with(|c| "@-+ \t".contains(c)).to_vec();
            }
            for line in if file.one_shell { vec![rule.recipe.join(&b'\n')] } else { rule.recipe } {
                self.shell(&line, new_shell(&[b"sh".to_vec()], state));
            }
            goals.extend(rule.prerequisites);
        }
    }

    fn make_expand(&mut self, mut source: &[u8], file: &Makefile, state: &State) -> Text {
        let mut out = Text::new();
        while let Some((before, after)) = source.split_once_str("$").filter(|(_, after)| !after.is_empty()) {
            out.extend(before);
            let mut depth = 0;
            let end = after.iter().position(|byte| {
                depth += i32::from(b"({".contains(byte)) - i32::from(b")}".contains(byte));
                depth <= 0
            });
            let Some(end) = end.filter(|_| out.len() < MAX_VALUE) else { return vec![ANY] };
            let reference = if end == 0 { &after[..1] } else { &after[1..end] };
            source = &after[end + 1..];
            if reference == b"$" {
                out.push(b'$');
            } else {
                let key = [b"$", reference].concat();
                out.extend(
                    self.unless_running(key, |this| this.make_reference(reference, file, state))
                        .unwrap_or(vec![ANY]),
                );
            }
        }
        [&out, source].concat()
    }

    /// The value of `$(reference)`.
    fn make_reference(&mut self, reference: &[u8], file: &Makefile, state: &State) -> Text {
        let reference = self.make_expand(reference, file, state);
        if let Some((function, argument)) = reference.split_once_str(" ") {
            return match (function, &argument.splitn_str(3, ",").collect::<Vec<_>>()[..]) {
                (b"wildcard" | b"strip" | b"sort", _) => argument.to_vec(),
                (b"filter" | b"filter-out", [_, words]) => words.to_vec(),
                (b"abspath" | b"realpath", _) => each_word(argument, &|word| text::join(&state.cwd, word)),
                (b"notdir", _) => each_word(argument, &text::basename),
                (b"dir", _) => each_word(argument, &|word| text::join(&text::dirname(word), b"")),
                (b"addprefix", [prefix, words]) => each_word(words, &|word| [prefix, word].concat()),
                (b"addsuffix", [suffix, words]) => each_word(words, &|word| [word, suffix].concat()),
                (b"patsubst", [from, to, words]) => {
                    each_word(words, &|word| substitute(word, from.trim(), to.trim()))
                }
                (b"shell", _) => {
                    self.capture(|this| this.shell(argument, state.clone())).1.trim().replace("\n", " ")
                }
                _ => vec![ANY],
            };
        }
        let (name, change) = reference.split_once_str(":").unwrap_or((&reference, b""));
        let value = match file.variables.get(name) {
            Some(value) => self.make_expand(value, file, state),
            None if matches!(name, b"@D" | b"@F" | b"*") => vec![NAME],
            // An undefined variable is empty in make, as `DESTDIR` usually is.
            None => self.variable(&name.to_str_lossy(), state).unwrap_or_default().join(&b' '),
        };
        let Some((from, to)) = change.split_once_str("=") else { return value };
        let stem = if from.contains(&b'%') { &b""[..] } else { b"%" };
        let (from, to) = ([stem, from].concat(), [stem, to].concat());
        each_word(&value, &|word| substitute(word, &from, &to))
    }
}

fn each_word(words: &[u8], change: &dyn Fn(&[u8]) -> Text) -> Text {
    let mut out = Text::new();
    for word in words.fields() {
        if out.len() > MAX_VALUE {
            return vec![ANY];
        }
        out.extend((!out.is_empty()).then_some(b' '));
        out.extend(change(word));
    }
    out
}

fn substitute(word: &[u8], from: &[u8], to: &[u8]) -> Text {
    let (prefix, suffix) = from.split_once_str("%").unwrap_or((from, b""));
    match word.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix)) {
        Some(stem) => to.replacen("%", stem, 1),
        None => word.to_vec(),
    }
}
