//! Giving each answer, the server's or our own error, to whoever asked.

use std::sync::mpsc;
use std::time::Instant;

use parking_lot::MutexGuard;

use super::{Link, State};
use crate::error::Failure;
use crate::message::{Frame, INTERNAL_ERROR, Id, Message};
use crate::task;

impl Link {
    /// Takes what the server said.
    pub fn receive(&self, frame: Frame) {
        let mut state = self.state.lock();
        state.last_heard = Some(Instant::now());
        let is_all_theirs = frame.messages.iter().all(|message| self.is_for_peer(&state, message));
        let mut theirs = Vec::new();
        for mut frame in if is_all_theirs { vec![frame] } else { frame.split() } {
            let is_for_peer = self.is_for_peer(&state, frame.first());
            let reply_to = frame.messages.iter().filter_map(|message| self.note(&mut state, message)).last();
            if is_for_peer {
                theirs.push(frame);
            } else if let (Some(reply_to), Some(response)) = (reply_to, frame.messages.pop()) {
                state.own_tasks.extend(task::handle(&response));
                let _ = reply_to.send(response);
            }
        }
        self.deliver(state, theirs);
    }

    fn is_for_peer(&self, state: &State, message: &Message) -> bool {
        match message.response_id() {
            Some(id) => !id.starts_with(&self.own_prefix) && !state.given_up.contains(id),
            None => !task::reported(message).is_some_and(|task| state.own_tasks.contains(&task)),
        }
    }

    /// Learns from a message, and gives the channel of our own request if it answers one.
    fn note(&self, state: &mut State, message: &Message) -> Option<mpsc::Sender<Message>> {
        state.facts.server_said(message);
        let request = state.outstanding.remove(message.response_id()?)?;
        state.facts.server_answered(&request, message);
        if request.method == "server/discover" {
            self.changed.notify_all();
        }
        request.reply_to
    }

    /// Answers with an error those of the requests that still wait.
    pub fn fail(&self, ids: &[Id], failure: &Failure) {
        let mut state = self.state.lock();
        let mut theirs = Vec::new();
        for id in ids {
            let Some(request) = state.outstanding.remove(id) else { continue };
            let mut text = self.sentence(&failure.text);
            if failure.may_have_run && request.method == "tools/call" {
                text.push_str(" The call may have run, so check before repeating it.");
            }
            let mut response = Message::error(&request.raw_id, INTERNAL_ERROR, &format!("Backstep: {text}"));
            response.failure = Some(Failure { text, may_have_run: failure.may_have_run });
            if let Some(transport) = self.transport.get() {
                transport.abandon(id);
            }
            if let Some(reply_to) = request.reply_to {
                let _ = reply_to.send(response);
            } else {
                state.given_up.insert(id.clone());
                theirs.push(response.into());
            }
        }
        self.deliver(state, theirs);
    }

    pub fn fail_all(&self, failure: &Failure) {
        let ids: Vec<_> = self.state.lock().outstanding.keys().cloned().collect();
        self.fail(&ids, failure);
    }

    fn deliver(&self, mut state: MutexGuard<State>, frames: Vec<Frame>) {
        let Some(peer) = self.peer.get() else { return };
        state.delivering += 1;
        MutexGuard::unlocked(&mut state, || frames.into_iter().for_each(|frame| peer.received(frame)));
        state.delivering -= 1;
    }
}
