//! Threads for the observer's slow work, counted so that the relay can wait for them before it exits.

use std::sync::Arc;
use std::thread;

#[derive(Default)]
pub struct Workers(Arc<()>);

impl Workers {
    pub fn spawn(&self, work: impl FnOnce() + Send + 'static) {
        let token = Arc::clone(&self.0);
        thread::spawn(move || {
            work();
            drop(token);
        });
    }

    pub fn are_done(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}
