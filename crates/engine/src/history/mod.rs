//! Reading history: the log, one entry, sessions, status, diffs and the timeline.

mod calls;
mod changes;
mod compare;
mod files;
mod log;
mod moment;
mod patch;
mod rows;
mod search;
mod status;
mod timeline;
mod version;

pub use self::changes::IMAGE_TYPES;
pub use self::compare::{Comparison, DiffQuery};
pub use self::log::LogQuery;
pub(crate) use self::moment::covered;
pub use self::search::{Field, Search};
pub use self::timeline::TimelineQuery;
pub use self::version::masked;
