//! Reading history: the log, one entry, sessions, status and diffs.

mod calls;
mod compare;
mod log;
mod moment;
mod patch;
mod rows;
mod status;
mod version;

pub use self::compare::{Comparison, DiffQuery};
pub use self::log::LogQuery;
pub(crate) use self::moment::covered;
pub use self::version::masked;
