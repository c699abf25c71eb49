//! What to save for a tool call. A rule comes first; then the guess, whose first match wins.

use std::path::Path;

use backstep_intent::mcp::{self, Guess};
use backstep_intent::shell::{Access, Target};
use backstep_model::Gap;
use backstep_remote::{Rules, Started, Verdict};
use serde_json::Value;

use super::database::Coverage;
use super::{Awaited, Connection, ToolUse, ToolWork, address, supabase};
use crate::capture::stored;
use crate::{Engine, Result};

const BY_SQL: &str = "a database write, by its SQL";
pub(super) const BY_PATHS: &str = "a file action, by its paths";
pub(super) const BY_FIREBASE: &str = "a Firebase tool";
pub(super) const UNMATCHED: &str = "a write that nothing matched";

/// Whether a call can pass without being looked at further. Quick, and reads nothing.
pub fn is_plain_read(rules: &Rules, name: &str, arguments: &Value, hints: &Value) -> bool {
    !rules.mention(name)
        && mcp::guess(&mcp::Tool { name, arguments, hints, server: None, is_local: false }) == Guess::Read
}

impl Engine {
    /// `None` for a read.
    pub(super) fn decide(
        &self,
        tool: &ToolUse,
        rules: &Rules,
        project: &Path,
        connection: &dyn Connection,
    ) -> Result<Option<ToolWork>> {
        let ToolUse { server, call, hints, .. } = tool;
        let (name, is_wrapped) = (&call.tool, connection.is_wrapper());
        let work = |basis: &str| ToolWork { basis: stored(basis), is_wrapped, ..ToolWork::about(tool) };
        let without_undo = |basis: &str, why: &str| ToolWork {
            gap: Some(Gap::at(address(server), stored(&format!("{name} {why}")))),
            ..work(basis)
        };

        let found = rules.find(server, call, &|tool| connection.lists(tool));
        if let Some(rule) = found.first() {
            let basis = format!("an undo rule ({})", rule.source);
            return Ok(Some(match rule.verdict() {
                Verdict::Read => return Ok(None),
                Verdict::Irreversible(why) => without_undo(&basis, &format!("is irreversible: {why}")),
                Verdict::Undoable if self.settings.paused => work(&basis),
                Verdict::Undoable => match Started::new(call.clone(), found.clone(), connection) {
                    Err(why) => without_undo(&basis, &format!("cannot be undone: {why}")),
                    Ok(started) => {
                        let place = started.project().map(|project| format!(", in the project {project}"));
                        let basis = basis + &place.unwrap_or_default();
                        let remote_state = started.target();
                        let awaited = Awaited::Rule {
                            server: server.clone(),
                            watched: !is_wrapped,
                            started: started.within(connection.scope()).into(),
                        };
                        ToolWork { awaited: Some(self.keep(&awaited)?), remote_state, ..work(&basis) }
                    }
                },
            }));
        }

        if let Some(why) = supabase::beyond_undo(tool, connection) {
            return Ok(Some(without_undo(supabase::BASIS, &format!("is irreversible: {why}"))));
        }
        let (identity, folders) = (connection.identity(), connection.folders());
        let seen = mcp::Tool {
            name,
            arguments: &call.args,
            hints,
            server: identity.as_deref(),
            is_local: folders.is_some(),
        };
        let guess = mcp::guess(&seen);
        let sql = if let Guess::Sql(sql) = &guess { Some(sql.as_str()) } else { None };
        let summary = sql.map_or_else(|| work("").summary, |sql| format!("{server} {sql}"));
        let work = |basis: &str| ToolWork { sql: sql.map(Into::into), ..work(basis) };
        let files = if sql.is_some() { connection.sqlite_files() } else { Vec::new() };
        if !files.is_empty() {
            let target = |path| Target { path, access: Access::Destroy, follow: true, spares_ignored: false };
            let targets = files.into_iter().map(target).collect();
            return Ok(Some(ToolWork { summary, targets, ..work("a SQLite write, by its server's file") }));
        }
        let may_reach_database = sql.is_some() || matches!(guess, Guess::Write | Guess::Irreversible(_));
        let (basis, covered) = match self.supabase_coverage(tool, sql, project, connection)? {
            None if may_reach_database => (
                if sql.is_some() { BY_SQL } else { "a write by a database's server" },
                self.databases_for_tool(tool, sql, project, connection)?,
            ),
            covered => (supabase::BASIS, covered),
        };
        if let Some(Coverage { watch, gated, is_sure }) = covered {
            let reason = format!(
                "{name} changed nothing in the connected database, and what it may have changed elsewhere cannot be undone"
            );
            let guessed = Awaited::Guess(Gap::at(address(server), reason));
            let awaited = (!is_sure || sql.is_none()).then(|| self.keep(&guessed)).transpose()?;
            return Ok(Some(ToolWork { summary, databases: watch, gated, awaited, ..work(basis) }));
        }
        Ok(Some(match &guess {
            Guess::Read => return Ok(None),
            Guess::Firebase => match rules.lacking(call, &|tool| connection.lists(tool)) {
                Some(needed) => without_undo(
                    BY_FIREBASE,
                    &format!("cannot be undone without the tool {needed}, which this server does not offer"),
                ),
                None => without_undo(BY_FIREBASE, "changes a part of Firebase that has no undo"),
            },
            Guess::Sql(_) => {
                let advice = "add `--pg URL` to its `backstep wrap`, or run `backstep connect postgres`";
                ToolWork {
                    summary,
                    sql: sql.map(Into::into),
                    ..without_undo(BY_SQL, &format!("writes to a database that is not connected; {advice}"))
                }
            }
            Guess::Irreversible(sign) => {
                without_undo(&format!("irreversible: {sign}"), &format!("is irreversible: {sign}"))
            }
            Guess::Files { paths, destroys } => {
                let (targets, is_sure) =
                    self.local_targets(paths, *destroys, folders.unwrap_or_default(), connection);
                let reason =
                    format!("{name} changed no local file, and nothing else that it changed can be undone");
                let guessed = Awaited::Guess(Gap::at(address(server), reason));
                let awaited = (!is_sure).then(|| self.keep(&guessed)).transpose()?;
                let summary = format!("{server} {}", paths.join(", "));
                let mut work = ToolWork { summary, targets, awaited, ..work(BY_PATHS) };
                work.note_removals(name);
                work
            }
            Guess::Write => {
                let advice = match (rules.problems.first(), rules.near_miss(server, name)) {
                    (Some(problem), _) => format!("a rule was left out. {problem}"),
                    (None, Some(miss)) => miss,
                    (None, None) => format!(
                        "a rule in {} can name its opposite",
                        self.env.store.join("rules.json").display()
                    ),
                };
                without_undo(UNMATCHED, &format!("has no undo; {advice}"))
            }
        }))
    }
}
