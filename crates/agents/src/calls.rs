//! Beginning a call, for every agent: the policy has its say even when nothing can be recorded.

use backstep_engine::policy::{self, Consent, Objection, approvals};
use backstep_engine::tools::ToolUse;
use backstep_engine::{Call, Engine, Environment, Origin, Outcome, Progress, Status};

use crate::wire::failure;

pub fn begin(
    env: &Environment,
    origin: &Origin,
    call: &Call,
    consent: Consent,
    progress: &dyn Progress,
) -> Outcome {
    let (asks_first, call) = (consent.asks_first, Call { consent: Some(consent), ..call.clone() });
    Engine::open(env.clone()).and_then(|engine| engine.begin(origin, call.clone(), progress)).unwrap_or_else(
        |cause| {
            let cause = cause.to_string();
            let objection = policy::judge_unrecorded(env, origin, &call, &cause);
            if objection
                .as_ref()
                .is_none_or(|objection| matches!(objection, Objection::Ask(_)) && !asks_first)
            {
                backstep_engine::mark_missed(env, origin);
            }
            unrecorded(&cause, objection)
        },
    )
}

/// The same for a call to an MCP server, which `watch` hands to the engine.
pub fn begin_tool(
    env: &Environment,
    origin: &Origin,
    tool: &ToolUse,
    watch: impl FnOnce(&Engine) -> backstep_engine::Result<Outcome>,
) -> Outcome {
    Engine::open(env.clone()).and_then(|engine| watch(&engine)).unwrap_or_else(|cause| {
        let cause = cause.to_string();
        unrecorded(&cause, policy::judge_unrecorded_tool(env, origin, tool, &cause))
    })
}

fn unrecorded(cause: &str, objection: Option<Objection>) -> Outcome {
    Outcome { notices: vec![failure(cause)], objection, ..Outcome::default() }
}

/// Where `outcome` is a question, waits for `backstep approve` and begins the call again with the token of that yes.
/// The wait ends when the client goes, or when `has_time` says so.
pub fn hold(
    env: &Environment,
    outcome: Outcome,
    progress: &dyn Progress,
    has_time: &dyn Fn() -> bool,
    begin: impl FnOnce(String) -> Outcome,
) -> Outcome {
    let Some(Objection::Ask(question)) = &outcome.objection else { return outcome };
    let client = backstep_os::process::parent_id();
    let on_held = |id: &str| progress.update(&Status::Held { id: id.into() });
    let is_waiting = || backstep_os::process::parent_id() == client && has_time();
    match approvals::hold(env, question, &on_held, &is_waiting) {
        Ok(()) => begin(question.token().into()),
        Err(refusal) => Outcome { objection: Some(Objection::Deny(refusal)), ..Outcome::default() },
    }
}
