//! Finds the paths in a piece of Python, JavaScript, Perl or Ruby.
//!
//! One pass evaluates the expressions that build strings and paths. Control flow is ignored.

mod calls;
mod lexer;
mod library;

use std::collections::HashMap;

use bstr::ByteSlice;
use lexer::{Language, Token};

use super::analysis::Analysis;
use super::options::lists;
use super::state::State;
use super::text::{self, ANY, NAME, Text};

const MAX_DEPTH: usize = 24;
const MAX_TEXT: usize = 8192;

/// What an expression may be: nothing if unknown, several for a list or a loop's variable.
type Value = Vec<Text>;

struct Reader<'r, 'a> {
    analysis: &'r mut Analysis<'a>,
    tokens: &'r [Token],
    at: usize,
    depth: usize,
    language: Language,
    variables: HashMap<String, Value>,
    /// The script's own path, then its arguments.
    argv: &'r [Text],
    state: State,
}

impl Analysis<'_> {
    pub fn code(&mut self, source: &[u8], program: &str, argv: &[Text], state: &State) {
        let language = Language::of(program);
        let tokens = lexer::tokens(source, language);
        let (variables, state) = (HashMap::new(), state.clone());
        let pushes = self.footprint.pushes.len();
        self.footprint.is_opaque = true;
        self.unless_running(source.to_vec(), |analysis| {
            let mut reader =
                Reader { analysis, tokens: &tokens, at: 0, depth: 0, language, variables, argv, state };
            while reader.at < tokens.len() && !reader.analysis.world.expired() {
                reader.statement();
            }
            if reader.analysis.footprint.pushes.len() == pushes && speaks_of_pushing(&tokens) {
                reader.analysis.code_may_push(&reader.state);
            }
        });
    }
}

/// As `run("git", "push")` and `repo.remotes.origin.push()` do, and `list.push(item)` does not.
fn speaks_of_pushing(tokens: &[Token]) -> bool {
    let has_word =
        |text: &[u8], word: &[u8]| text.split(|byte| !byte.is_ascii_alphabetic()).any(|part| part == word);
    let says =
        |word: &[u8]| tokens.iter().any(|token| matches!(token, Token::Text(text) if has_word(text, word)));
    let names_git = tokens.iter().any(|token| matches!(token, Token::Name(name) if name == "git"));
    let calls = tokens.windows(3).any(|three| {
        matches!(three, [Token::Name(owner), Token::Mark(b'.'), Token::Name(call)]
            if lists("git origin remote repo", owner) && call.starts_with("push"))
    });
    calls || says(b"push") && (names_git || says(b"git"))
}

impl<'r> Reader<'r, '_> {
    fn eat(&mut self, mark: u8) -> bool {
        let found = self.tokens.get(self.at) == Some(&Token::Mark(mark));
        self.at += usize::from(found);
        found
    }

    fn rest(&self) -> &'r [Token] {
        self.tokens.get(self.at..).unwrap_or_default()
    }

    fn statement(&mut self) {
        let start = self.at;
        let value = match self.rest() {
            [Token::Name(name), Token::Mark(b'='), next, ..]
                if !matches!(next, Token::Mark(b'=' | b'>' | b'~')) =>
            {
                self.bind(name)
            }
            [Token::Name(name), Token::Name(link), ..] if link == "in" || link == "of" => self.bind(name),
            _ => self.expression(),
        };
        self.mention(&value);
        self.at = self.at.max(start + 1);
    }

    fn bind(&mut self, name: &str) -> Value {
        self.at += 2;
        let value = self.expression();
        self.variables.insert(name.to_owned(), value.clone());
        value
    }

    /// A bare word such as `"build"` is too often not a path.
    fn mention(&mut self, value: &Value) {
        for word in value
            .iter()
            .filter(|word| word.find_byteset("/.").is_some() && word.iter().any(u8::is_ascii_alphanumeric))
        {
            let word = self.analysis.expand_home(word, &self.state);
            self.analysis.mention(&word, &self.state);
        }
    }

    fn expression(&mut self) -> Value {
        if self.depth >= MAX_DEPTH {
            return Value::new();
        }
        self.depth += 1;
        let mut value = self.operand();
        loop {
            let glue: fn(&[u8], &[u8]) -> Text =
                if self.eat(b'+') || self.language == Language::Perl && self.eat(b'.') {
                    |left, right| [left, right].concat()
                } else if !value.is_empty() && self.eat(b'/') {
                    text::join
                } else {
                    break;
                };
            value = combine(&value, &self.operand(), glue);
        }
        self.depth -= 1;
        value
    }

    /// Reads up to the closing mark. Each argument's value is that of its first expression.
    fn arguments(&mut self, closer: u8) -> Vec<Value> {
        let (mut values, mut fresh) = (Vec::new(), true);
        while self.at < self.tokens.len() && !self.eat(closer) {
            if self.eat(b',') {
                fresh = true;
            } else if self.eat(b'\n') {
                // Without parentheses, a line's end closes the list too.
                if closer == b';' {
                    break;
                }
            } else if fresh {
                // Of keyword arguments, only a file's mode matters.
                let keyword = match self.rest() {
                    [Token::Name(name), Token::Mark(b'=' | b':'), next, ..]
                        if !matches!(next, Token::Mark(b'>' | b':')) =>
                    {
                        Some(name)
                    }
                    _ => None,
                };
                self.at += 2 * usize::from(keyword.is_some());
                let value = self.expression();
                if keyword.is_none_or(|name| name == "mode") {
                    values.push(value);
                } else {
                    self.mention(&value);
                }
                fresh = false;
            } else {
                self.statement();
            }
        }
        values
    }

    /// A literal or a name, and the fields, indexes and calls that follow it.
    fn operand(&mut self) -> Value {
        let (mut owner, mut name) = ("", "");
        let mut value = match self.rest() {
            [Token::Text(text), ..] => {
                self.at += 1;
                vec![text.clone()]
            }
            [Token::Mark(opener @ (b'(' | b'[' | b'{')), ..] => {
                self.at += 1;
                let value = self.arguments(if *opener == b'(' { b')' } else { opener + 2 }).concat();
                if *opener == b'{' {
                    self.mention(&value);
                    return Value::new();
                }
                value
            }
            [Token::Name(first), ..] => {
                self.at += 1;
                name = first;
                self.named(first)
            }
            _ => return Value::new(),
        };
        let mut receiver = Value::new();
        loop {
            let takes_bare_arguments = matches!(self.language, Language::Perl | Language::Ruby)
                && (calls::roles(owner, name, &[]).is_some() || name == "system");
            value = match self.rest() {
                [Token::Mark(b'.'), Token::Name(field), ..] if self.language != Language::Perl => {
                    self.at += 2;
                    (owner, name) = (if name.is_empty() { "?" } else { name }, field);
                    receiver = value;
                    self.field(owner, name, &receiver)
                }
                [Token::Mark(b'('), ..] if !name.is_empty() => {
                    self.at += 1;
                    let arguments = self.arguments(b')');
                    let result = self.call(owner, name, std::mem::take(&mut receiver), arguments);
                    // What `require("fs")` gives is the owner of the next call.
                    let module = self
                        .tokens
                        .get(self.at.saturating_sub(2))
                        .filter(|_| lists("require __import__", name));
                    name = if let Some(Token::Text(module)) = module {
                        module.to_str().unwrap_or_default().trim_start_matches("node:")
                    } else {
                        ""
                    };
                    result
                }
                [Token::Text(_) | Token::Name(_) | Token::Mark(b'('), ..] if takes_bare_arguments => {
                    let arguments = self.arguments(b';');
                    return self.call(owner, name, receiver, arguments);
                }
                [Token::Mark(b'[' | b'{'), key, Token::Mark(b']' | b'}'), ..] => {
                    self.at += 3;
                    self.index(std::mem::take(&mut name), key)
                }
                _ => return value,
            };
        }
    }
}

/// Every pairing of two values. An unknown side becomes a hole.
fn combine(left: &Value, right: &Value, glue: fn(&[u8], &[u8]) -> Text) -> Value {
    if left.is_empty() && right.is_empty() {
        return Value::new();
    }
    let (any, name) = ([vec![ANY]], [vec![NAME]]);
    let left = if left.is_empty() { &any[..] } else { left };
    let right = if right.is_empty() { &name[..] } else { right };
    let pairs = left.iter().flat_map(|left| right.iter().map(move |right| glue(left, right)));
    pairs.take(super::glob::MAX_MATCHES).filter(|text| text.len() <= MAX_TEXT).collect()
}
