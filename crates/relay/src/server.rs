//! The observer's way to the server.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;

use crate::link::{Link, Peer, Phase};
use crate::message::{Frame, METHOD_NOT_FOUND, Message};
use crate::{CallError, Upstream};

const LOOKUP_LIMIT: Duration = Duration::from_secs(30);

/// Backstep's own use of the client's connection. Its methods block, and the client sees none of their traffic.
///
/// Until a client begins a handshake, [`Self::call_tool`] and [`Self::tool`] open and use a second connection.
/// To give a client that is just starting its chance, call [`Self::wait_until_ready`] first.
#[derive(Clone)]
pub struct Server(Arc<Connections>);

struct Connections {
    name: String,
    upstream: Upstream,
    shared: Arc<Link>,
    private: Mutex<Private>,
    /// Held for the whole of a private handshake.
    opening: Mutex<()>,
}

#[derive(Default)]
struct Private {
    link: Option<Arc<Link>>,
    is_closed: bool,
}

impl Server {
    pub(crate) fn new(name: &str, upstream: Upstream, shared: Arc<Link>) -> Self {
        let (private, opening) = Default::default();
        Self(Arc::new(Connections { name: name.to_owned(), upstream, shared, private, opening }))
    }

    /// Whether the client's handshake is done, in either era. False once the server has gone.
    pub fn wait_until_ready(&self, timeout: Option<Duration>) -> bool {
        self.0.shared.wait_until_ready(timeout)
    }

    /// Gives the call's result, following a task to its end. A result with `isError` is a result too.
    pub fn call_tool(&self, name: &str, arguments: &Value, timeout: Duration) -> Result<Value, CallError> {
        let start = Instant::now();
        self.link(timeout)?.call_tool(name, arguments, timeout.saturating_sub(start.elapsed()))
    }

    /// The tool's entry from `tools/list`. Lists the tools if the client has not since they last changed.
    pub fn tool(&self, name: &str) -> Option<Arc<Value>> {
        self.0.shared.known_tool(name).or_else(|| self.link(LOOKUP_LIMIT).ok()?.tool(name, LOOKUP_LIMIT))
    }

    /// Name and version.
    pub fn client_info(&self) -> Option<(String, String)> {
        self.0.shared.facts().client.clone()
    }

    /// Name and version.
    pub fn server_info(&self) -> Option<(String, String)> {
        let shared = self.0.shared.facts().server.clone();
        shared.or_else(|| self.private_link()?.facts().server.clone())
    }

    /// The local roots, as last told by the client.
    pub fn roots(&self) -> Vec<PathBuf> {
        self.0.shared.facts().roots.clone()
    }

    fn link(&self, timeout: Duration) -> Result<Arc<Link>, CallError> {
        let shared = &self.0.shared;
        if shared.facts().phase == Phase::Untouched {
            return self.open_private(timeout).map_err(|error| CallError::NotSent(error.to_string()));
        }
        // A link that has ended refuses the call by itself, and says why.
        if shared.wait_until_ready(Some(timeout)) || shared.has_ended() {
            return Ok(Arc::clone(shared));
        }
        Err(CallError::NotSent(shared.sentence("has not finished its handshake with the client. Try again")))
    }

    fn open_private(&self, timeout: Duration) -> Result<Arc<Link>, CallError> {
        let _turn = self.0.opening.lock();
        let link = Link::new(&self.0.name, self.0.shared.patience);
        {
            let mut private = self.0.private.lock();
            if private.is_closed {
                return Err(CallError::NotSent(link.sentence("is being shut down. Start it again")));
            }
            if let Some(open) = private.link.as_ref().filter(|open| !open.has_ended()) {
                return Ok(Arc::clone(open));
            }
            let nobody = Arc::new(Nobody(Arc::downgrade(&link)));
            link.open(&self.0.upstream, nobody).map_err(|error| CallError::NotSent(error.to_string()))?;
            private.link = Some(Arc::clone(&link));
        }
        link.greet(timeout).inspect_err(|_| _ = link.close(None))?;
        Ok(link)
    }

    pub(crate) fn private_link(&self) -> Option<Arc<Link>> {
        self.0.private.lock().link.clone()
    }

    pub(crate) fn close_private(&self, signal: Option<i32>) {
        self.0.private.lock().is_closed = true;
        if let Some(link) = self.private_link() {
            link.close(signal);
        }
    }
}

/// Stands in for the client on a private connection.
struct Nobody(Weak<Link>);

impl Peer for Nobody {
    fn received(&self, frame: Frame) {
        let Some(link) = self.0.upgrade() else { return };
        for request in frame.messages.iter().filter(|message| message.request_id().is_some()) {
            link.send(Frame::from(match request.method() {
                "ping" => Message::empty_result(request.raw_id()),
                _ => Message::error(request.raw_id(), METHOD_NOT_FOUND, "No client is connected"),
            }));
        }
    }
}
