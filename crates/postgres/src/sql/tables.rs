//! Which tables a script says that it changes, and how. Triggers, cascades and functions are not followed.

use sqlparser::tokenizer::Token;

use super::split::{self, Words};
use super::{Access, Verb, classify};
use crate::quote;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Creates,
    Writes,
    Deletes,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Written {
    /// By the parts of its name.
    Table(Vec<String>, Use),
    /// Every table of this schema, or of the database.
    Dropped(Option<String>),
    Other(Use),
}

pub fn written(sql: &str) -> Vec<Written> {
    split::split(sql)
        .map_or_else(|| vec![Written::Other(Use::Writes)], |all| all.iter().flat_map(by).collect())
}

fn by(words: &Words) -> Vec<Written> {
    let (statement, is) = (classify::statement(words), |index, keyword| words.is(index, &[keyword]));
    let table = |name: &str, how| Written::Table(quote::parts(name), how);
    let found = statement.targets.iter().map(|target| match target.verb {
        Verb::Insert => table(&target.table, Use::Creates),
        Verb::Update | Verb::Merge => table(&target.table, Use::Writes),
        Verb::Delete | Verb::Destroy => table(&target.table, Use::Deletes),
        Verb::DropDatabase => Written::Dropped(None),
    });
    let found: Vec<_> = found.collect();
    let how = match () {
        () if is(0, "create") || is(0, "copy") => Use::Creates,
        () if is(0, "drop") => Use::Deletes,
        () => Use::Writes,
    };
    let after_table = (1..4).find(|index| is(*index, "table")).map(|index| index + 1);
    match () {
        () if !found.is_empty() || statement.access == Access::Read => found,
        () if words.is(0, &["commit", "end", "rollback"]) => found,
        () if is(0, "drop") && is(1, "schema") => {
            names(words, 2).iter().map(|name| Written::Dropped(quote::parts(name).pop())).collect()
        }
        () => match after_table
            .or(is(0, "copy").then_some(1))
            .and_then(|at| names(words, at).into_iter().next())
        {
            Some(name) => vec![table(&name, how)],
            None => vec![Written::Other(how)],
        },
    }
}

/// The list of dotted names that starts here, as written.
fn names(words: &Words, mut index: usize) -> Vec<String> {
    while words.is(index, &["if", "not", "exists", "only"]) {
        index += 1;
    }
    let (mut names, mut name) = (Vec::new(), String::new());
    for (token, _) in words.tokens.iter().skip(index) {
        match token {
            Token::Word(_) if name.is_empty() || name.ends_with('.') => name += &token.to_string(),
            Token::Period => name.push('.'),
            Token::Comma => names.push(std::mem::take(&mut name)),
            _ => break,
        }
    }
    names.push(name);
    names.retain(|name| !name.is_empty());
    names
}
