//! What an observer sees and may do. The transports themselves are tested end to end, in `tests/mcp`.
#![cfg(unix)]

mod holding;
mod outcomes;
mod own_calls;
mod scene;
