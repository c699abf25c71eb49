//! What the engine tells front ends. These types are the `--json` output and the JS API's results,
//! so a field, once released, stays. Paths are absolute, with bytes that are not UTF-8 replaced.

mod history;
mod plan;
mod policy;
mod retention;
mod status;
mod timeline;

use std::path::Path;

use backstep_model::Millis;
pub use backstep_model::wording::{count, printable, redraws};
use jiff::Timestamp;
use serde::Serialize;

pub use self::history::*;
pub use self::plan::*;
pub use self::policy::*;
pub use self::retention::*;
pub use self::status::*;
pub use self::timeline::*;

pub(crate) fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

pub(crate) fn time(millis: Millis) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap_or_default()
}

/// The start of a long text.
pub(crate) fn brief(text: &str) -> String {
    const LENGTH: usize = 80;
    if text.len() <= LENGTH {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(LENGTH)])
    }
}

/// A plain enum as it is spelled in JSON.
pub fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(Into::into)).unwrap_or_default()
}
