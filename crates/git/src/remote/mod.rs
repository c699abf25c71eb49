//! Git remotes: the traces that a push leaves, and the way back from one.
//!
//! The user's own `git` does all the talking, with the repository's settings. What it fetches and builds goes
//! to a scratch folder of objects ([`Workshop`]), so the repository is not written until a push has succeeded.

pub mod address;
mod commit;
mod follow;
mod objects;
mod process;
mod settings;
mod talk;
mod trace;
mod way_back;
mod workshop;

pub use self::follow::Followed;
pub use self::settings::{Configured, Remotes, matches};
pub use self::talk::{Listing, Sent, Update};
pub use self::trace::{Logged, Traces};
pub use self::way_back::{Leg, Way};
pub use self::workshop::{Patience, Workshop};
pub use crate::wording::{count, printable};

/// `branch main`, `tag v1`.
pub fn ref_name(name: &str) -> String {
    crate::wording::ref_name(name.as_bytes())
}

/// The name without `refs/heads/`, if it is a branch's.
pub fn branch_of(name: &str) -> Option<&str> {
    name.strip_prefix("refs/heads/")
}
