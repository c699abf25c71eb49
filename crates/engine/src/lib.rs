//! The engine: begin and finish actions, plan and apply undos, and read history.
//!
//! Every front end and every agent goes through this crate. It never talks to a terminal, and
//! knows the process's environment only through [`Environment`].

mod capture;
mod chores;
mod damage;
pub mod databases;
mod environment;
mod error;
mod history;
mod keeper;
mod paths;
pub mod policy;
mod progress;
mod project;
mod project_files;
mod pushes;
pub mod report;
mod resident;
mod retention;
pub mod services;
pub mod settings;
mod sqlite;
mod supabase;
pub mod tools;
mod undo;

use backstep_git::Git;
pub use backstep_intent::shell::Dialect;
pub use backstep_model::{ActionKind, Coverage, OnConflict, Tally};
use backstep_model::{Hash, Id, Millis};
use backstep_store::Store;
pub use backstep_store::crash_point;
pub use backstep_store::layout::delete as delete_store;

pub use self::capture::{
    Call, Ending, Guard, Origin, Outcome, RESERVED_AGENTS, Typed, Work, command_line, is_plain_read,
    mark_missed, may_have_open_calls,
};
pub use self::chores::{Chore, run_chore};
pub use self::environment::Environment;
pub use self::error::{Code, Error, Result};
pub use self::history::{Comparison, DiffQuery, Field, IMAGE_TYPES, LogQuery, Search, TimelineQuery, masked};
pub use self::keeper::run as run_keeper;
pub use self::paths::expand_home;
pub use self::policy::consent::vet_command;
pub use self::progress::{Progress, Silent, Status};
pub use self::project::project_of;
pub use self::resident::Resident;
pub use self::retention::CollectRequest;
pub use self::settings::Settings;
pub use self::undo::{Request, Target, Turns};

pub struct Engine {
    env: Environment,
    settings: Settings,
    /// What is wrong with the settings. Protection goes on with the defaults.
    settings_problems: Vec<String>,
    store: Store,
    git: Git,
    included: capture::Included,
}

impl Engine {
    pub fn open(env: Environment) -> Result<Self> {
        Ok(Self::with_store(Store::open(&env.store)?, env))
    }

    fn with_store(store: Store, env: Environment) -> Self {
        let (settings, settings_problems) = Settings::load(&env);
        store.fit_to(settings.cap());
        let git = Git::new(env.vars.clone(), backstep_store::layout::scratch(store.dir()));
        let env = Environment { home: paths::resolve_fully(&env.home), store: store.dir().to_owned(), ..env };
        let engine = Self { env, settings, settings_problems, store, git, included: Default::default() };
        // While the disk is still full the marks stay, and history can be read all the same.
        let _ = engine.record_missed();
        engine
    }

    pub fn environment(&self) -> &Environment {
        &self.env
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn settings_problems(&self) -> &[String] {
        &self.settings_problems
    }

    /// Lets collection go on during a long wait. What was read from the store before may be gone afterwards.
    pub fn aside<T>(&self, wait: impl FnOnce() -> T) -> Result<T> {
        self.store.lease.suspend();
        let value = wait();
        Ok(self.store.lease.resume().map(|()| value)?)
    }

    /// Puts a record in the content store, as JSON, for the journal to name.
    fn keep(&self, record: &impl serde::Serialize) -> Result<Hash> {
        let json = serde_json::to_vec(record).map_err(|cause| Error::Refused(cause.to_string()))?;
        let hash = self.store.content.put(&json)?;
        self.store.content.commit()?;
        Ok(hash)
    }

    fn load<T: serde::de::DeserializeOwned>(&self, hash: Hash) -> Result<T> {
        serde_json::from_slice(&self.store.content.get(hash)?)
            .map_err(|_| backstep_store::Error::Damaged(hash).into())
    }

    fn action(&self, id: &Id) -> Result<backstep_model::Action> {
        self.store.journal.action(id)?.ok_or_else(|| Error::UnknownId(id.0.clone()))
    }
}

fn now() -> Millis {
    jiff::Timestamp::now().as_millisecond()
}
