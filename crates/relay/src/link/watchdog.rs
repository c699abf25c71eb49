//! Tells a server that hangs from one that is busy. A call may take any time while the server shows life.

use std::time::{Duration, Instant};

use serde_json::json;

use super::{Link, Phase, Request};
use crate::error::Failure;
use crate::message::Id;

/// Leaves time for a server that downloads itself on its first start.
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(120);
const PING_INTERVAL: Duration = Duration::from_secs(30);

impl Link {
    pub(super) fn watch(&self) {
        let interval = PING_INTERVAL.min(self.patience / 4);
        while self.wait_while_owed(interval) {
            let limit = HANDSHAKE_LIMIT.min(self.patience);
            let is_handshake =
                |request: &Request| matches!(&*request.method, "initialize" | "server/discover");
            let unanswered =
                self.select(|request, _| is_handshake(request) && request.sent.elapsed() >= limit);
            self.give_up(&unanswered, &format!("did not answer its handshake in {} s", limit.as_secs()));

            let hung = self.select(|_, silence| silence >= self.patience);
            let cause = format!("has said nothing for {} s, not even to a ping", self.patience.as_secs());
            self.give_up(&hung, &cause);

            if !self.select(|_, silence| silence >= interval).is_empty() {
                self.ping(interval);
            }
        }
    }

    /// Sleeps for `interval` from when something is owed, with no timer until then. False at the link's end.
    fn wait_while_owed(&self, interval: Duration) -> bool {
        let mut state = self.state.lock();
        if state.end.is_none() && !state.outstanding.values().any(Request::is_owed) {
            state.watchdog_is_idle = true;
            self.wake_watchdog.wait(&mut state);
        }
        self.wake_watchdog.wait_while_for(&mut state, |state| state.end.is_none(), interval);
        state.end.is_none()
    }

    /// `is_wanted` is given each owed request, and how long it has waited without a word from the server.
    fn select(&self, is_wanted: impl Fn(&Request, Duration) -> bool) -> Vec<Id> {
        let state = self.state.lock();
        let silence = |sent: Instant| state.last_heard.map_or(sent, |heard| heard.max(sent)).elapsed();
        let owed = state.outstanding.iter().filter(|(_, request)| request.is_owed());
        owed.filter(|(_, request)| is_wanted(request, silence(request.sent)))
            .map(|(id, _)| id.clone())
            .collect()
    }

    fn give_up(&self, ids: &[Id], cause: &str) {
        if !ids.is_empty() {
            let cause = self.with_rubbish(cause);
            let text = format!("{cause}. Read its log, then restart it from your client");
            self.warn(&text);
            self.fail(ids, &Failure::unknown(text));
        }
    }

    /// Any answer will do, even an error.
    fn ping(&self, limit: Duration) {
        let method = match self.facts().phase {
            Phase::Session => "ping",
            Phase::Stateless(_) => "server/discover",
            Phase::Untouched | Phase::Greeting => return,
        };
        let _ = self.request(method, json!({}), limit);
    }
}
