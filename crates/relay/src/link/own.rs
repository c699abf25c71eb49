//! Backstep's own requests on a link.

use std::collections::HashSet;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Link, Phase};
use crate::message::{Frame, Message};
use crate::{CallError, Outcome, task};

const SESSION_VERSION: &str = "2025-11-25";
const STATELESS_VERSION: &str = "2026-07-28";
const LISTING_LIMIT: Duration = Duration::from_secs(30);

impl Link {
    /// Gives the server's response, be it a result or an error.
    pub(super) fn request(
        &self,
        method: &str,
        mut params: Value,
        limit: Duration,
    ) -> Result<Message, CallError> {
        if let Phase::Stateless(version) = &self.facts().phase {
            params["_meta"] = stateless_meta(version);
        }
        let (id, (reply_to, reply)) = (self.own_id(), mpsc::channel());
        self.submit(Message::request(Some(&id), method, &params).into(), Some(reply_to));
        self.await_reply(&id, &reply, limit)
    }

    /// Makes a request that the transport sends by itself, ahead of all that it has queued.
    pub fn request_through(
        &self,
        method: &str,
        params: &Value,
        send: impl FnOnce(Frame),
    ) -> Result<Value, CallError> {
        let (id, (reply_to, reply)) = (self.own_id(), mpsc::channel());
        let request = Message::request(Some(&id), method, params);
        self.expect(&mut self.state.lock(), &request, Some(reply_to));
        send(request.into());
        result_of(&self.await_reply(&id, &reply, self.patience)?)
    }

    fn own_id(&self) -> Value {
        let mut state = self.state.lock();
        state.own_requests += 1;
        json!(format!("{}{}", self.own_prefix, state.own_requests))
    }

    fn await_reply(
        &self,
        id: &Value,
        reply: &mpsc::Receiver<Message>,
        limit: Duration,
    ) -> Result<Message, CallError> {
        let Ok(mut response) = reply.recv_timeout(limit) else {
            self.send(Message::request(None, "notifications/cancelled", &json!({ "requestId": id })).into());
            return Err(self.too_slow());
        };
        match response.failure.take() {
            Some(failure) if failure.may_have_run => Err(CallError::Unknown(failure.text)),
            Some(failure) => Err(CallError::NotSent(failure.text)),
            None => Ok(response),
        }
    }

    fn too_slow(&self) -> CallError {
        CallError::Unknown(self.sentence("did not answer in time. Check whether the call took effect"))
    }

    /// Does the handshake on a link that has no client.
    pub fn greet(&self, limit: Duration) -> Result<(), CallError> {
        let params =
            json!({ "protocolVersion": SESSION_VERSION, "capabilities": {}, "clientInfo": identity() });
        let refusal =
            match self.request("initialize", params, limit).and_then(|response| result_of(&response)) {
                Ok(_) => {
                    self.send(Message::request(None, "notifications/initialized", &json!({})).into());
                    return Ok(());
                }
                Err(unknown @ CallError::Unknown(_)) => return Err(unknown),
                Err(refusal) => refusal,
            };
        let _ = self.request("server/discover", json!({ "_meta": stateless_meta(STATELESS_VERSION) }), limit);
        if self.facts().phase.is_ready() { Ok(()) } else { Err(refusal) }
    }

    pub fn known_tool(&self, name: &str) -> Option<Arc<Value>> {
        self.facts().tools.get(name).cloned()
    }

    pub fn tool(&self, name: &str, limit: Duration) -> Option<Arc<Value>> {
        if self.known_tool(name).is_none() && !self.facts().has_every_tool {
            self.list_tools(limit);
        }
        self.known_tool(name)
    }

    /// The pages are read where they arrive, like those that the client asks for.
    fn list_tools(&self, limit: Duration) {
        let (start, mut params, mut cursors) = (Instant::now(), json!({}), HashSet::new());
        while let Some(left) = limit.min(LISTING_LIMIT).checked_sub(start.elapsed()) {
            let Ok(page) = self.request("tools/list", params, left) else { return };
            match page.text_at(&["result", "nextCursor"]) {
                Some(cursor) if cursors.insert(cursor.clone()) => params = json!({ "cursor": cursor }),
                _ => return self.facts().has_every_tool = true,
            }
        }
    }

    pub fn call_tool(&self, name: &str, arguments: &Value, limit: Duration) -> Result<Value, CallError> {
        let start = Instant::now();
        let left = || limit.saturating_sub(start.elapsed());
        let mut params = json!({ "name": name, "arguments": arguments });
        let has_session = self.facts().phase == Phase::Session;
        if has_session
            && self.tool(name, limit).is_some_and(|tool| tool["execution"]["taskSupport"] == "required")
        {
            params["task"] = json!({});
        }
        if left().is_zero() {
            return Err(CallError::NotSent(self.sentence("was not ready in time. Try again")));
        }
        let response = self.request("tools/call", params, left())?;
        match task::handle(&response) {
            Some(task) => self.follow(&json!({ "taskId": task }), has_session, &left),
            None => result_of(&response),
        }
    }

    fn follow(
        &self,
        task: &Value,
        has_session: bool,
        left: &dyn Fn() -> Duration,
    ) -> Result<Value, CallError> {
        // The call is under way, so a question about it that fails leaves its outcome open.
        let open = |error: CallError| CallError::Unknown(error.to_string());
        let ask = |method| self.request(method, task.clone(), left()).map_err(open);
        let error = loop {
            let status = result_of(&ask("tasks/get")?).map_err(open)?;
            match status["status"].as_str() {
                Some("completed" | "failed") if has_session => return result_of(&ask("tasks/result")?),
                Some("input_required") => break wants_input(),
                _ => {}
            }
            if let Some(outcome) = task::ending(&status) {
                return into_result(outcome);
            }
            let interval =
                status["pollIntervalMs"].as_u64().or(status["pollInterval"].as_u64()).unwrap_or(500);
            thread::sleep(Duration::from_millis(interval.max(20)).min(left()));
            if left().is_zero() {
                break self.too_slow();
            }
        };
        let _ = self.request("tasks/cancel", task.clone(), Duration::from_secs(2));
        Err(error)
    }
}

fn result_of(response: &Message) -> Result<Value, CallError> {
    into_result(task::outcome(response))
}

fn into_result(outcome: Outcome) -> Result<Value, CallError> {
    match outcome {
        Outcome::Result(result) => Ok(result),
        Outcome::Error(error) => {
            let text = error["message"].as_str().unwrap_or("no reason given");
            Err(CallError::Refused(format!("The server answered with error {}: {text}", error["code"])))
        }
        Outcome::InputRequired => Err(wants_input()),
        Outcome::NotSent | Outcome::Unknown => {
            Err(CallError::Unknown("The server cancelled the call. Check whether it took effect.".to_owned()))
        }
    }
}

fn wants_input() -> CallError {
    CallError::Refused(
        "The server wants input that only a client can give. Make the call from one.".to_owned(),
    )
}

fn identity() -> Value {
    json!({ "name": "backstep", "version": env!("CARGO_PKG_VERSION") })
}

/// Declares what Backstep can do, not what the client can: it follows tasks, but cannot answer questions.
fn stateless_meta(version: &str) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientInfo": identity(),
        "io.modelcontextprotocol/clientCapabilities": { "extensions": { "io.modelcontextprotocol/tasks": {} } },
    })
}
