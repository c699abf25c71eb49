//! The keeper: one background process for each store, which holds what must outlive a hook. It is started on
//! demand, and leaves when it is idle, when its store is deleted, or when its executable is replaced.

mod client;
mod databases;
mod server;
mod watches;

use backstep_files::watch::{Cursor, Report};
use backstep_model::{Id, RawPath};
use backstep_postgres::Caller;
use serde::{Deserialize, Serialize};

pub(crate) use self::client::WATCHER;
pub use self::server::run;
use crate::databases::Connection;

const SOCKET: &str = "keeper.sock";

/// One database to watch during one call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Watched {
    pub connection: Connection,
    pub sql: Option<String>,
    pub gate: bool,
    pub may_drop: bool,
    pub is_database_work: bool,
    /// The call is sure to log in to some database, and nothing has shown that it is another.
    pub logs_in: bool,
    pub caller: Caller,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub bytes: u64,
    pub stall_seconds: f64,
    pub window_seconds: f64,
    pub work_seconds: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Request {
    Begin {
        action: Id,
        watched: Vec<Watched>,
        limits: Limits,
    },
    /// Journal what the action did, and forget it.
    Finish {
        action: Id,
        is_late: bool,
    },
    /// Journal what they have done so far, and look away.
    Pause {
        actions: Vec<Id>,
    },
    Resume {
        actions: Vec<Id>,
    },
    /// Close the idle connections of databases that are no longer connected, and of the others too.
    Release,
    Ping,
    /// What has changed beneath `root`, which is watched from now on.
    Changes {
        root: RawPath,
        identity: Option<(u64, u64)>,
        since: Option<Cursor>,
        max_folders: usize,
    },
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub report: Option<Report>,
    pub sql: Option<String>,
}
