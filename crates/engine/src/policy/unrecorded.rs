//! Judging a call that is not being recorded: Backstep has failed, or a person is trying the policy out.

use std::path::Path;
use std::time::Instant;

use backstep_intent::mcp::{self, Guess};

use super::file::Policy;
use super::judge::{Judge, Saved};
use super::{Consent, Decision, Objection, Proposal, ruin};
use crate::capture::read_call;
use crate::report::TrialReport;
use crate::tools::{ToolUse, ToolWork};
use crate::{Call, Engine, Environment, Origin, Settings, Work, paths};

pub(super) fn failed_closed(cause: &str) -> String {
    let cause = cause.trim_end_matches('.');
    format!(
        "The setting `fail_closed` lets nothing run unprotected, and {cause}. `backstep doctor` may say more."
    )
}

/// For a failure that left nothing of the call to judge.
pub fn after_failure(env: &Environment, cause: &str) -> Option<Objection> {
    Settings::load(env).0.fail_closed.then(|| Objection::denial(&failed_closed(cause)))
}

/// Rules and questions hold even when the store cannot be opened.
pub fn judge_unrecorded(env: &Environment, origin: &Origin, call: &Call, cause: &str) -> Option<Objection> {
    let (home, store) = (paths::resolve_fully(&env.home), paths::resolve_fully(&env.store));
    let (env, settings) = (&Environment { home, store, ..env.clone() }, Settings::load(env).0);
    let folder = paths::resolve_fully(origin.root.as_ref().unwrap_or(&origin.cwd));
    let project = backstep_git::locate(&folder).map_or(folder, |found| found.root);
    let (summary, reading) =
        read_call(env, call, (&origin.cwd, &project), Instant::now() + settings.times()[0], &mut Vec::new());
    let proposal = Proposal::new(call, &summary, reading);
    let is_read = proposal.is_read;
    let judge = Judge::new((env, &settings), (origin, &project), call.consent.as_ref()?, proposal);
    let saved =
        if is_read || settings.paused { Saved::AllBut(Vec::new()) } else { Saved::Failed(cause.into()) };
    judge.stale_consent().or_else(|| judge.after_saving(&saved))
}

/// Whether a command that only reads would pass without any rule being looked at.
pub(crate) fn has_no_say_in_read(env: &Environment, cwd: &Path, proposal: &Proposal) -> bool {
    let cwd = paths::resolve_fully(cwd);
    let policy =
        Policy::load(env, [&cwd].into_iter().chain(&proposal.reading.workdirs).map(|it| it.as_path()));
    policy.files().all(|file| file.rules.is_empty()) && ruin::deeds(env, &policy, proposal, &[]).is_empty()
}

pub fn judge_unrecorded_tool(
    env: &Environment,
    origin: &Origin,
    tool: &ToolUse,
    cause: &str,
) -> Option<Objection> {
    let seen = mcp::Tool {
        name: &tool.call.tool,
        arguments: &tool.call.args,
        hints: &tool.hints,
        server: None,
        is_local: true,
    };
    let mut work = ToolWork::about(tool);
    match mcp::guess(&seen) {
        Guess::Read => work.is_read = true,
        Guess::Sql(sql) => work.sql = Some(sql),
        Guess::Files { paths, .. } => {
            work.name_files(
                &tool.call.tool,
                paths.iter().map(|path| origin.cwd.join(paths::expand_home(path.as_ref(), &env.home))),
            );
        }
        _ => {}
    }
    judge_unrecorded(env, origin, &tool.as_call(work), cause)
}

impl Engine {
    /// What would become of a shell command, short of what only saving for it can show.
    pub fn try_policy(&self, cwd: &Path, agent: &str, command: &str) -> TrialReport {
        let origin = Origin {
            agent: agent.into(),
            via: "cli".into(),
            session: String::new(),
            cwd: cwd.into(),
            root: None,
        };
        let work = Work::Shell {
            command: command.into(),
            dialect: crate::Dialect::UNSTATED,
            background: false,
            timeout: None,
        };
        let call = Call { key: String::new(), lane: None, tool: "Bash".into(), work, consent: None };
        let (project, consent) = (self.project_of(cwd), Consent::default());
        let proposal = self.proposal(&call, cwd, &project);
        let judge = Judge::new((&self.env, &self.settings), (&origin, &project), &consent, proposal);
        let verdict = judge.early();
        let (deeds, more_deeds) = judge.listed(verdict);
        let reason = (verdict.decision != Decision::Allow).then(|| verdict.reason());
        TrialReport { decision: verdict.decision, reason, deeds, more_deeds }
    }
}
