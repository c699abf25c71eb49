//! What a hook prints: the client's own format, plus a `backstep` section that only the mod is sent.

use backstep_engine::Outcome;
use backstep_engine::policy::Objection;
use serde::Serialize;

use super::dialog::Dialog;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    /// Shown to the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hook_specific_output: Option<Specific>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backstep: Option<ForMod>,
    /// For the mod to remember, in case it later cannot start the executable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backstep_fails_closed: Option<bool>,
}

#[derive(Serialize)]
#[serde(tag = "hookEventName", rename_all_fields = "camelCase")]
pub enum Specific {
    UserPromptSubmit { additional_context: String },
    PreToolUse { permission_decision: &'static str, permission_decision_reason: String },
    PostToolUse { additional_context: String },
    PostToolUseFailure { additional_context: String },
}

impl Specific {
    pub fn objecting(objection: Objection) -> Self {
        let (permission_decision, permission_decision_reason) = match objection {
            Objection::Deny(reason) => ("deny", reason),
            Objection::Ask(question) => ("ask", question.reason().into()),
        };
        Self::PreToolUse { permission_decision, permission_decision_reason }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ForMod {
    NewRun(bool),
    /// The id of the background job that a call left running.
    Task(String),
    /// What to ask, what to send back with a yes, and what to tell the model after a no.
    Question {
        message: String,
        token: String,
        refusal: String,
    },
    Dialog(Dialog),
    Offers(Vec<super::offer::Offer>),
    Verdict(String),
    /// The MCP servers whose entries have just changed.
    Reconnect(Vec<String>),
}

impl Answer {
    pub fn with_notices(notices: &[String]) -> Self {
        Self { system_message: crate::wire::for_user(notices), ..Self::default() }
    }

    /// All that the user is to hear of it.
    pub fn of(outcome: &Outcome) -> Self {
        Self::with_notices(&[&outcome.damage[..], &outcome.notices].concat())
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_else(|_| "{}".to_owned())
    }
}
