//! What the passing messages have told about the two ends.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use url::Url;

use crate::message::{Id, Message};

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Phase {
    #[default]
    Untouched,
    Greeting,
    /// Ready, in the era of `initialize` (up to 2025-11-25).
    Session,
    /// Ready, in the era in which each request carries this protocol version (from 2026-07-28).
    Stateless(String),
}

impl Phase {
    pub fn is_ready(&self) -> bool {
        matches!(self, Self::Session | Self::Stateless(_))
    }
}

#[derive(Default)]
pub struct Facts {
    pub phase: Phase,
    pub client: Option<(String, String)>,
    pub server: Option<(String, String)>,
    pub roots: Vec<PathBuf>,
    /// As the client gave them in `initialize`.
    pub capabilities: Value,
    pub tools: HashMap<String, Arc<Value>>,
    /// Whether a tool that is missing from `tools` is known not to exist.
    pub has_every_tool: bool,
    roots_requests: HashSet<Id>,
}

impl Facts {
    pub fn client_said(&mut self, message: &Message) {
        if message.response_id().is_some_and(|id| self.roots_requests.remove(id)) {
            self.take_roots(&message.get(&["result"]));
        }
        match message.method() {
            "initialize" => {
                self.phase = Phase::Greeting;
                self.client = identity(&message.get(&["params", "clientInfo"]));
                self.capabilities = message.get(&["params", "capabilities"]);
            }
            "notifications/initialized" => self.phase = Phase::Session,
            _ => self.client_asked(message),
        }
    }

    /// A stateless client needs no handshake, so any request may be the one that tells who it is.
    pub fn client_asked(&mut self, message: &Message) {
        let tells_nothing = matches!(message.method(), "initialize" | "ping") || self.phase == Phase::Session;
        if tells_nothing || message.request_id().is_none() {
            return;
        }
        let info = message.get(&["params", "_meta", "io.modelcontextprotocol/clientInfo"]);
        self.client = identity(&info).or(self.client.take());
        match (message.method(), message.stateless_version()) {
            ("server/discover", _) | (_, None) if self.phase.is_ready() => {}
            ("server/discover", _) => self.phase = Phase::Greeting,
            (_, Some(version)) => self.phase = Phase::Stateless(version),
            (_, None) => self.phase = Phase::Session,
        }
        if let Value::Object(inputs) = message.get(&["params", "inputResponses"]) {
            inputs.values().for_each(|input| self.take_roots(input));
        }
    }

    pub fn server_said(&mut self, message: &Message) {
        match message.method() {
            "roots/list" => self.roots_requests.extend(message.request_id().cloned()),
            "notifications/tools/list_changed" => self.forget_tools(),
            _ => {}
        }
    }

    pub fn server_answered(&mut self, request: &super::Request, response: &Message) {
        if !response.has("result") {
            return;
        }
        match request.method.as_str() {
            "initialize" => self.server = identity(&response.get(&["result", "serverInfo"])),
            "server/discover" if !self.phase.is_ready() => {
                if let Some(version) = &request.detail {
                    self.phase = Phase::Stateless(version.clone());
                }
            }
            "tools/list" => self.take_tools(response.get(&["result"]), request.detail.is_none()),
            _ => {}
        }
        if self.server.is_none() && self.phase != Phase::Session {
            self.server = identity(&response.get(&["result", "_meta", "io.modelcontextprotocol/serverInfo"]));
        }
    }

    pub fn forget_tools(&mut self) {
        self.tools.clear();
        self.has_every_tool = false;
    }

    fn take_tools(&mut self, mut page: Value, is_first: bool) {
        if is_first && page["nextCursor"].is_null() {
            self.tools.clear();
            self.has_every_tool = true;
        }
        let Some(Value::Array(tools)) = page.get_mut("tools").map(Value::take) else { return };
        for tool in tools {
            if let Some(name) = tool["name"].as_str() {
                self.tools.insert(name.to_owned(), Arc::new(tool));
            }
        }
    }

    fn take_roots(&mut self, result: &Value) {
        let path = |root: &Value| {
            Url::parse(root["uri"].as_str()?).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
        };
        if let Some(roots) = result["roots"].as_array() {
            self.roots = roots.iter().filter_map(path).collect();
        }
    }
}

fn identity(info: &Value) -> Option<(String, String)> {
    Some((info["name"].as_str()?.to_owned(), info["version"].as_str().unwrap_or_default().to_owned()))
}
