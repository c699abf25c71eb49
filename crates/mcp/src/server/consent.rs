//! Asking the person by elicitation, whose answer comes from the client and never from a tool's arguments.

use rmcp::model::{
    CallToolRequestParams, ClientResult, ElicitRequest, ElicitResult, ElicitationAction, InputRequest,
    InputRequiredResult, ProtocolVersion, ServerRequest,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::json;

use super::tool::{Consent, Question};

const FIELD: &str = "undo";

pub fn so_far(request: &CallToolRequestParams, context: &RequestContext<RoleServer>) -> Consent {
    let offer = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    // An offer that names no mode is one of forms.
    if !offer.is_some_and(|modes| modes.form.is_some() || modes.url.is_none()) {
        return Consent::CannotAsk;
    }
    let answer = request.input_responses.as_ref().and_then(|answers| answers.get(FIELD));
    match answer.zip(request.request_state.clone()) {
        Some((answer, token)) => {
            serde_json::from_value(answer.clone()).map_or(Consent::Refused, |answer| verdict(&answer, token))
        }
        None => Consent::NotAsked,
    }
}

/// From protocol 2026-07-28 a server sends no requests: the client repeats the call with the answer.
pub fn asks_by_retry(context: &RequestContext<RoleServer>) -> bool {
    context
        .protocol_version()
        .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
}

pub fn input_required(question: Question) -> Result<InputRequiredResult, ErrorData> {
    let requests = [(FIELD.to_owned(), InputRequest::Elicitation(form(&question)?))];
    Ok(InputRequiredResult::new(Some(requests.into()), Some(question.token)))
}

pub async fn ask(question: Question, context: &RequestContext<RoleServer>) -> Result<Consent, ErrorData> {
    let asking = context.peer.send_request(ServerRequest::ElicitRequest(form(&question)?));
    Ok(match context.ct.run_until_cancelled(asking).await {
        Some(Ok(ClientResult::ElicitResult(answer))) => verdict(&answer, question.token),
        _ => Consent::CannotAsk,
    })
}

/// It has a box to tick, since some clients accept an empty form without showing it.
fn form(question: &Question) -> Result<ElicitRequest, ErrorData> {
    let tick = json!({ "type": "boolean", "title": "Undo this", "default": false });
    let schema = json!({ "type": "object", "properties": { FIELD: tick }, "required": [FIELD] });
    serde_json::from_value(json!({ "mode": "form", "message": question.message, "requestedSchema": schema }))
        .map(ElicitRequest::new)
        .map_err(|cause| ErrorData::internal_error(cause.to_string(), None))
}

fn verdict(answer: &ElicitResult, token: String) -> Consent {
    let is_ticked = answer.content.as_ref().is_some_and(|content| content[FIELD] == true);
    if answer.action == ElicitationAction::Accept && is_ticked {
        Consent::Given { token }
    } else {
        Consent::Refused
    }
}
