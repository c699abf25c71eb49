//! Tool calls as an agent's hooks see them. A wrapper records those that it relays; the rest are recorded
//! here, with reads made through the agent's own client.

use std::path::PathBuf;

use backstep_model::Coverage;
use backstep_remote::{Line, Place};
use backstep_store::Announcement;
use serde_json::Value;

use super::decide::{BY_FIREBASE, BY_PATHS, UNMATCHED};
use super::{Backend, Connection, Failure, Reply, Rules, Server, ToolCall, ToolUse, rule_files};
use crate::{Engine, Origin, Outcome, Progress, Result, now};

struct Watched {
    line: Option<Line>,
    /// `None` for a server that is known to be hosted.
    folders: Option<Vec<PathBuf>>,
    /// Only a hosted server is known to be the same in every project.
    scope: Option<String>,
    backend: Backend,
}

impl Server for Watched {
    fn call(&self, call: &ToolCall) -> Result<Value, Failure> {
        let absent = || {
            Failure::NotSent("the server is not wrapped, and its client lends Backstep no line to it".into())
        };
        self.line.as_ref().ok_or_else(absent)?.call(call)
    }
}

impl Connection for Watched {
    fn lists(&self, _: &str) -> Option<bool> {
        None
    }

    fn identity(&self) -> Option<String> {
        None
    }

    fn folders(&self) -> Option<Vec<PathBuf>> {
        self.folders.clone()
    }

    fn scope(&self) -> Option<&str> {
        self.scope.as_deref()
    }

    fn backend(&self) -> &Backend {
        &self.backend
    }

    fn sqlite_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn is_wrapper(&self) -> bool {
        false
    }
}

impl Engine {
    /// Tells the wrapper that is about to see the call whose it is.
    pub fn announce_tool(&self, origin: &Origin, tool: &ToolUse) -> Result<()> {
        let Origin { session, agent, cwd, .. } = origin.clone();
        let call = Announcement { session, agent, lane: tool.lane.clone(), cwd: cwd.into() };
        Ok(self.store.journal.write(|| self.store.journal.announce(&tool.key, &call, now()))?)
    }

    /// `is_hosted`: the server is known to be on another machine. `launch`: its command line or URL, if known.
    pub fn watch_tool(
        &self,
        origin: &Origin,
        tool: &ToolUse,
        is_hosted: bool,
        launch: Vec<String>,
        client_pid: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Outcome> {
        self.announce_tool(origin, tool)?;
        let project = self.client_project(origin);
        // Backstep's own server does its own recording too. Another client's wrapper will never see this call.
        if tool.server == "backstep" || self.switchboard().has_sibling(&tool.server, &project, client_pid) {
            return Ok(Outcome::default());
        }
        let scope = (!is_hosted).then(|| project.to_string_lossy().into_owned());
        let folders = (!is_hosted).then(|| vec![origin.root.clone().unwrap_or(project), origin.cwd.clone()]);
        let rules = Rules::load(&rule_files(&self.env, &[]));
        let backend = Backend { launch, ..Backend::default() };
        let connection = Watched { line: self.client_line(origin, &tool.server), folders, scope, backend };
        // Gaps are told at the end, when it is known whether the call was a read after all.
        let (outcome, _) = self.begin_tool(origin, tool, &rules, &connection, progress)?;
        Ok(Outcome { notices: Vec::new(), ..outcome })
    }

    /// `was_read`: the client says that the tool has `readOnlyHint`.
    pub fn watched_tool_ended(
        &self,
        origin: &Origin,
        key: &str,
        server: &str,
        reply: &Reply,
        was_read: bool,
    ) -> Result<Outcome> {
        let Some(begun) = self.store.journal.action_by_key(&origin.session, key)? else {
            return Ok(Outcome::default());
        };
        // A wrapper finishes its own calls, but has no way to tell the user.
        if begun.watch.pid.is_none() {
            self.finish_tool(
                origin,
                key,
                reply,
                &Watched {
                    line: self.client_line(origin, server),
                    folders: None,
                    scope: None,
                    backend: Backend::default(),
                },
            )?;
        }
        // A call that the person declined is no action.
        if self.store.journal.action(&begun.id)?.is_none() {
            return Ok(Outcome::default());
        }
        let action = self.amend(&begun, |action| {
            if was_read
                && action
                    .basis
                    .as_deref()
                    .is_some_and(|basis| [UNMATCHED, BY_PATHS, BY_FIREBASE].contains(&basis))
                && action.tally.is_empty()
            {
                (action.coverage, action.gaps, action.basis) =
                    (Coverage::Full, Vec::new(), Some("a read, by its readOnlyHint".into()));
            }
            Ok(())
        })?;
        let damage = action.watch.is_damage_told.then(|| self.damage(&action.id.0)).transpose()?.flatten();
        let notices = self.first_warning(&action)?.into_iter().collect();
        Ok(Outcome { notices, damage: damage.into_iter().collect(), ..Outcome::default() })
    }

    fn client_project(&self, origin: &Origin) -> PathBuf {
        self.project_of(origin.root.as_ref().unwrap_or(&origin.cwd))
    }

    fn client_line(&self, origin: &Origin, server: &str) -> Option<Line> {
        self.switchboard()
            .client(server, Place { project: &self.client_project(origin), scope: None }, self.call_timeout())
            .filter(|line| line.is_near)
    }
}
