//! Putting what the policy says of a call to the client.
//!
//! A classic hook hands the question to the client's permission prompt. The mod asks in a dialog and sends the event
//! again with the yes; where it can show none, it sends the event again to have the call held.

use backstep_engine::policy::{Consent, Objection, approvals};
use backstep_engine::{Environment, Outcome, Progress, Status};

use super::answer::{Answer, ForMod, Specific};
use super::event::ToolEvent;

pub fn decide(
    env: &Environment,
    event: &ToolEvent,
    progress: &dyn Progress,
    begin: impl Fn(Consent) -> Outcome,
) -> Answer {
    let asking = event.backstep_asking.as_ref();
    let consent = |agreed| match asking {
        Some(_) => Consent { asks_first: true, agreed, input: event.tool_input.clone() },
        None => Consent::default(),
    };
    let mut outcome = begin(consent(asking.and_then(|asking| asking.agreed.clone())));
    if let Some(Objection::Ask(question)) =
        outcome.objection.as_ref().filter(|_| asking.is_some_and(|it| it.holds))
    {
        let client = std::os::unix::process::parent_id();
        let on_held = |id: &str| progress.update(&Status::Held { id: id.into() });
        outcome =
            match approvals::hold(env, question, &on_held, &|| std::os::unix::process::parent_id() == client)
            {
                Ok(()) => begin(consent(Some(question.token().into()))),
                Err(refusal) => Outcome { objection: Some(Objection::Deny(refusal)), ..Outcome::default() },
            };
    }
    let mut answer = Answer::of(&outcome);
    if let Some(objection) = outcome.objection {
        if let Objection::Ask(question) = &objection {
            let (message, token, refusal) = (question.message(), question.token().into(), question.refusal());
            answer.backstep = Some(ForMod::Question { message, token, refusal });
        }
        answer.hook_specific_output = Some(Specific::objecting(objection));
    }
    answer
}
