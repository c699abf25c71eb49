//! The words every other crate shares: actions, effects, coverage and plans. No I/O.
//!
//! Types that derive `Serialize` here are written to the store, so changing one changes the store
//! format (see `docs/store-format.md`).

mod action;
pub mod database;
mod database_file;
mod effect;
pub mod git;
mod hash;
mod node;
mod path;
mod plan;
pub mod push;
pub mod remote;
mod scope;
pub mod wording;

pub use action::{Action, ActionKind, Coverage, Gap, Id, Millis, Run, RunKind, Session, Status, Weight};
pub use database_file::{DatabaseFiles, Prepared};
pub use effect::{Change, Doubt, Effect, Tally, What};
pub use hash::Hash;
pub use node::{Dir, File, Link, Meta, Node, Omission, Stamp, Stamps, Timestamp};
pub use path::{RawPath, name_bytes, name_of, overlap, slashed};
pub use plan::{Conflict, FileStep, OnConflict, Steps};
pub use scope::{Claim, Watch};
