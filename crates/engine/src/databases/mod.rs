//! Databases: which are connected, which a call is watched for, and what it did to them.
//!
//! The keeper does the watching, since a snapshot has to outlive the hook that asked for it.

mod connect;
mod connections;
mod found;
mod record;
mod watch;

use std::path::PathBuf;

use backstep_model::RawPath;
use backstep_postgres::Identity;

pub use backstep_intent::database::urls_in;

pub use self::connections::{Connection, Connections};
pub use self::found::Found;
pub(crate) use self::record::in_words;
pub(crate) use self::watch::{DatabaseWatch, LOST};

pub(crate) fn address(database: &Identity) -> RawPath {
    PathBuf::from(format!("postgres:{database}")).into()
}
