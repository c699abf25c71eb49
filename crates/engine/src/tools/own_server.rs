//! What Backstep's own MCP server needs recorded and decided.

use std::path::{Path, PathBuf};

use backstep_model::{ActionKind, Id};

use super::{Client, ToolUse, ToolWork};
use crate::capture::{Origin, Outcome};
use crate::policy::{Judge, Objection, Saved};
use crate::report::PlanReport;
use crate::{Engine, Error, Result, Silent, paths};

impl Engine {
    /// Judges a file tool's call, and saves the resolved `paths` that it is about to change. [`Engine::finish`] ends it.
    pub fn begin_file_tool(&self, origin: &Origin, tool: &ToolUse, paths: &[&Path]) -> Result<Outcome> {
        let project = self.project_of(&origin.cwd);
        let mut work = ToolWork {
            summary: paths.iter().map(|path| paths::shown(path, &project)).collect::<Vec<_>>().join(" → "),
            basis: "one of Backstep's own file tools".into(),
            // Like a wrapper, it takes over the action of a hook that saw the call first.
            is_wrapped: true,
            ..ToolWork::about(tool)
        };
        work.name_files(&tool.call.tool, paths.iter().map(Into::into));
        self.begin(origin, tool.as_call(work), &Silent)
    }

    /// For the server's other tools, which are no actions or record themselves.
    pub fn judge_own_tool(&self, origin: &Origin, tool: &ToolUse, is_read: bool) -> Option<Objection> {
        let (call, project) =
            (tool.as_call(ToolWork { is_read, ..ToolWork::about(tool) }), self.project_of(&origin.cwd));
        let proposal = self.proposal(&call, &origin.cwd, &project);
        let judge = Judge::new((&self.env, &self.settings), (origin, &project), &tool.consent, proposal);
        judge.before_saving().or_else(|| judge.after_saving(&Saved::AllBut(Vec::new())))
    }

    /// Names the agent that asked for a snapshot or an undo as its actor.
    pub fn credit(&self, id: &str, origin: &Origin) -> Result<()> {
        let journal = &self.store.journal;
        Ok(journal.write(|| journal.set_agent(&Id(id.to_owned()), &origin.agent))?)
    }

    /// An agent is shown the history of the project that it works in, and of no other.
    pub fn ensure_in_project(&self, id: &str, folder: &Path) -> Result<()> {
        let (id, here) = (Id(id.to_owned()), self.here(folder)?);
        let journal = &self.store.journal;
        let project =
            journal.run(&id)?.map(|run| run.project).or(journal.action(&id)?.map(|action| action.project));
        let is_here = |project: &PathBuf| {
            here.projects.iter().any(|known| known.0 == *project)
                || project.starts_with(&here.project) && !self.is_too_wide(&here.project)
        };
        match project.filter(|project| is_here(&project.0)) {
            Some(_) => Ok(()),
            None => Err(Error::Refused(format!("nothing in this project's history has the id {:?}", id.0))),
        }
    }

    /// Why an agent may not apply this plan without a person's yes.
    pub fn needs_yes(
        &self,
        plan: &PlanReport,
        origin: &Origin,
        client: &Client,
    ) -> Result<Option<&'static str>> {
        if plan.pushes.iter().any(|push| push.step.is_direct()) {
            return Ok(Some("it changes a git remote"));
        }
        // A session that no hook has named goes by the client's process id, which an earlier client may have had.
        let is_guessed = origin.is_guessed();
        let since = jiff::Timestamp::try_from(client.since).unwrap_or_default().as_millisecond();
        for planned in &plan.actions {
            let action = self.action(&Id(planned.id.clone()))?;
            if action.kind != ActionKind::Tool {
                return Ok(Some("it takes back an undo or a restore"));
            }
            if action.session != origin.session || is_guessed && action.time < since {
                return Ok(Some("it takes back the work of another session or of a person"));
            }
        }
        // Both would pass by the client's permission prompts.
        if !plan.databases.is_empty() {
            return Ok(Some("it changes a database"));
        }
        Ok((!plan.calls.is_empty()).then_some("it makes calls to other MCP servers"))
    }
}
