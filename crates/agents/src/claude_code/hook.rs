//! From a hook event to engine calls, and back.

use std::path::PathBuf;

use backstep_engine::{Ending, Engine, Environment, Origin, Progress, Silent};

use super::answer::{Answer, ForMod, Specific};
use super::event::{Event, Kind, ToolEvent, as_typed, ended_jobs};
use super::{jobs, mcp_calls, servers, turns};

pub fn handle(env: &Environment, bytes: &[u8], progress: &dyn Progress) -> anyhow::Result<Answer> {
    let Event { session_id, cwd, backstep_mod, kind } = Event::parse(bytes)?;
    let from_mod = backstep_mod.is_some();
    let mod_is_live = env.var("BACKSTEP_MOD").is_some_and(|session| *session == *session_id);
    // The mod leaves these two to the classic hooks, having nothing to add to them.
    let mod_covers_it = !matches!(kind, Kind::Stop { .. } | Kind::SessionEnd {});
    if !from_mod && mod_is_live && mod_covers_it {
        return Ok(Answer::default());
    }

    let origin = Origin {
        agent: super::NAME.to_owned(),
        via: if from_mod { "mod" } else { "hook" }.to_owned(),
        session: session_id,
        cwd,
        root: backstep_mod.map(|sent| sent.root).or_else(|| env.var("CLAUDE_PROJECT_DIR").map(PathBuf::from)),
    };
    let engine = || Engine::open(env.clone());
    let mut answer = match kind {
        Kind::UserPromptSubmit { prompt, prompt_id } => {
            // The mod says when a turn starts, with an event of its own.
            let starts_turn =
                !from_mod && prompt_id.is_none_or(|turn| turns::is_new(env, &origin.session, &turn));
            take_prompt(&engine()?, &origin, &prompt, starts_turn)?
        }
        Kind::BackstepTurn { prompt } if prompt.is_empty() || ended_jobs(&prompt).is_some() => {
            Answer::default()
        }
        Kind::BackstepTurn { prompt } => {
            let notices = engine()?.prompt(&origin, &as_typed(&prompt))?.notices;
            Answer { backstep: Some(ForMod::NewRun(true)), ..Answer::with_notices(&notices) }
        }
        // The client shows nothing of a classic hook until it ends.
        Kind::PreToolUse(event) => begin(env, &origin, &event, if from_mod { progress } else { &Silent })?,
        Kind::PostToolUse(event) => finish(&engine()?, &origin, &event, false)?,
        Kind::PostToolUseFailure(event) => finish(&engine()?, &origin, &event, true)?,
        Kind::Stop { background_tasks } => {
            let live: Option<Vec<_>> =
                background_tasks.map(|tasks| tasks.into_iter().map(|task| task.id).collect());
            Answer::with_notices(&engine()?.idle(&origin, live.as_deref())?.notices)
        }
        Kind::SessionStart {} => {
            // If the store cannot be opened, the first prompt says so.
            let _ = engine().map(|engine| engine.start_session(&origin));
            servers::at_start(env, &origin)
        }
        Kind::SessionEnd {} => {
            servers::at_end(env, &origin);
            turns::forget(env, &origin.session);
            Answer::with_notices(&engine()?.end_session(&origin)?.notices)
        }
        Kind::BackstepStopped { tool_use_id, task_id } => {
            let has_ended = jobs::wait_for_end(&task_id);
            let mut notices = engine()?.finish(&origin, &tool_use_id, Ending::Interrupted)?.notices;
            if !has_ended {
                notices.push("a stopped job is still running, and may go on changing files".to_owned());
            }
            Answer::with_notices(&notices)
        }
        Kind::BackstepReview(review) => {
            Answer { backstep: Some(ForMod::Dialog(review.dialog())), ..Answer::default() }
        }
        Kind::BackstepOutcome(outcome) => {
            Answer { backstep: Some(ForMod::Verdict(outcome.verdict())), ..Answer::default() }
        }
        Kind::BackstepOffer { is_asked_for } => {
            let offers = super::offer::offers(&engine()?, &origin, is_asked_for)?;
            Answer { backstep: (!offers.is_empty()).then_some(ForMod::Offers(offers)), ..Answer::default() }
        }
        Kind::Other => Answer::default(),
    };
    if !from_mod {
        answer.backstep = None;
    }
    Ok(answer)
}

fn take_prompt(engine: &Engine, origin: &Origin, prompt: &str, starts_turn: bool) -> anyhow::Result<Answer> {
    let mut notices = Vec::new();
    match ended_jobs(prompt) {
        // The client reports the end of a background job as a prompt, which is no new run.
        Some(jobs) => {
            for (key, ending) in jobs {
                notices.extend(engine.finish(origin, key, ending)?.notices);
            }
        }
        None if starts_turn => notices = engine.prompt(origin, prompt)?.notices,
        None => {}
    }
    let news = engine.news(origin)?;
    let for_model =
        (!news.is_empty()).then(|| Specific::UserPromptSubmit { additional_context: news.join("\n") });
    Ok(Answer { hook_specific_output: for_model, ..Answer::with_notices(&notices) })
}

fn begin(
    env: &Environment,
    origin: &Origin,
    event: &ToolEvent,
    progress: &dyn Progress,
) -> anyhow::Result<Answer> {
    if let Some(tool) = event.tool_use() {
        let launch = match backstep_engine::tools::may_need_entry(&tool.call.tool) {
            true => servers::launch_of(env, origin.root.as_ref().unwrap_or(&origin.cwd), &tool.server),
            false => Vec::new(),
        };
        let outcome = Engine::open(env.clone())?.watch_tool(
            origin,
            &tool,
            mcp_calls::is_hosted(&tool.server),
            launch,
            // A classic hook is started through a shell, so the client is not its parent.
            env.var("CLAUDE_PID").and_then(|pid| pid.to_str()),
            progress,
        )?;
        return Ok(Answer::with_notices(&outcome.notices));
    }
    let Some(call) = event.call(&origin.cwd, &env.home)? else {
        return Ok(Answer::default());
    };
    let begun = Engine::open(env.clone()).and_then(|engine| engine.begin(origin, call, progress));
    let outcome = begun.inspect_err(|_| backstep_engine::mark_missed(env, origin))?;
    let ask =
        |reason| Specific::PreToolUse { permission_decision: "ask", permission_decision_reason: reason };
    Ok(Answer { hook_specific_output: outcome.ask.map(ask), ..Answer::with_notices(&outcome.notices) })
}

fn finish(engine: &Engine, origin: &Origin, event: &ToolEvent, failed: bool) -> anyhow::Result<Answer> {
    if let Some(tool) = event.tool_use() {
        let outcome = engine.watched_tool_ended(
            origin,
            &tool.key,
            &tool.server,
            &event.reply(failed),
            event.is_read_only,
        )?;
        return Ok(Answer::with_notices(&outcome.notices));
    }
    let notices = engine.finish(origin, &event.key(), event.ending(failed))?.notices;
    Ok(Answer { backstep: event.task().map(ForMod::Task), ..Answer::with_notices(&notices) })
}
