//! What one statement may do.

use std::ops::ControlFlow;

use backstep_intent::sql::is_pure;
use sqlparser::ast::{self, Expr, ObjectName, TableFactor, Visit, Visitor};
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::split::Words;
use super::{Access, Role, Statement, Verb, hints};
use crate::quote;

const WRITES: [&str; 15] = [
    "insert", "update", "delete", "merge", "truncate", "create", "alter", "drop", "grant", "revoke",
    "comment", "refresh", "reassign", "import", "security",
];

/// The parser builds trees as deep as a chain of operators is long, and drops them by recursion.
const MOST_TOKENS: usize = 10_000;

pub fn statement(words: &Words) -> Statement {
    let first = |keywords: &[&str]| words.is(0, keywords);
    let parsed = (words.tokens.len() <= MOST_TOKENS)
        .then(|| Parser::parse_sql(&PostgreSqlDialect {}, words.text()).ok()?.pop())
        .flatten();
    let mut survey = Survey::default();
    let _ = parsed.visit(&mut survey);
    let is_query =
        first(&["select", "with", "values", "table"]) || matches!(parsed, Some(ast::Statement::Query(_)));
    let changes_rows = first(&["insert", "update", "delete", "merge"]);
    let access = if first(&["explain"]) && !words.has(&["analyze", "analyse"]) {
        Access::Read
    } else if first(&WRITES)
        || survey.writes
        || is_query && words.has(&["into"])
        || first(&["copy"]) && words.outer().any(|index| words.is(index, &["from"]))
    {
        Access::Write
    } else if first(&["show", "set", "reset", "begin", "start", "savepoint"])
        || (is_query || first(&["explain"]) && words.has(&["select"])) && parsed.is_some() && !survey.calls
    {
        Access::Read
    } else {
        // Even COMMIT: it may publish what an earlier call wrote.
        Access::Unknown
    };
    let has_parameters = words.tokens.iter().any(|(token, _)| matches!(token, Token::Placeholder(_)));
    let role = if first(&["begin", "start"]) || first(&["set"]) && words.is(1, &["transaction"]) {
        Role::Opens
    } else if first(&["commit", "end"]) && !words.has(&["prepared", "chain"]) {
        Role::Commits
    } else if (is_query || changes_rows) && !has_parameters || first(&["do"]) && !may_commit(words.text()) {
        Role::Joins
    } else {
        Role::Other
    };
    let mut targets = survey.targets;
    if let (Some(parsed), [target]) = (&parsed, &mut targets[..]) {
        target.filter = hints::filter(parsed, words).filter(|_| !has_parameters);
    }
    targets.extend(hints::doomed(words));
    let keeps_data = access == Access::Read
        || role == Role::Commits
        || first(&["create", "comment", "grant", "revoke"]) && !words.has(&["select"])
        || first(&["drop"]) && words.is(1, &["index", "policy", "trigger", "view"])
        || (changes_rows && parsed.is_some() && !survey.calls)
        || first(&["alter"]) && words.is(1, &["table"]) && targets.is_empty();
    Statement { text: words.text().to_owned(), access, start: words.start, role, keeps_data, targets }
}

/// A block that commits fails once it shares its transaction with another statement.
fn may_commit(block: &str) -> bool {
    let block = block.to_ascii_lowercase();
    block
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .any(|word| matches!(word, "commit" | "rollback" | "call"))
}

#[derive(Default)]
pub struct Survey {
    writes: bool,
    /// It calls a function that is not known to be pure.
    pub calls: bool,
    pub has_query: bool,
    targets: Vec<super::Target>,
}

impl Survey {
    fn call(&mut self, function: &ObjectName) {
        self.calls |= match &quote::parts(&function.to_string())[..] {
            [name] => !is_pure(name),
            [schema, name] => schema != "pg_catalog" || !is_pure(name),
            _ => true,
        };
    }
}

impl Visitor for Survey {
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &ast::Statement) -> ControlFlow<()> {
        if let Some((verb, table)) = hints::written(statement) {
            self.writes = true;
            let verb = if matches!(statement, ast::Statement::Insert(insert) if insert.on.is_some()) {
                Verb::Merge
            } else {
                verb
            };
            self.targets.extend(table.map(|table| super::Target { table, verb, filter: None }));
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        self.has_query = true;
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        if let TableFactor::Table { name, args: Some(_), .. } | TableFactor::Function { name, .. } = factor {
            self.call(name);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<()> {
        if let Expr::Function(function) = expression {
            self.call(&function.name);
        }
        ControlFlow::Continue(())
    }
}
