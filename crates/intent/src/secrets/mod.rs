//! Keeps secrets out of the journal and off the screen.

mod files;
mod names;
mod redact;
mod tokens;

pub use files::{is_secret_file, mask_line};
pub use names::names_secret;
pub use redact::redact;

/// What stands in for a secret.
pub const HIDDEN: &str = "[redacted]";
