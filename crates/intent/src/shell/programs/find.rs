//! `find`: its expression is evaluated against the disk, as far as names and types decide it.

use std::iter::Peekable;
use std::slice::Iter;

use bstr::ByteSlice;

use super::Call;
use crate::shell::analysis::Analysis;
use crate::shell::glob::{MAX_MATCHES, MAX_VISITS};
use crate::shell::options::{lists, may_hide_option};
use crate::shell::state::State;
use crate::shell::targets::Role;
use crate::shell::text::{self, ANY, MANY, NAME, Text};
use crate::shell::{Kind, pattern};

const MAX_NESTING: usize = 32;
const TESTS: &str = "-empty -readable -writable -executable -nouser -nogroup";
const TESTS_WITH_VALUE: &str = "-size -mtime -atime -ctime -mmin -amin -cmin -newer -anewer -cnewer \
    -newermt -perm -user -group -uid -gid -links -inum -samefile -regex -iregex -lname -ilname -xtype \
    -fstype -used";
const SETTINGS: &str = "-true -xdev -mount -noleaf -daystart -quit -nowarn -ignore_readdir_race";

enum Expr {
    All(Vec<Expr>),
    Any(Vec<Expr>),
    Not(Box<Expr>),
    Name {
        pattern: Text,
        whole: bool,
        fold: bool,
    },
    Type(Text),
    /// `None` is a test that the names alone cannot decide.
    Constant(Option<bool>),
    Prune,
    Act(usize),
}

enum Action {
    Print(u8),
    PrintOther,
    Delete,
    Exec { argv: Vec<Text>, in_place: bool, batch: bool },
}

#[derive(Default)]
struct Query {
    actions: Vec<Action>,
    output_files: Vec<Text>,
    min_depth: usize,
    max_depth: Option<usize>,
    depth_first: bool,
    follows: bool,
    misread: bool,
}

type Words<'a> = Peekable<Iter<'a, Text>>;

impl Query {
    fn any(&mut self, words: &mut Words, nesting: usize) -> Expr {
        let mut choices = vec![Vec::new()];
        while let Some(word) = words.next().filter(|word| *word != b")") {
            match &word[..] {
                b"-o" | b"-or" => choices.push(Vec::new()),
                b"-a" | b"-and" => {}
                _ => choices
                    .last_mut()
                    .into_iter()
                    .for_each(|all| all.push(self.primary(word, words, nesting))),
            }
        }
        Expr::Any(choices.into_iter().map(Expr::All).collect())
    }

    fn primary(&mut self, word: &[u8], words: &mut Words, nesting: usize) -> Expr {
        let mut value = || words.next().cloned().unwrap_or_default();
        let count = |value: Text| usize::try_from(text::number(&value)?).ok();
        let name = word.to_str_lossy();
        match &*name {
            "(" if nesting < MAX_NESTING => return self.any(words, nesting + 1),
            "!" | "-not" if nesting < MAX_NESTING => {
                let next = value();
                return Expr::Not(Box::new(self.primary(&next, words, nesting + 1)));
            }
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" => {
                let (pattern, fold) = (value(), name.starts_with("-i"));
                // The matcher errs towards a match on these, which a negation would turn into a miss.
                if !text::is_known(&pattern) || pattern.contains_str("[:") || pattern.contains(&b'(') {
                    return Expr::Constant(None);
                }
                let pattern = if fold { pattern.to_lowercase() } else { pattern };
                return Expr::Name { pattern, whole: !matches!(&*name, "-name" | "-iname"), fold };
            }
            "-type" => return Expr::Type(value()),
            "-prune" => return Expr::Prune,
            "-false" => return Expr::Constant(Some(false)),
            "-print" => return self.act(Action::Print(b'\n')),
            "-print0" => return self.act(Action::Print(0)),
            "-ls" => return self.act(Action::PrintOther),
            "-printf" => {
                value();
                return self.act(Action::PrintOther);
            }
            "-delete" => {
                self.depth_first = true;
                return self.act(Action::Delete);
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let (mut argv, mut batch) = (Vec::<Text>::new(), false);
                for word in words.by_ref().take_while(|word| *word != b";") {
                    batch = word == b"+" && argv.last().is_some_and(|last| last == b"{}");
                    if batch {
                        break;
                    }
                    argv.push(word.clone());
                }
                return self.act(Action::Exec { argv, in_place: name.ends_with("dir"), batch });
            }
            "-fprint" | "-fprint0" | "-fls" | "-fprintf" => {
                self.output_files.push(value());
                words.next_if(|_| name == "-fprintf");
            }
            "-maxdepth" => self.max_depth = count(value()),
            "-mindepth" => self.min_depth = count(value()).unwrap_or(0),
            "-depth" => self.depth_first = true,
            "-follow" => self.follows = true,
            "-regextype" => drop(value()),
            _ if lists(SETTINGS, &name) => {}
            _ => {
                let takes_value = lists(TESTS_WITH_VALUE, &name);
                self.misread |= !takes_value && !lists(TESTS, &name);
                words.next_if(|_| takes_value);
                return Expr::Constant(None);
            }
        }
        Expr::Constant(Some(true))
    }

    fn act(&mut self, action: Action) -> Expr {
        self.actions.push(action);
        Expr::Act(self.actions.len() - 1)
    }
}

/// One entry on its way through the expression.
struct Visit<'a> {
    path: &'a Text,
    kind: Kind,
    actions: &'a [Action],
    /// For each action, the paths that may reach it.
    hits: &'a mut [Vec<Text>],
    pruned: bool,
}

impl Visit<'_> {
    /// `sure` says that evaluation certainly gets this far.
    fn eval(&mut self, expr: &Expr, sure: bool) -> Option<bool> {
        match expr {
            Expr::All(parts) | Expr::Any(parts) => {
                let decisive = matches!(expr, Expr::Any(_));
                let mut certain = true;
                for part in parts {
                    match self.eval(part, sure && certain) {
                        Some(outcome) if outcome == decisive => return Some(decisive),
                        outcome => certain &= outcome.is_some(),
                    }
                }
                certain.then_some(!decisive)
            }
            Expr::Not(inner) => self.eval(inner, sure).map(|outcome| !outcome),
            Expr::Name { pattern, whole, fold } => {
                let subject = if *whole { self.path.clone() } else { text::basename(self.path) };
                Some(pattern::matches(pattern, &if *fold { subject.to_lowercase() } else { subject }))
            }
            Expr::Type(letters) if text::is_known(letters) => match self.kind {
                Kind::File => Some(letters.contains(&b'f')),
                Kind::Dir => Some(letters.contains(&b'd')),
                Kind::Link => Some(letters.contains(&b'l')),
                Kind::Other => None,
            },
            Expr::Type(_) => None,
            Expr::Constant(outcome) => *outcome,
            Expr::Prune => {
                self.pruned |= sure;
                Some(true)
            }
            Expr::Act(index) => {
                self.hits[*index].push(self.path.clone());
                matches!(self.actions[*index], Action::Print(_) | Action::PrintOther).then_some(true)
            }
        }
    }
}

impl Analysis<'_> {
    pub(super) fn find(&mut self, call: &Call) {
        let (mut words, mut query, state) = (call.words.iter().peekable(), Query::default(), call.state);
        while let Some(option) =
            words.next_if(|word| matches!(&word[..], b"-H" | b"-L" | b"-P" | b"-E" | b"-x" | b"-s"))
        {
            query.follows |= option == b"-L" || option == b"-H";
        }
        let is_start = |word: &&Text| !word.starts_with(b"-") && !matches!(&word[..], b"(" | b"!");
        let mut starts: Vec<Text> = std::iter::from_fn(|| words.next_if(is_start).cloned()).collect();
        if starts.is_empty() {
            starts.push(b".".to_vec());
        }
        let mut expr = query.any(&mut words, 0);
        if query.misread || words.peek().is_some() || may_hide_option(&starts) {
            self.unknown(&starts, state);
        }
        if query.actions.is_empty() {
            expr = Expr::All(vec![expr, query.act(Action::Print(b'\n'))]);
        }
        query.output_files.iter().for_each(|file| self.touch(file, Role::Overwrite, state));
        let acts = query.actions.iter().any(|action| matches!(action, Action::Delete | Action::Exec { .. }));
        if !acts && !self.is_capturing() {
            return;
        }
        self.guesses += 1;
        let mut hits = vec![Vec::new(); query.actions.len()];
        for start in &starts {
            let mut found = vec![Vec::new(); hits.len()];
            let outcome = if self.may_list() {
                self.search(start, &expr, &query, &mut found, state)
            } else {
                Err(text::beneath(start, ANY))
            };
            for (all, found) in hits.iter_mut().zip(found) {
                all.extend(outcome.clone().map_or_else(|stand_in| vec![stand_in], |()| found));
            }
        }
        for (action, paths) in query.actions.iter().zip(hits) {
            self.perform(action, &paths, state);
        }
    }

    /// Fills `hits`, or gives one word with a hole that stands for them all.
    fn search(
        &self,
        start: &Text,
        expr: &Expr,
        query: &Query,
        hits: &mut [Vec<Text>],
        state: &State,
    ) -> Result<(), Text> {
        let beneath = |hole| text::beneath(start, hole);
        let root = self.locate(start, state).ok_or_else(|| beneath(ANY))?;
        let enters = (query.follows || start.ends_with(b"/") || start == b".") && self.is_folder(&root);
        let kind = if enters { Kind::Dir } else { self.world.kind(&root).ok_or_else(|| beneath(NAME))? };
        let (mut pending, mut visits) = (vec![(start.clone(), kind, 0)], 0);
        while let Some((path, mut kind, depth)) = pending.pop() {
            visits += 1;
            if visits > MAX_VISITS || hits.iter().any(|paths| paths.len() > MAX_MATCHES) {
                return Err(beneath(MANY));
            }
            if kind == Kind::Link && query.follows {
                let real = self.locate(&path, state).and_then(|link| {
                    Some((self.world.real_path(&link)?, self.world.real_path(link.parent()?)?))
                });
                // A link to a folder above itself is a cycle.
                if let Some((real, _)) = real.filter(|(real, parent)| !parent.starts_with(real)) {
                    kind = self.world.kind(&real).unwrap_or(kind);
                }
            }
            let mut visit = Visit { path: &path, kind, actions: &query.actions, hits, pruned: false };
            if depth >= query.min_depth {
                visit.eval(expr, true);
            }
            if kind == Kind::Dir
                && (query.depth_first || !visit.pruned)
                && query.max_depth.is_none_or(|max| depth < max)
            {
                if self.world.expired() {
                    return Err(beneath(MANY));
                }
                let children = self.entries(&path, state).into_iter().rev();
                pending.extend(children.map(|(name, kind)| (text::join(&path, &name), kind, depth + 1)));
            }
        }
        Ok(())
    }

    fn perform(&mut self, action: &Action, paths: &[Text], state: &State) {
        match action {
            Action::Print(end) => paths.iter().for_each(|path| self.print(&[&path[..], &[*end]].concat())),
            Action::PrintOther => self.print_line(&[ANY]),
            Action::Delete => {
                self.footprint.read_only = false;
                paths
                    .iter()
                    .filter(|path| *path != b".")
                    .for_each(|path| self.touch(path, Role::Delete, state));
            }
            Action::Exec { .. } if paths.is_empty() => self.open(state),
            Action::Exec { argv, in_place: false, batch: true } => {
                self.program(&[&argv[..argv.len() - 1], paths].concat(), state);
            }
            Action::Exec { argv, in_place, .. } => {
                for path in paths {
                    let (path, state) = match in_place {
                        true => (
                            text::join(b".", &text::basename(path)),
                            self.within(&text::dirname(path), state),
                        ),
                        false => (path.clone(), state.clone()),
                    };
                    self.program(
                        &argv.iter().map(|word| word.replace("{}", &path)).collect::<Vec<_>>(),
                        &state,
                    );
                }
            }
        }
    }
}
