//! From a hook event to engine calls, and back.

use std::path::PathBuf;

use backstep_engine::tools::ToolUse;
use backstep_engine::{Ending, Engine, Environment, Origin, Outcome, Progress, Silent};

use super::answer::{Answer, ForMod, Specific};
use super::event::{Event, Kind, ToolEvent, as_typed, ended_jobs};
use super::{asking, jobs, mcp_calls, servers, turns};
use crate::{calls, wire};

pub fn handle(env: &Environment, bytes: &[u8], progress: &dyn Progress) -> anyhow::Result<Answer> {
    let Event { session_id, cwd, backstep_mod, kind } = wire::parse(bytes)?;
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
            let outcome = engine()?.prompt(&origin, &as_typed(&prompt))?;
            Answer { backstep: Some(ForMod::NewRun(true)), ..Answer::of(&outcome) }
        }
        Kind::PreToolUse(event) | Kind::PostToolUse(event) | Kind::PostToolUseFailure(event)
            if is_plain_read(env, &origin, &event) =>
        {
            Answer { backstep: event.task().map(ForMod::Task), ..Answer::default() }
        }
        // The client shows nothing of a classic hook until it ends.
        Kind::PreToolUse(event) => begin(env, &origin, &event, if from_mod { progress } else { &Silent })?,
        Kind::PostToolUse(event) => finish(&engine()?, &origin, &event, false)?,
        Kind::PostToolUseFailure(event) => finish(&engine()?, &origin, &event, true)?,
        Kind::Stop { .. } if !backstep_engine::may_have_open_calls(env) => Answer::default(),
        Kind::Stop { background_tasks } => {
            let live: Option<Vec<_>> =
                background_tasks.map(|tasks| tasks.into_iter().map(|task| task.id).collect());
            Answer::of(&engine()?.idle(&origin, live.as_deref())?)
        }
        Kind::SessionStart {} => {
            // If the store cannot be opened, the first prompt says so.
            let _ = engine().map(|engine| engine.start_session(&origin));
            servers::at_start(env, &origin)
        }
        Kind::SessionEnd {} => {
            servers::at_end(env, &origin);
            turns::forget(env, &origin.session);
            Answer::of(&engine()?.end_session(&origin)?)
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
        (answer.backstep, answer.backstep_fails_closed) = (None, None);
    }
    Ok(answer)
}

fn is_plain_read(env: &Environment, origin: &Origin, event: &ToolEvent) -> bool {
    let call = event.call(&origin.cwd, &env.home).ok().flatten();
    call.is_some_and(|call| backstep_engine::is_plain_read(env, &origin.cwd, &call))
}

fn take_prompt(engine: &Engine, origin: &Origin, prompt: &str, starts_turn: bool) -> anyhow::Result<Answer> {
    let mut all = Outcome::default();
    match ended_jobs(prompt) {
        // The client reports the end of a background job as a prompt, which is no new run.
        Some(jobs) => {
            for (key, ending) in jobs {
                let outcome = engine.finish(origin, key, ending)?;
                all.notices.extend(outcome.notices);
                all.damage.extend(outcome.damage);
            }
        }
        None if starts_turn => all = engine.prompt(origin, prompt)?,
        None => {}
    }
    let news: Vec<_> = engine.news(origin)?.into_iter().chain(all.damage_for_model()).collect();
    let for_model =
        (!news.is_empty()).then(|| Specific::UserPromptSubmit { additional_context: news.join("\n") });
    let backstep_fails_closed = Some(engine.settings().fail_closed);
    Ok(Answer { hook_specific_output: for_model, backstep_fails_closed, ..Answer::of(&all) })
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
        // A classic hook is started through a shell, so the client is not its parent.
        let client = env.var("CLAUDE_PID").and_then(|pid| pid.to_str());
        return Ok(asking::decide(env, event, progress, |consent| {
            let (tool, is_hosted) = (ToolUse { consent, ..tool.clone() }, mcp_calls::is_hosted(&tool.server));
            calls::begin_tool(env, origin, &tool, |engine| {
                engine.watch_tool(origin, &tool, is_hosted, launch.clone(), client, progress)
            })
        }));
    }
    let Some(call) = event.call(&origin.cwd, &env.home)? else {
        return Ok(Answer::default());
    };
    Ok(asking::decide(env, event, progress, |consent| calls::begin(env, origin, &call, consent, progress)))
}

fn finish(engine: &Engine, origin: &Origin, event: &ToolEvent, failed: bool) -> anyhow::Result<Answer> {
    let (outcome, task) = match event.tool_use() {
        Some(tool) => {
            let reply = event.reply(failed);
            (engine.watched_tool_ended(origin, &tool.key, &tool.server, &reply, event.is_read_only)?, None)
        }
        None => {
            let ending = event.ending(failed);
            let outcome = match event.call(&origin.cwd, &engine.environment().home) {
                Ok(Some(call)) => engine.finish_call(origin, &call, ending)?,
                _ => engine.finish(origin, &event.key(), ending)?,
            };
            (outcome, event.task())
        }
    };
    let for_model = outcome.damage_for_model().map(|additional_context| match failed {
        true => Specific::PostToolUseFailure { additional_context },
        false => Specific::PostToolUse { additional_context },
    });
    Ok(Answer { hook_specific_output: for_model, backstep: task.map(ForMod::Task), ..Answer::of(&outcome) })
}
