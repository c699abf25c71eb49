//! What a hook prints: the client's own format, plus a `backstep` section that only the mod is sent.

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
}

#[derive(Serialize)]
#[serde(tag = "hookEventName", rename_all_fields = "camelCase")]
pub enum Specific {
    UserPromptSubmit { additional_context: String },
    PreToolUse { permission_decision: &'static str, permission_decision_reason: String },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ForMod {
    NewRun(bool),
    /// The id of the background job that a call left running.
    Task(String),
    Dialog(Dialog),
    Offers(Vec<super::offer::Offer>),
    Verdict(String),
    /// The MCP servers whose entries have just changed.
    Reconnect(Vec<String>),
}

impl Answer {
    pub fn with_notices(notices: &[String]) -> Self {
        let lines: Vec<_> = notices.iter().map(|notice| format!("Backstep: {}", printable(notice))).collect();
        Self { system_message: (!lines.is_empty()).then(|| lines.join("\n")), ..Self::default() }
    }

    pub fn failure(cause: &str) -> Self {
        let cause = cause.trim_end_matches('.');
        Self::with_notices(&[format!("this step may not be undoable: {cause}. Run `backstep doctor`.")])
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_else(|_| "{}".to_owned())
    }
}

/// A file's name must not be able to send escape sequences to the user's terminal.
fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}
