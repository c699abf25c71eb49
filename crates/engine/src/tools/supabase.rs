//! Calls to Supabase's MCP server: which project each one changes, and which were declined.

use std::path::Path;

use backstep_intent::supabase::{self as intent, Place};
use backstep_model::{Action, Gap};
use serde_json::{Value, json};

use super::database::Coverage;
use super::{Connection, Failure, Reply, ToolCall, ToolUse};
use crate::databases::DatabaseWatch;
use crate::supabase::{LOCAL, not_connected};
use crate::{Engine, Result};

pub(super) const BASIS: &str = "a Supabase tool";
const SQL_TOOLS: [&str; 2] = ["execute_sql", "apply_migration"];

/// Whether the server's own entry could say where this tool's call goes.
pub fn may_need_entry(tool: &str) -> bool {
    SQL_TOOLS.contains(&tool) || intent::beyond_undo(tool).is_some()
}

/// People and connectors name the server as they like, so any one sign will do.
fn is_supabase(tool: &ToolUse, server: &dyn Connection) -> bool {
    let says_so = |text: &String| text.to_lowercase().contains("supabase");
    says_so(&tool.server)
        || server.identity().iter().chain(&server.backend().launch).any(says_so)
        || tool.call.args["project_id"].as_str().is_some_and(intent::is_ref)
}

/// Why nothing can take the call back, if it is one of Supabase's of that kind.
pub(super) fn beyond_undo(tool: &ToolUse, server: &dyn Connection) -> Option<&'static str> {
    intent::beyond_undo(&tool.call.tool).filter(|_| is_supabase(tool, server))
}

/// Supabase asks before destructive SQL and before what costs money. A no is an ordinary result.
pub(super) fn never_ran(action: &Action, reply: &Reply) -> bool {
    let is_no = |answer: &Value| answer["status"] == "declined" || answer["status"] == "cancelled";
    action.basis.as_deref() == Some(BASIS)
        && match reply {
            Reply::Result(result) => is_no(&answer_in(result)),
            Reply::Failed(failure) => matches!(failure, Failure::NotSent(_)),
        }
}

fn answer_in(result: &Value) -> Value {
    let parsed = || serde_json::from_str(result["content"][0]["text"].as_str()?).ok();
    result
        .get("structuredContent")
        .filter(|content| content.is_object())
        .cloned()
        .or_else(parsed)
        .unwrap_or_default()
}

fn place_of(tool: &ToolUse, server: &dyn Connection) -> Option<Place> {
    let is_known = is_supabase(tool, server);
    if let Some(name) = tool.call.args.get("project_id") {
        return intent::as_ref(name.as_str().filter(|_| is_known)?).map(Place::Hosted);
    }
    let by_entry = || intent::place_of_server(&server.backend().launch).filter(|_| is_known);
    let by_asking = || {
        let ask = ToolCall { tool: "get_project_url".into(), args: json!({}) };
        let result = (server.lists(&ask.tool) != Some(false)).then(|| server.call(&ask).ok())??;
        intent::place_of_url(answer_in(&result)["url"].as_str()?)
    };
    // A client may have been started with other servers than its files name.
    if server.is_wrapper() { by_entry().or_else(by_asking) } else { by_asking().or_else(by_entry) }
}

impl Engine {
    /// `None` unless it is Supabase's SQL, and it is known where it goes or which databases it could mean.
    pub(super) fn supabase_coverage(
        &self,
        tool: &ToolUse,
        sql: Option<&str>,
        project: &Path,
        server: &dyn Connection,
    ) -> Result<Option<Coverage>> {
        if !SQL_TOOLS.contains(&tool.call.tool.as_str())
            || sql.is_none()
            || !tool.call.args["query"].is_string()
        {
            return Ok(None);
        }
        let given = server.backend().given.clone();
        let (reference, found) = match place_of(tool, server) {
            Some(Place::Hosted(name)) => (name.clone(), self.supabase_connection(&name, project)?),
            Some(Place::Local(port)) => (LOCAL.to_owned(), self.local_supabase_connection(port, project)?),
            None if !is_supabase(tool, server) => return Ok(None),
            None => {
                let advice =
                    "could not tell which Supabase project this changes; give its server a project_ref";
                let coverage = self.databases_for_tool(tool, sql, project, server)?;
                return Ok(Some(coverage.unwrap_or_else(|| unwatched(Gap::new(advice)))));
            }
        };
        // `--pg` says nothing for a call to another project.
        let given = given.filter(|given| given.hosted().is_none_or(|own| own == reference));
        let is_sure =
            found.as_ref().is_some_and(|one| one.supabase.as_ref().is_none_or(|link| !link.is_claimed));
        Ok(Some(match found.or(given) {
            Some(connection) => Coverage {
                is_sure,
                ..super::database::watching(vec![connection], Vec::new(), tool, sql, server)
            },
            None => unwatched(not_connected(&reference)),
        }))
    }
}

fn unwatched(gap: Gap) -> Coverage {
    Coverage { watch: DatabaseWatch { watched: Vec::new(), gaps: vec![gap] }, gated: None, is_sure: true }
}
