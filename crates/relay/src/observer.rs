//! The interface of whoever watches the calls. A panic in any of its methods lets the call run.

use std::sync::Arc;

use serde_json::Value;

use crate::Server;

/// A parsed copy of a client's `tools/call`.
#[derive(Debug, Clone)]
pub struct ToolCall {
    pub name: String,
    /// An empty object if there are none, and null if they cannot be held in a [`Value`].
    pub arguments: Value,
    /// `params._meta`, or null.
    pub meta: Value,
    /// It repeats a call that ended in [`Outcome::InputRequired`].
    pub is_retry: bool,
    /// Its entry from `tools/list`. If [`Observer::wants`] saw none, it is looked up for [`Observer::before`].
    pub tool: Option<Arc<Value>>,
}

pub trait Observer: Send + Sync {
    /// Called once, at start-up, on a thread of its own. It may block for ever.
    fn started(&self, server: Server);

    /// Called on the relay's thread, so it must be quick. False passes the call straight through.
    fn wants(&self, call: &ToolCall) -> bool;

    /// Called on a worker thread while the call is held. May give other arguments to send.
    ///
    /// Calls take turns: this starts once the call before it has been sent or cancelled.
    fn before(&self, call: &ToolCall, server: &Server) -> (Box<dyn Pending>, Option<Value>);
}

pub trait Pending: Send {
    /// Called on a worker thread while the response is held.
    fn after(self: Box<Self>, outcome: Outcome, server: &Server);
}

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Result(Value),
    /// The server's JSON-RPC error object.
    Error(Value),
    /// It surely never ran: it was cancelled while held, or could not be sent.
    NotSent,
    /// The server wants input, and the client will call again with a new id.
    InputRequired,
    /// It was cancelled after it was sent, or the server or the client went away.
    Unknown,
}
