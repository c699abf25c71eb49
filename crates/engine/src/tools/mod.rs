//! The life of an MCP tool call, whether a wrapper relays it or an agent's hook watches it.

mod caller;
mod confinement;
mod database;
mod decide;
mod lines;
mod local_paths;
mod own_server;
mod supabase;
mod watched;

use std::path::PathBuf;

use backstep_intent::mcp::{self, Verb};
use backstep_intent::shell::{Access, Removal, Target};
use backstep_model::remote::RemoteChange;
use backstep_model::{Action, Coverage, Doubt, Gap, Hash, RawPath, Status, What};
pub use backstep_remote::{Call as ToolCall, Failure, Listener, Reply, Rules, Server};
use backstep_remote::{Record, Started};
pub use backstep_sqlite::named_by as sqlite_files_named_by;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::caller::{Client, ID_FIELDS, content_key};
pub use self::confinement::Confinement;
pub use self::database::Backend;
pub use self::decide::is_plain_read;
pub use self::lines::rule_files;
pub use self::supabase::may_need_entry;
use crate::capture::{Call, Ending, Origin, Outcome, Work, stored};
use crate::policy::Consent;
use crate::{Engine, Progress, Result};

/// The gap of a call that is closed before its rule has seen a result.
pub(crate) const UNSEEN: &str = "its outcome was never seen, so what it changed is not known";
const CUT_OFF: &str = "it was cut off, so whatever its server went on to change is not recorded";

/// Set for a wrapper whose server belongs to one project, to that project's root.
pub const SCOPE_VARIABLE: &str = "BACKSTEP_SCOPE";

/// One call of a tool on an MCP server.
#[derive(Clone, Debug)]
pub struct ToolUse {
    pub key: String,
    pub lane: Option<String>,
    /// The name that the user gave the server.
    pub server: String,
    pub call: ToolCall,
    /// The tool's `annotations`, or null.
    pub hints: Value,
    pub consent: Consent,
}

impl ToolUse {
    pub(crate) fn as_call(&self, work: ToolWork) -> Call {
        // A client may have many calls open, so one's start does not show that another is over.
        let lane = if work.is_wrapped { Some(self.key.clone()) } else { self.lane.clone() };
        let consent = Some(self.consent.clone());
        Call {
            key: self.key.clone(),
            lane,
            tool: self.call.tool.clone(),
            work: Work::Tool(work.into()),
            consent,
        }
    }
}

/// The connection that a call is about to go through.
pub trait Connection: Server {
    /// Whether the server has this tool, where that can be known.
    fn lists(&self, tool: &str) -> Option<bool>;
    /// The name that the server gives itself.
    fn identity(&self) -> Option<String>;
    /// The folders against which it may resolve a path. `None` if it is on another machine.
    fn folders(&self) -> Option<Vec<PathBuf>>;
    /// The project that it belongs to, where another may have a different server of the same name.
    fn scope(&self) -> Option<&str>;
    fn backend(&self) -> &Backend;
    /// The SQLite files that its command line names. Ask for each call: a server makes its file when it first writes.
    fn sqlite_files(&self) -> Vec<PathBuf>;
    /// A wrapper, which lives as long as the call does, and not a hook.
    fn is_wrapper(&self) -> bool;
}

/// What was decided about a call, for [`Engine::begin`].
#[derive(Clone, Debug, Default)]
pub struct ToolWork {
    pub(crate) summary: String,
    pub(crate) basis: String,
    pub(crate) targets: Vec<Target>,
    /// Why nothing can take it back.
    pub(crate) gap: Option<Gap>,
    pub(crate) awaited: Option<Hash>,
    pub(crate) databases: crate::databases::DatabaseWatch,
    /// The argument that holds SQL to be gated.
    gated: Option<&'static str>,
    pub(crate) is_wrapped: bool,
    /// The rest is for the policy.
    pub(crate) server: String,
    pub(crate) is_read: bool,
    pub(crate) removals: Vec<Removal>,
    pub(crate) sql: Option<String>,
    pub(crate) remote_state: Option<Value>,
}

impl ToolWork {
    pub(crate) fn about(tool: &ToolUse) -> Self {
        Self {
            summary: format!("{} {}", tool.server, tool.call.args),
            server: tool.server.clone(),
            ..Self::default()
        }
    }

    /// Makes `paths` the targets of the tool with this name.
    pub(crate) fn name_files(&mut self, tool: &str, paths: impl Iterator<Item = PathBuf>) {
        let target = |path| Target { path, access: Access::Destroy, follow: false, spares_ignored: false };
        self.targets = paths.map(target).collect();
        self.note_removals(tool);
    }

    /// Of a move's two paths, the one that is there is taken for its source.
    fn note_removals(&mut self, tool: &str) {
        let verb = mcp::verb(tool);
        let there = self.targets.iter().filter(|target| {
            matches!(verb, Verb::Deletes | Verb::Moves) && target.path.symlink_metadata().is_ok()
        });
        self.removals =
            there.map(|target| Removal { path: target.path.clone(), is_move: verb == Verb::Moves }).collect();
    }
}

/// What waits in the store for a call's result.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Awaited {
    Rule {
        server: String,
        watched: bool,
        started: Box<Started>,
    },
    /// What is watched is a guess. If nothing changes there, this gap applies.
    Guess(Gap),
}

pub(crate) fn address(server: &str) -> RawPath {
    PathBuf::from(format!("mcp:{}", server.replace('/', "_"))).into()
}

/// A call as it is shown and journaled.
pub(crate) fn call_text(call: &ToolCall) -> String {
    stored(&format!("{} {}", call.tool, call.args))
}

impl Engine {
    /// Saves what the call may change. The call must wait until this returns. May give other arguments for it.
    pub fn begin_tool(
        &self,
        origin: &Origin,
        tool: &ToolUse,
        rules: &Rules,
        connection: &dyn Connection,
        progress: &dyn Progress,
    ) -> Result<(Outcome, Option<Value>)> {
        let started_in =
            self.session_project(origin, self.store.journal.current_run(&origin.session)?.as_ref());
        let project = self.project_within(&origin.cwd, started_in.as_deref());
        let work = self.decide(tool, rules, &project, connection)?;
        let work = work.unwrap_or_else(|| ToolWork { is_read: true, ..ToolWork::about(tool) });
        let gated = work.gated;
        let outcome = self.begin(origin, tool.as_call(work), progress)?;
        let arguments = gated.zip(outcome.sql.as_deref()).map(|(argument, sql)| {
            let mut arguments = tool.call.args.clone();
            arguments[argument] = sql.into();
            arguments
        });
        Ok((outcome, arguments))
    }

    /// Records what the call changed. A key that was not begun is ignored.
    pub fn finish_tool(
        &self,
        origin: &Origin,
        key: &str,
        reply: &Reply,
        server: &dyn Server,
    ) -> Result<Outcome> {
        let journal = &self.store.journal;
        let is_open = |action: &Action| {
            action.status.is_open() || action.status == Status::Interrupted && action.undone_by.is_none()
        };
        let Some(begun) = journal.action_by_key(&origin.session, key)?.filter(is_open) else {
            return Ok(Outcome::default());
        };
        if supabase::never_ran(&begun, reply) {
            // Whatever changed while the person was being asked is someone else's.
            self.stop_watching(&begun, false);
            journal.write(|| journal.remove_action(&begun))?;
            return Ok(Outcome::default());
        }
        let awaited: Option<Awaited> = begun.watch.awaited.map(|hash| self.load(hash)).transpose()?;
        let failure = match (&awaited, reply) {
            (Some(Awaited::Rule { started, .. }), _) => started.failure(reply),
            (_, Reply::Failed(failure)) => Some(failure.clone()),
            (_, Reply::Result(result)) => {
                (result["isError"] == true).then(|| Failure::Refused(String::new()))
            }
        };
        let (mut effect, mut gaps, mut guessed) = (None, Vec::new(), None);
        match awaited {
            Some(Awaited::Rule { server: name, watched, started }) => {
                let captured = started.finish(reply, server);
                let doubt = captured.is_doubtful.then_some(Doubt::MayNotHaveRun);
                effect = captured
                    .record
                    .map(|record| self.remote_change(&name, watched, &record))
                    .transpose()?
                    .zip(Some(doubt));
                gaps.extend(
                    captured
                        .gaps
                        .iter()
                        .map(|gap| Gap::at(address(&name), stored(&format!("{}: {gap}", begun.tool)))),
                );
            }
            Some(Awaited::Guess(gap)) if failure.is_none() => guessed = Some(gap),
            _ => {}
        }
        // A server need not stop when its call is cancelled.
        if matches!(failure, Some(Failure::Unknown(_))) && !begun.watch.claims.is_empty() {
            gaps.push(Gap::new(format!("{}: {CUT_OFF}", begun.tool)));
        }
        self.amend(&begun, |action| {
            action.watch.awaited = None;
            action.gaps.retain(|gap| gap.reason != UNSEEN && !matches!(failure, Some(Failure::NotSent(_))));
            if action.gaps.is_empty() {
                let has_nothing = effect.is_none() && action.watch.claims.is_empty() && !gaps.is_empty();
                action.coverage = if has_nothing { Coverage::None } else { Coverage::Full };
            }
            gaps.into_iter().for_each(|gap| action.add_gap(gap));
            effect.map_or(Ok(()), |(change, doubt)| self.add_remote_effect(action, change, doubt).map(drop))
        })?;
        let ending = match failure {
            None => Ending::Done,
            Some(Failure::Refused(_)) => Ending::Failed,
            Some(_) => Ending::Interrupted,
        };
        let damage = self.finish(origin, key, ending)?.damage;
        let action = self.amend(&begun, |action| {
            if let Some(gap) = guessed.filter(|_| action.tally.is_empty()) {
                action.add_gap(gap);
                action.coverage = Coverage::None;
            }
            Ok(())
        })?;
        Ok(Outcome {
            notices: crate::capture::warning(&action, &begun.gaps).into_iter().collect(),
            damage,
            ..Outcome::default()
        })
    }

    /// Changes an action as it stands in the journal now.
    pub(crate) fn amend(
        &self,
        action: &Action,
        change: impl FnOnce(&mut Action) -> Result<()>,
    ) -> Result<Action> {
        self.store.journal.write(|| {
            let mut action = self.action(&action.id)?;
            change(&mut action)?;
            self.store.journal.update_action(&action)?;
            Ok(action)
        })
    }

    pub(crate) fn remote_change(&self, server: &str, watched: bool, record: &Record) -> Result<RemoteChange> {
        let hashes = |parts: &Vec<String>| parts.iter().map(|part| Hash::of(part.as_bytes())).collect();
        Ok(RemoteChange {
            address: address(server),
            server: server.to_owned(),
            watched,
            text: stored(&record.made().iter().map(call_text).collect::<Vec<_>>().join("; ")),
            subjects: record.subjects().iter().map(hashes).collect(),
            record: self.keep(record)?,
        })
    }

    /// Inside a journal transaction. Gives the effect's `seq`.
    pub(crate) fn add_remote_effect(
        &self,
        action: &mut Action,
        change: RemoteChange,
        doubt: Option<Doubt>,
    ) -> Result<i64> {
        let what = What::Remote(change);
        self.account(action, &what, doubt)?;
        Ok(self.store.journal.add_effect(&action.id, &what, doubt)?)
    }
}
