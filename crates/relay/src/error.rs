//! What can go wrong. No text here holds a header's value, a URL's path or a server's arguments.

use std::io;

/// A mistake in how the relay was asked to start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the variable {0} is not set. Set it, or give a default as ${{{0}:-value}}")]
    UnsetVariable(String),
    #[error("a `${{` does not start a variable. Write ${{NAME}} or ${{NAME:-default}}")]
    BadVariable,
    #[error("a header does not start with a name and a colon. Write it as \"Name: value\"")]
    BadHeader,
    #[error("the value of the header {0} holds a line break or a control character. Remove it")]
    BadHeaderValue(String),
    #[error("the header {0} is set by Backstep for each request. Leave it out")]
    ReservedHeader(String),
    #[error("the server's URL cannot be used: {0}. Give one such as https://example.com/mcp")]
    BadUrl(String),
    #[error("{0} is not the URL of an HTTP proxy. Correct it, or name the server in NO_PROXY")]
    BadProxy(String),
    #[error("no server was given. Put its command after `--`, or pass --url")]
    NoProgram,
    #[error("BACKSTEP_MCP_TIMEOUT must be a number of seconds, from 1 to 1000000. Correct it or unset it")]
    BadTimeout,
    #[error("cannot listen for signals: {0}. Check the limit on open files")]
    Signals(io::Error),
}

/// Why one of Backstep's own calls gave no result.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    /// It surely did not run, so it is safe to try again.
    #[error("{0}")]
    NotSent(String),
    /// The server answered with a JSON-RPC error, or wants input.
    #[error("{0}")]
    Refused(String),
    /// It may have run.
    #[error("{0}")]
    Unknown(String),
}

/// Why a request will get no answer from the server.
#[derive(Debug, Clone)]
pub(crate) struct Failure {
    /// Goes on from "The MCP server NAME …" with the cause, and then gives the next step.
    pub text: String,
    pub may_have_run: bool,
}

impl Failure {
    pub fn not_sent(text: impl Into<String>) -> Self {
        Self { text: text.into(), may_have_run: false }
    }

    pub fn unknown(text: impl Into<String>) -> Self {
        Self { text: text.into(), may_have_run: true }
    }
}
