//! Which databases an MCP call is watched for.

use std::path::Path;

use backstep_model::Gap;

use super::{Connection, ToolUse};
use crate::databases::DatabaseWatch;
use crate::keeper::Watched;
use crate::{Engine, Result};

/// Servers that take the commit gate, as the name that they give themselves, the tool and its argument. Each runs
/// its text as one simple query, answers with the last rows alone, and keeps none of it in a migration history.
const GATED: [(&str, &str, &str); 2] =
    [("postgres-mcp", "execute_sql", "sql"), ("supabase", "execute_sql", "query")];

/// What a wrapper knows of the database behind its server.
#[derive(Clone, Debug, Default)]
pub struct Backend {
    /// From `--pg`.
    pub given: Option<crate::databases::Connection>,
    /// Connection strings in the server's own arguments, and in its environment.
    pub in_arguments: Vec<String>,
    pub in_environment: Vec<String>,
    /// Its command line, or its URL.
    pub launch: Vec<String>,
}

pub(super) struct Coverage {
    pub watch: DatabaseWatch,
    /// The argument that may be replaced by gated SQL.
    pub gated: Option<&'static str>,
    /// The server is known to use a watched database, so that seeing no change means that there was none.
    pub is_sure: bool,
}

impl Engine {
    /// `None` if no database is connected. A call without SQL is watched only under `--pg`.
    pub(super) fn databases_for_tool(
        &self,
        tool: &ToolUse,
        sql: Option<&str>,
        project: &Path,
        server: &dyn Connection,
    ) -> Result<Option<Coverage>> {
        let backend = server.backend();
        let connections = match &backend.given {
            Some(given) => vec![given.clone()],
            None if sql.is_some() => self.connections_of(project)?,
            None => Vec::new(),
        };
        if connections.is_empty() {
            return Ok(None);
        }
        let gaps: Vec<Gap> = self.aimed_elsewhere(&backend.in_arguments, &connections);
        let uses_one = |urls: &[String]| {
            urls.iter().any(|url| self.aimed_elsewhere(std::slice::from_ref(url), &connections).is_empty())
        };
        // Some servers let each call choose its database.
        let chooses = ["database", "databaseName", "branchId", "projectId", "project_id"]
            .iter()
            .any(|key| tool.call.args.get(key).is_some());
        let is_sure = !chooses && (uses_one(&backend.in_arguments) || uses_one(&backend.in_environment));
        Ok(Some(Coverage { is_sure, ..watching(connections, gaps, tool, sql, server) }))
    }
}

pub(super) fn watching(
    connections: Vec<crate::databases::Connection>,
    gaps: Vec<Gap>,
    tool: &ToolUse,
    sql: Option<&str>,
    server: &dyn Connection,
) -> Coverage {
    let identity = server.identity();
    let gated = GATED.iter().find(|(name, takes, argument)| {
        identity.as_deref() == Some(name)
            && tool.call.tool == *takes
            && tool.call.args[argument].as_str() == sql
    });
    let gated = gated
        .map(|(.., argument)| *argument)
        .filter(|_| connections.len() == 1 && gaps.is_empty() && sql.is_some());
    let may_drop = sql.is_some_and(|sql| backstep_postgres::sql::Script::parse(sql).drops_database());
    let watched = |connection| Watched {
        connection,
        sql: sql.map(Into::into),
        gate: gated.is_some(),
        may_drop,
        is_database_work: true,
        logs_in: false,
        caller: backstep_postgres::Caller::Server,
    };
    let watch = DatabaseWatch { watched: connections.into_iter().map(watched).collect(), gaps };
    Coverage { watch, gated, is_sure: false }
}
