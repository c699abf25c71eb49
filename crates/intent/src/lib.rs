//! What a command may touch, and what in a text must not be kept. No I/O happens here.

pub mod secrets;
pub mod shell;
