//! What a tool call changed on an MCP server, and the requests that take it back.

use serde::{Deserialize, Serialize};

use crate::{Hash, Id, RawPath};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemoteChange {
    /// `mcp:` and the server's name.
    pub address: RawPath,
    pub server: String,
    /// Seen by an agent's client and not by a wrapper, so that a client can carry its opposite.
    pub watched: bool,
    /// The call, redacted.
    pub text: String,
    /// The names of what it changed, each as the hashes of its parts. Two changes build on each other where
    /// one name is the start of another.
    pub subjects: Vec<Vec<Hash>>,
    /// The call, its rule and its reads, as JSON in the content store.
    pub record: Hash,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RemoteStep {
    /// Make the opposite calls of an effect, on behalf of the action `target`.
    Send { effect: i64, target: Id, force: bool },
    /// Drop a request that still waits for its server.
    Withdraw { effect: i64 },
}

/// The request to take one effect back. It outlives the undo, since the server may not be running,
/// and it remembers what was sent, so that nothing is sent twice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Errand {
    pub effect: i64,
    /// The undo that asked.
    pub action: Id,
    pub target: Id,
    pub state: ErrandState,
    pub force: bool,
    /// Hashes of the calls that have gone through.
    pub sent: Vec<Hash>,
    /// The effects of those calls.
    pub products: Vec<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrandState {
    Waiting,
    /// A call is on its way, or was when its answer got lost. It is never repeated unasked.
    Sending,
    Failed,
    Done,
}
