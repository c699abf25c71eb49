//! Writing to the client.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};

use parking_lot::Mutex;

use crate::message::{Frame, Id};

#[derive(Default)]
pub struct Output {
    batches: Mutex<Vec<Batch>>,
}

/// A batch that went to the server in pieces, and whose answers go back as one.
struct Batch {
    missing: HashSet<Id>,
    answers: Vec<Vec<u8>>,
}

impl Output {
    pub fn is_gathering(&self, id: &Id) -> bool {
        self.batches.lock().iter().any(|batch| batch.missing.contains(id))
    }

    pub fn gather(&self, mut ids: Vec<Id>) {
        ids.retain(|id| !self.is_gathering(id));
        if !ids.is_empty() {
            self.batches.lock().push(Batch { missing: ids.into_iter().collect(), answers: Vec::new() });
        }
    }

    pub fn write(&self, frame: &Frame) {
        let id = frame.first().response_id().filter(|_| !frame.is_batch);
        if !id.is_some_and(|id| self.settle(id, Some(frame))) {
            write_line(frame.bytes());
        }
    }

    /// Notes a request's answer, or that it was cancelled. False if it belongs to no batch.
    pub fn settle(&self, id: &Id, answer: Option<&Frame>) -> bool {
        let mut batches = self.batches.lock();
        let Some(at) = batches.iter_mut().position(|batch| batch.missing.remove(id)) else { return false };
        batches[at].answers.extend(answer.map(|frame| frame.bytes().trim_ascii().to_vec()));
        if batches[at].missing.is_empty() {
            let answers = batches.remove(at).answers;
            if !answers.is_empty() {
                write_line(&[b"[", &answers.join(&b',')[..], b"]"].concat());
            }
        }
        true
    }
}

/// Errors are ignored: a client that has gone closes our input too, and that is what ends the relay.
fn write_line(bytes: &[u8]) {
    let mut stdout = BufWriter::new(io::stdout().lock());
    let _ = stdout.write_all(bytes).and_then(|()| stdout.write_all(b"\n")).and_then(|()| stdout.flush());
}
