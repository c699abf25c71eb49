//! The life of a relay, from its start to its exit status.

use std::io::{self, BufReader};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::link::{Link, Peer};
use crate::message::Frame;
use crate::relay::Relay;
use crate::{Error, Observer, Server, Upstream};

/// A server that works on a single thread cannot answer a ping during a long call.
const PATIENCE: Duration = Duration::from_secs(600);
/// The wait for what would be good to have, but may never come.
const BRIEFLY: Duration = Duration::from_secs(5);

enum Stop {
    ClientLeft,
    ServerEnded,
    #[cfg_attr(windows, allow(dead_code, reason = "Windows has no signals"))]
    Signal(i32),
}

/// Relays between this process's stdio and the server until one side ends, and gives the exit status.
///
/// It takes over stdin, stdout and the signals that end a process. Call it once, and exit when it returns.
pub fn run(name: &str, upstream: Upstream, observer: Arc<dyn Observer>) -> Result<u8, Error> {
    let link = Link::new(name, patience()?);
    let server = Server::new(name, upstream.clone(), Arc::clone(&link));
    let relay = Relay::new(Arc::clone(&link), server.clone(), Arc::clone(&observer));
    let (stop, stops) = mpsc::channel();
    #[cfg(unix)]
    listen_for_signals(stop.clone())?;
    link.open(&upstream, Arc::new(Client { relay: Arc::clone(&relay), stop: stop.clone() }))?;

    let (reader, own) = (Arc::clone(&relay), server.clone());
    thread::spawn(move || observer.started(own));
    thread::spawn(move || {
        reader.serve(BufReader::with_capacity(64 << 10, io::stdin()));
        stop.send(Stop::ClientLeft)
    });

    let signal = if let Ok(Stop::Signal(signal)) = stops.recv() { Some(signal) } else { None };
    Ok(Shutdown { stops, signal }.carry_out(&link, &relay, &server))
}

struct Shutdown {
    stops: Receiver<Stop>,
    signal: Option<i32>,
}

impl Shutdown {
    fn carry_out(mut self, link: &Link, relay: &Arc<Relay>, server: &Server) -> u8 {
        // A server may fail before the client's first request, and only an answer can tell the client why.
        self.wait(BRIEFLY, || relay.has_client_asked() || relay.has_client_left());
        self.wait(link.patience, || link.has_ended() || (relay.holds_nothing() && link.owes_nothing()));

        // The server stays up for `after`, which may want to read from it.
        relay.abandon_tasks();
        let is_private_done = || server.private_link().is_none_or(|private| private.owes_nothing());
        self.wait(link.patience, || relay.finishing.are_done() && is_private_done());

        let status = link.close(self.signal);
        server.close_private(self.signal);
        relay.refuse_held_calls();
        relay.abandon_tasks();

        // What was cut short is still recorded. Only a further signal skips that.
        let signal = self.signal.take();
        self.wait(BRIEFLY, || relay.preparing.are_done() && link.owes_nothing());
        self.wait(if signal.is_some() { BRIEFLY } else { link.patience }, || relay.finishing.are_done());
        status
    }

    /// Waits until `is_done`, the limit or a signal.
    fn wait(&mut self, limit: Duration, is_done: impl Fn() -> bool) {
        let start = Instant::now();
        while self.signal.is_none() && !is_done() && start.elapsed() < limit {
            if let Ok(Stop::Signal(signal)) = self.stops.recv_timeout(Duration::from_millis(10)) {
                self.signal = Some(signal);
            }
        }
    }
}

struct Client {
    relay: Arc<Relay>,
    stop: Sender<Stop>,
}

impl Peer for Client {
    fn received(&self, frame: Frame) {
        self.relay.server_said(frame);
    }

    fn ended(&self) {
        let _ = self.stop.send(Stop::ServerEnded);
    }
}

fn patience() -> Result<Duration, Error> {
    let Some(text) = env::var_os("BACKSTEP_MCP_TIMEOUT").filter(|text| !text.is_empty()) else {
        return Ok(PATIENCE);
    };
    let seconds = text.to_str().and_then(|text| text.parse().ok());
    seconds
        .filter(|seconds| (1..=1_000_000).contains(seconds))
        .map(Duration::from_secs)
        .ok_or(Error::BadTimeout)
}

#[cfg(unix)]
fn listen_for_signals(stop: Sender<Stop>) -> Result<(), Error> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    let signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM]);
    let mut signals = signals.map_err(Error::Signals)?;
    thread::spawn(move || signals.forever().try_for_each(|signal| stop.send(Stop::Signal(signal))));
    Ok(())
}
