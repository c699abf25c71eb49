//! The client, as the observer of one of its calls can reach it.

use std::collections::HashMap;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use serde_json::{Value, json};

use super::Relay;
use crate::Caller;
use crate::message::{Frame, Id, Message};

const PREFIX: &str = "backstep-question-";
const POLL: Duration = Duration::from_millis(50);

/// Backstep's own requests that the client has yet to answer.
pub type Questions = HashMap<Id, Sender<Value>>;

pub struct Held<'a> {
    pub relay: &'a Relay,
    pub ticket: u64,
}

impl Caller for Held<'_> {
    fn is_waiting(&self) -> bool {
        !self.relay.has_client_left() && self.relay.queue.lock().is_first(self.ticket)
    }

    fn elicit(&self, params: &Value) -> Option<Value> {
        let (relay, name) = (self.relay, json!(format!("{PREFIX}{:016x}", fastrand::u64(..))));
        let (id, (sender, answers)) = (Id::of(&name)?, mpsc::channel());
        relay.questions.lock().insert(id.clone(), sender);
        relay.output.write(&Message::request(Some(&name), "elicitation/create", params).into());
        while self.is_waiting() {
            if let Ok(answer) = answers.recv_timeout(POLL) {
                return Some(answer).filter(Value::is_object);
            }
        }
        relay.questions.lock().remove(&id);
        relay
            .output
            .write(&Message::request(None, "notifications/cancelled", &json!({ "requestId": name })).into());
        None
    }
}

impl Relay {
    /// Whether it answers a question of Backstep's, which the server must not hear of.
    pub(super) fn takes_answer(&self, frame: &Frame) -> bool {
        let Some(id) = frame.first().response_id().filter(|id| !frame.is_batch && id.starts_with(PREFIX))
        else {
            return false;
        };
        if let Some(asker) = self.questions.lock().remove(id) {
            let _ = asker.send(frame.first().get(&["result"]));
        }
        true
    }
}
