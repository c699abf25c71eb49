//! The engine in a process that serves many calls.

use backstep_store::{Connection, Store};
use parking_lot::Mutex;

use crate::{Engine, Environment, Result};

/// Each use sees the settings and the store as they are then. Only the journal stays open in between,
/// since opening it costs more than most calls do.
pub struct Resident {
    env: Environment,
    idle: Mutex<Option<Connection>>,
}

impl Resident {
    pub fn new(env: Environment) -> Self {
        Self { env, idle: Mutex::default() }
    }

    pub fn with<T>(&self, work: impl FnOnce(&Engine) -> Result<T>) -> Result<T> {
        let kept = self.idle.lock().take();
        let engine = Engine::with_store(Store::reopen(&self.env.store, kept)?, self.env.clone());
        let value = work(&engine)?;
        *self.idle.lock() = Some(engine.store.close());
        Ok(value)
    }
}
