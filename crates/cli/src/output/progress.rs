//! One line on standard error that shows long work going on, and is gone afterwards.

use std::io::{IsTerminal, Write, stderr};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use backstep_engine::{Progress, Status};

const CLEAR: &str = "\r\x1b[K";

#[derive(Default)]
pub struct ProgressLine {
    drawn: AtomicBool,
}

impl Progress for ProgressLine {
    fn update(&self, status: &Status) {
        if stderr().is_terminal() {
            self.drawn.store(true, Relaxed);
            let _ = stderr().write_all(format!("{CLEAR}{status}").as_bytes());
        }
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        if self.drawn.load(Relaxed) {
            let _ = stderr().write_all(CLEAR.as_bytes());
        }
    }
}
