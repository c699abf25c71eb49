//! One test binary, so that the crate is linked once.

mod database;
mod disk;
mod knowledge;
mod mcp;
mod properties;
mod pushes;
mod secrets;
mod shell;
mod supabase;
#[cfg(unix)]
mod windows;
