//! Putting what the policy says of a call to the client.
//!
//! A classic hook hands the question to the client's permission prompt. The mod asks in a dialog and sends the event
//! again with the yes; where it can show none, it sends the event again to have the call held.

use backstep_engine::policy::{Consent, Objection};
use backstep_engine::{Environment, Outcome, Progress};

use super::answer::{Answer, ForMod, Specific};
use super::event::ToolEvent;
use crate::calls;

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
    if asking.is_some_and(|asking| asking.holds) {
        outcome = calls::hold(env, outcome, progress, &|| true, |token| begin(consent(Some(token))));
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
