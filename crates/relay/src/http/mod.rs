//! A server at a URL: Streamable HTTP in both eras, or the HTTP+SSE transport that came before it.

mod client;
mod events;
mod headers;
mod post;
pub(crate) mod proxy;
mod refusal;
mod session;
mod streams;

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use self::client::{Client, Exchange};
use self::session::Session;
use crate::Error;
use crate::error::Failure;
use crate::link::{Link, Transport};
use crate::message::{Frame, Id};

/// The longest that a message waits for the one before it to go out.
const TURN_LIMIT: Duration = Duration::from_secs(30);
const GOODBYE_LIMIT: Duration = Duration::from_secs(2);

struct Http {
    link: Arc<Link>,
    client: Arc<Client>,
    session: Mutex<Session>,
    /// Held while an expired session is replaced.
    renewal: Mutex<()>,
    in_flight: Mutex<HashMap<Id, InFlight>>,
    /// Streams that have given their answer but not yet ended, oldest first.
    lingering: Mutex<VecDeque<Weak<Exchange>>>,
}

struct InFlight {
    exchange: Arc<Exchange>,
    is_stateless: bool,
}

struct Handle {
    http: Arc<Http>,
    /// `None` ends the dispatcher.
    frames: Sender<Option<Frame>>,
    dispatcher_gone: Mutex<Receiver<()>>,
}

pub fn start(url: &str, headers: &[(String, String)], link: &Arc<Link>) -> Result<Box<dyn Transport>, Error> {
    let client = Client::new(url, headers)?;
    let (session, renewal, in_flight, lingering) = Default::default();
    let http = Arc::new(Http { link: Arc::clone(link), client, session, renewal, in_flight, lingering });
    let ((frames, queued), (alive, gone)) = (mpsc::channel(), mpsc::channel());
    let dispatcher = Arc::clone(&http);
    thread::spawn(move || {
        queued.iter().map_while(|frame| frame).for_each(|frame| dispatcher.dispatch(frame));
        drop(alive);
    });
    Ok(Box::new(Handle { http, frames, dispatcher_gone: Mutex::new(gone) }))
}

impl Transport for Handle {
    fn send(&self, frame: Frame) {
        let _ = self.frames.send(Some(frame));
    }

    fn abandon(&self, id: &Id) {
        if let Some(request) = self.http.in_flight.lock().remove(id) {
            request.exchange.cut_off();
        }
    }

    fn close(&self, signal: Option<i32>) {
        let _ = self.frames.send(None);
        if signal.is_none() {
            let _ = self.dispatcher_gone.lock().recv_timeout(GOODBYE_LIMIT);
        }
        let (http, (done, said_goodbye)) = (Arc::clone(&self.http), mpsc::channel());
        thread::spawn(move || {
            http.end_session();
            done.send(())
        });
        let _ = said_goodbye.recv_timeout(GOODBYE_LIMIT);
        let status = signal.map_or(0, |signal| 128 + signal as u8);
        self.http.link.end(&Failure::unknown("was disconnected. Reconnect it from your client"), status);
    }
}

impl Http {
    /// Gives each frame a thread of its own, and returns when the next may follow it.
    fn dispatch(self: &Arc<Self>, frame: Frame) {
        let cancelled = frame.first().cancelled_id().and_then(|id| self.in_flight.lock().remove(&id));
        if let Some(request) = &cancelled
            && request.is_stateless
        {
            // In that era, closing the stream is the cancellation.
            return request.exchange.cut_off();
        }
        let exchange = self.begin(&frame);
        let (http, (turn, turn_ended)) = (Arc::clone(self), mpsc::channel());
        thread::spawn(move || {
            http.carry(&frame, &exchange, Some(turn));
            // The server will never answer what was cancelled, so its stream would stay open.
            cancelled.inspect(|request| request.exchange.cut_off());
        });
        let _ = turn_ended.recv_timeout(TURN_LIMIT);
    }

    fn begin(&self, frame: &Frame) -> Arc<Exchange> {
        let exchange = self.client.exchange();
        // A batch shares one stream, which must outlive any one of its requests.
        if let Some(id) = frame.first().request_id().filter(|_| !frame.is_batch) {
            let is_stateless = frame.first().stateless_version().is_some();
            self.in_flight
                .lock()
                .insert(id.clone(), InFlight { exchange: Arc::clone(&exchange), is_stateless });
        }
        exchange
    }

    /// Posts a frame and relays what comes back, or fails its requests.
    fn carry(self: &Arc<Self>, frame: &Frame, exchange: &Arc<Exchange>, mut turn: client::Turn) {
        let posted = self.post(frame, exchange, &mut turn);
        self.in_flight.lock().retain(|_, request| !Arc::ptr_eq(&request.exchange, exchange));
        if let Err(failure) = posted
            && !exchange.is_cut_off()
        {
            self.link.warn(&failure.text);
            self.link.fail(&frame.request_ids(), &failure);
        }
    }
}
