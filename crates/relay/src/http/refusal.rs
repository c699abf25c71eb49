//! What an HTTP error means.

use std::io::Read;

use serde_json::Value;
use ureq::http::StatusCode;

use super::client::{Client, Response};
use crate::error::Failure;
use crate::message::METHOD_NOT_FOUND;

const HEADER_MISMATCH: i64 = -32020;
const UNSUPPORTED_VERSION: i64 = -32022;

pub struct Refusal {
    status: StatusCode,
    /// The JSON-RPC error in its body.
    pub error: Option<Value>,
    mentions_session: bool,
}

impl Refusal {
    pub fn read(response: Response, client: &Client) -> Self {
        let (status, mut body) = (response.status(), Vec::new());
        // The others are told by their status alone; their bodies may quote a key or never end.
        if status.is_client_error() && !matches!(status.as_u16(), 401 | 403 | 407) {
            let _ = response.into_body().into_reader().take(1 << 20).read_to_end(&mut body);
        }
        let body = client.redact(&String::from_utf8_lossy(&body));
        let error = serde_json::from_str::<Value>(&body).ok().map(|body| body["error"].clone());
        let error = error.filter(|error| error["code"].is_i64() && error["message"].is_string());
        Self { status, error, mentions_session: body.to_ascii_lowercase().contains("session") }
    }

    fn code(&self) -> Option<i64> {
        self.error.as_ref()?["code"].as_i64()
    }

    /// Whether a server older than the request would answer this. A stateless one names its reason.
    pub fn suggests_older_server(&self) -> bool {
        let is_stateless =
            matches!(self.code(), Some(UNSUPPORTED_VERSION..=HEADER_MISMATCH | METHOD_NOT_FOUND));
        matches!(self.status.as_u16(), 400 | 404 | 405) && !is_stateless
    }

    /// The protocol asks for a 404, but many servers answer 400.
    pub fn is_session_lost(&self) -> bool {
        let is_not_found = self.status == 404 && self.code() != Some(METHOD_NOT_FOUND);
        is_not_found || (self.status == 400 && self.mentions_session)
    }

    pub fn is_header_mismatch(&self) -> bool {
        self.code() == Some(HEADER_MISMATCH)
    }

    pub fn may_pass(&self) -> bool {
        self.status.is_server_error() || matches!(self.status.as_u16(), 408 | 409 | 429)
    }

    pub fn is_about_credentials(&self) -> bool {
        matches!(self.status.as_u16(), 401 | 403)
    }

    pub fn failure(&self, client: &Client) -> Failure {
        let step = match self.status.as_u16() {
            401 => "Check the key given with --header. A server that needs a sign-in cannot be wrapped",
            403 => "Check that the key given with --header has the rights for this",
            407 => "Check the credentials in your proxy settings",
            413 => "Send less at a time",
            429 => "Wait a while, then try again",
            500.. => "The fault is on its side; try again later",
            _ => "Check that the URL is that of its MCP endpoint",
        };
        let text = format!("at {} answered HTTP {}. {step}", client.origin, self.status);
        Failure { text, may_have_run: self.status.is_server_error() || self.status == StatusCode::SEE_OTHER }
    }
}
