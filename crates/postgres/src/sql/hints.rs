//! Which tables a statement names, and where in them to look first.

use sqlparser::ast::{FromTable, Statement, TableFactor, TableObject, Visit};
use sqlparser::tokenizer::Token;

use super::classify::Survey;
use super::split::Words;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// As written.
    pub table: String,
    pub verb: Verb,
    pub filter: Option<Filter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Insert,
    Update,
    Delete,
    /// Any of the three.
    Merge,
    /// It drops, empties or rewrites the table, or one of its columns.
    Destroy,
    DropDatabase,
}

/// A WHERE clause that is safe to run again: it calls no unknown function and reads no other table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    /// What the condition calls the table.
    pub alias: String,
    pub condition: String,
}

pub fn written(statement: &Statement) -> Option<(Verb, Option<String>)> {
    let name = |factor: Option<&TableFactor>| match factor {
        Some(TableFactor::Table { name, .. }) => Some(name.to_string()),
        _ => None,
    };
    Some(match statement {
        Statement::Insert(insert) => match &insert.table {
            TableObject::TableName(table) => (Verb::Insert, Some(table.to_string())),
            _ => (Verb::Insert, None),
        },
        Statement::Update(_) => (Verb::Update, name(relation(statement))),
        Statement::Delete(_) => (Verb::Delete, name(relation(statement))),
        Statement::Merge(merge) => (Verb::Merge, name(Some(&merge.table))),
        _ => return None,
    })
}

fn relation(statement: &Statement) -> Option<&TableFactor> {
    match statement {
        Statement::Update(update) => Some(&update.table.relation),
        Statement::Delete(delete) => {
            let (FromTable::WithFromKeyword(tables) | FromTable::WithoutKeyword(tables)) = &delete.from;
            Some(&tables.first()?.relation)
        }
        _ => None,
    }
}

pub fn filter(statement: &Statement, words: &Words) -> Option<Filter> {
    let selection = match statement {
        Statement::Update(update) if update.from.is_none() => update.selection.as_ref()?,
        Statement::Delete(delete) if delete.using.is_none() => delete.selection.as_ref()?,
        _ => return None,
    };
    let mut survey = Survey::default();
    let _ = selection.visit(&mut survey);
    let TableFactor::Table { name, alias, .. } = relation(statement)? else { return None };
    let alias = alias.as_ref().map(|alias| &alias.name).or(name.0.last()?.as_ident())?.to_string();
    let find = |keyword| words.outer().find(|index| words.is(*index, &[keyword]));
    let start = words.tokens.get(find("where")? + 1)?.1;
    let end = find("returning").map_or(words.end, |index| words.tokens[index].1);
    let condition = words.sql.get(start..end)?.trim_end().to_owned();
    (!survey.calls && !survey.has_query).then_some(Filter { alias, condition })
}

/// The tables whose contents a statement is about to put out of a snapshot's reach. This goes by
/// keywords, since the parser does not know every form of `ALTER TABLE`.
pub fn doomed(words: &Words) -> Vec<Target> {
    let is = |index, keyword| words.is(index, &[keyword]);
    let (verb, is_list) = match () {
        () if is(0, "drop") && is(1, "database") => (Verb::DropDatabase, false),
        () if is(0, "truncate") || is(0, "drop") && is(1, "table") => (Verb::Destroy, true),
        () if is(0, "alter") && is(1, "table") && loses_data(words) => (Verb::Destroy, false),
        () => return Vec::new(),
    };
    let (mut targets, mut index) = (Vec::new(), 1);
    loop {
        while words.is(index, &["table", "database", "if", "exists", "only"]) {
            index += 1;
        }
        let token = |index: usize| words.tokens.get(index).map(|(token, _)| token);
        let start = index;
        while token(index + 1) == Some(&Token::Period) {
            index += 2;
        }
        let table = (start..=index).filter_map(token).map(ToString::to_string).collect();
        targets.push(Target { table, verb, filter: None });
        if !is_list || token(index + 1) != Some(&Token::Comma) {
            return targets;
        }
        index += 2;
    }
}

fn loses_data(words: &Words) -> bool {
    let rewriting =
        ["serial", "bigserial", "smallserial", "generated", "logged", "unlogged", "tablespace", "method"];
    let is_call =
        |index: usize| matches!(words.tokens.get(index + 1), Some((Token::LParen | Token::Period, _)));
    words.outer().skip(2).any(|index| {
        words.is(index, &["drop"]) && !words.is(index + 1, &["constraint", "default", "not", "identity"])
            || words.is(index, &["type"]) && !words.is(index - 1, &["add", "column"])
            || words.is(index, &["expression"])
            || words.is(index, &rewriting)
            || words.is(index, &["default"])
                && !words.is(index - 1, &["set", "drop"])
                && (is_call(index) || is_call(index + 1) && !words.is(index + 1, &["now"]))
    })
}
