//! One call's window, and the thread that keeps watch while it is open.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{Builder, JoinHandle};

use backstep_model::Gap;
use backstep_store::Content;

use super::pool::Pool;
use super::record::Recorder;
use super::sentry::Sentry;
use super::{Call, Captured, Limits};

/// Dropping it unfinished lets go of the database and records nothing.
pub struct Window {
    sql: Option<String>,
    /// Sending asks for the comparison; hanging up does not.
    finish: Sender<()>,
    sentry: Result<JoinHandle<Sentry>, Gap>,
}

impl Window {
    pub(super) fn open(pool: &Arc<Pool>, call: Call, limits: Limits) -> Self {
        let (finish, finished) = mpsc::channel();
        let mut sentry = Sentry::new(pool, call, limits);
        let post = match sentry.take_post() {
            Ok(post) => post,
            Err(error) => return Self { sql: None, finish, sentry: Err(sentry.never_began(&error)) },
        };
        let sql = sentry.gated_sql();
        let thread =
            Builder::new().name("postgres window".into()).spawn(move || sentry.stand(post, &finished));
        Self {
            sql,
            finish,
            sentry: thread.map_err(|cause| Gap::new(format!("the database was not watched: {cause}"))),
        }
    }

    /// The text to send in place of the call's SQL, if the commit gate applies. It is the same for the
    /// same SQL, and is harmless once the window has closed.
    pub fn sql(&self) -> Option<&str> {
        self.sql.as_deref()
    }

    /// Compares, saves and lets go. Call it whether or not the call succeeded.
    pub fn finish(self, content: &Content) -> Captured {
        let _ = self.finish.send(());
        let stopped = |_| Gap::new("watching the database stopped unexpectedly");
        let sentry = match self.sentry.and_then(|thread| thread.join().map_err(stopped)) {
            Ok(sentry) => sentry,
            Err(gap) => return Captured { gaps: vec![gap], ..Captured::default() },
        };
        let mut captured =
            Captured { changes: Vec::new(), gaps: sentry.gaps, is_unvisited: sentry.is_unvisited };
        if sentry.observed.is_empty() {
            return captured;
        }
        let database = sentry.seat.pool.identity();
        let mut recorder = Recorder { content, scratch: &sentry.scratch, database, captured: &mut captured };
        let saved = sentry.observed.into_iter().try_for_each(|observed| recorder.record(observed));
        if let Err(error) = saved.and_then(|()| Ok(content.commit()?)) {
            captured.changes.clear();
            captured.gaps.push(Gap::new(format!("the changes to the database could not be saved: {error}")));
        }
        captured
    }
}
