//! Tasks, by which a server answers a call later. Both eras have them, in different shapes.

use serde_json::{Value, json};

use crate::Outcome;
use crate::message::Message;

/// The task's id, if this response to a call is a handle and not an outcome.
pub fn handle(response: &Message) -> Option<String> {
    match response.text_at(&["result", "resultType"]).as_deref() {
        Some("task") => response.text_at(&["result", "taskId"]),
        _ => response.text_at(&["result", "task", "taskId"]),
    }
}

/// The task whose status this notification reports.
pub fn reported(message: &Message) -> Option<String> {
    let is_status = matches!(message.method(), "notifications/tasks" | "notifications/tasks/status");
    if is_status { message.text_at(&["params", "taskId"]) } else { None }
}

/// How a task ended, if its status tells. A completed task of the session era keeps that for `tasks/result`.
pub fn ending(status: &Value) -> Option<Outcome> {
    match status["status"].as_str()? {
        "completed" => status.get("result").cloned().map(Outcome::Result),
        "failed" => Some(Outcome::Error(status.get("error").cloned().unwrap_or_else(|| {
            let text = status["statusMessage"].as_str().unwrap_or("The task failed");
            json!({ "code": crate::message::INTERNAL_ERROR, "message": text })
        }))),
        "cancelled" => Some(Outcome::Unknown),
        _ => None,
    }
}

/// What a response that is no handle says of its call.
pub fn outcome(response: &Message) -> Outcome {
    match (&response.failure, response.find(&["result"])) {
        (Some(failure), _) if failure.may_have_run => Outcome::Unknown,
        (Some(_), _) => Outcome::NotSent,
        (None, Some(result)) if result["resultType"] == "input_required" => Outcome::InputRequired,
        (None, Some(result)) => Outcome::Result(result),
        (None, None) => Outcome::Error(response.get(&["error"])),
    }
}
