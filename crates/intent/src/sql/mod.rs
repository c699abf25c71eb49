//! Whether a piece of SQL may write.

use std::ops::ControlFlow;

use sqlparser::ast::{self, Expr, ObjectName, SetExpr, Statement, TableFactor, Visit, Visitor};
use sqlparser::dialect::{Dialect, MySqlDialect, PostgreSqlDialect};
use sqlparser::parser::Parser;

/// The parser builds trees as deep as a chain of operators is long, and drops them by recursion.
const MAX_PARSED: usize = 16 << 10;

const PURE: &str = "abs age array array_agg array_length array_to_string avg bool_and bool_or btrim cardinality \
    char_length coalesce concat concat_ws count current_database current_date current_schema current_setting \
    current_timestamp current_user date date_part date_trunc dense_rank format format_type generate_series \
    greatest json_agg json_build_object jsonb_agg jsonb_array_elements jsonb_build_object jsonb_set lag lead \
    least left length lower max md5 min now nullif pg_relation_size pg_size_pretty pg_total_relation_size rank \
    replace right round row row_number row_to_json session_user split_part string_agg substr sum to_char \
    to_json to_jsonb to_regclass unnest upper version";

const OPENINGS: &str =
    "select with insert update delete merge truncate create alter drop grant revoke do call begin";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    #[default]
    Read,
    /// It did not parse, or it runs code.
    Unknown,
    Write,
}

#[derive(Debug, Default)]
pub struct Reading {
    pub access: Access,
    pub is_parsed: bool,
    pub starts_like_sql: bool,
    pub names_table: bool,
}

/// Whether this is a built-in function with no side effect. A call to any other may write.
pub fn is_pure(function: &str) -> bool {
    PURE.split_ascii_whitespace().any(|pure| pure == function)
}

pub fn starts_like_sql(text: &str) -> bool {
    let first = text.split_whitespace().next().unwrap_or_default().trim_end_matches(';');
    OPENINGS.split(' ').any(|word| word.eq_ignore_ascii_case(first))
}

pub fn read(text: &str) -> Reading {
    let mut reading = Reading { starts_like_sql: starts_like_sql(text), ..Reading::default() };
    let parse = |dialect: &dyn Dialect| {
        let statements = (text.len() <= MAX_PARSED).then(|| Parser::parse_sql(dialect, text).ok())?;
        statements.filter(|statements| !statements.is_empty())
    };
    let statements = parse(&PostgreSqlDialect {}).or_else(|| {
        // What MySQL takes for a comment or for the rest of a string, Postgres runs.
        if text.contains(['#', '\\']) {
            reading.access = Access::Unknown;
        }
        parse(&MySqlDialect {})
    });
    match statements {
        Some(statements) => reading.is_parsed = statements.visit(&mut reading).is_continue(),
        None => reading.access = Access::Unknown,
    }
    reading
}

impl Reading {
    fn raise(&mut self, access: Access) -> ControlFlow<()> {
        self.access = self.access.max(access);
        ControlFlow::Continue(())
    }

    fn call(&mut self, function: &ObjectName) -> ControlFlow<()> {
        let name = function.to_string().to_lowercase();
        self.raise(if is_pure(name.trim_start_matches("pg_catalog.")) {
            Access::Read
        } else {
            Access::Unknown
        })
    }
}

/// `SELECT … INTO`, which in a union stands in the first part.
fn makes_table(mut body: &SetExpr) -> bool {
    while let SetExpr::SetOperation { left, .. } = body {
        body = left;
    }
    matches!(body, SetExpr::Select(select) if select.into.is_some())
}

impl Visitor for Reading {
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        self.names_table |= matches!(statement, Statement::Drop { .. });
        let shows = || statement.to_string().starts_with("SHOW ");
        self.raise(match statement {
            // What an EXPLAIN holds is visited too, since ANALYZE runs it.
            Statement::Query(_) | Statement::Explain { .. } | Statement::ExplainTable { .. } => Access::Read,
            _ if shows() => Access::Read,
            _ => Access::Write,
        })
    }

    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<()> {
        self.raise(if makes_table(&query.body) { Access::Write } else { Access::Read })
    }

    fn pre_visit_relation(&mut self, _: &ObjectName) -> ControlFlow<()> {
        self.names_table = true;
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        match factor {
            TableFactor::Table { name, args: Some(_), .. } | TableFactor::Function { name, .. } => {
                self.call(name)
            }
            _ => ControlFlow::Continue(()),
        }
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<()> {
        if let Expr::Function(function) = expression {
            self.call(&function.name)
        } else {
            ControlFlow::Continue(())
        }
    }
}
