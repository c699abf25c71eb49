//! Calls with undo rules take turns, or one's read would take in, or miss, what another is changing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// A call may be a long task, or wait for the next one, so after this it holds up nothing.
const LONGEST_TURN: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Turns {
    open: Mutex<Vec<Open>>,
    ended: Condvar,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Open {
    until: Instant,
    reads: bool,
}

/// Ends when it is dropped.
pub struct Turn(Arc<Turns>, Open);

impl Turns {
    /// `reads`: the call's rule has a read. Two calls without one need not wait for each other.
    pub fn wait(&self, reads: bool) {
        let mut open = self.open.lock();
        while let Some(until) = open.iter().filter(|call| reads || call.reads).map(|call| call.until).max() {
            if self.ended.wait_until(&mut open, until).timed_out() {
                return;
            }
        }
    }

    pub fn take(self: &Arc<Self>, reads: bool) -> Turn {
        let call = Open { until: Instant::now() + LONGEST_TURN, reads };
        self.open.lock().push(call);
        Turn(Arc::clone(self), call)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.open.lock().retain(|call| *call != self.1);
        self.0.ended.notify_all();
    }
}
