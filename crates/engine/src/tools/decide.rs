//! What to save for a tool call. A rule comes first; then the guess, whose first match wins.

use backstep_intent::mcp::{self, Guess};
use backstep_model::Gap;
use backstep_remote::{Rules, Started, Verdict};
use serde_json::Value;

use super::{Awaited, Connection, ToolUse, ToolWork, address};
use crate::capture::stored;
use crate::{Engine, Result};

pub(super) const BY_PATHS: &str = "a file action, by its paths";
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
        connection: &dyn Connection,
    ) -> Result<Option<ToolWork>> {
        let ToolUse { server, call, hints, .. } = tool;
        let (name, is_wrapped) = (&call.tool, connection.is_wrapper());
        let work = |basis: &str| ToolWork {
            summary: format!("{server} {}", call.args),
            basis: stored(basis),
            is_wrapped,
            ..ToolWork::default()
        };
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
                        let awaited = Awaited::Rule {
                            server: server.clone(),
                            watched: !is_wrapped,
                            started: started.into(),
                        };
                        ToolWork { awaited: Some(self.keep(&awaited)?), ..work(&basis) }
                    }
                },
            }));
        }

        let (identity, folders) = (connection.identity(), connection.folders());
        let seen = mcp::Tool {
            name,
            arguments: &call.args,
            hints,
            server: identity.as_deref(),
            is_local: folders.is_some(),
        };
        Ok(Some(match mcp::guess(&seen) {
            Guess::Read => return Ok(None),
            Guess::Firebase => {
                without_undo("a Firebase tool", "changes Firebase, which Backstep does not cover yet")
            }
            Guess::Sql(sql) => ToolWork {
                summary: format!("{server} {sql}"),
                ..without_undo(
                    "a database write, by its SQL",
                    "writes to a database, which Backstep does not cover yet",
                )
            },
            Guess::Irreversible(sign) => {
                without_undo(&format!("irreversible: {sign}"), &format!("is irreversible: {sign}"))
            }
            Guess::Files { paths, destroys } => {
                let (targets, is_sure) =
                    self.local_targets(&paths, destroys, folders.unwrap_or_default(), connection);
                let guessed = Awaited::Files { server: server.clone(), tool: name.clone() };
                let awaited = (!is_sure).then(|| self.keep(&guessed)).transpose()?;
                ToolWork {
                    summary: format!("{server} {}", paths.join(", ")),
                    targets,
                    awaited,
                    ..work(BY_PATHS)
                }
            }
            Guess::Write => {
                let advice = match rules.problems.first() {
                    Some(problem) => format!("a rule was left out. {problem}"),
                    None => format!(
                        "a rule in {} can name its opposite",
                        self.env.store.join("rules.json").display()
                    ),
                };
                without_undo(UNMATCHED, &format!("has no undo; {advice}"))
            }
        }))
    }
}
