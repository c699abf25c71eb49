//! What every command is given.

use std::path::PathBuf;

use anyhow::Context as _;
use backstep_engine::{Engine, Environment, Error};

use crate::output;

pub struct Context {
    pub json: bool,
    pub env: Environment,
}

impl Context {
    /// Opens the store, and reports an undo that a crash cut short.
    pub fn engine(&self) -> anyhow::Result<Engine> {
        let engine = self.engine_quietly()?;
        if let Some(id) = engine.unfinished()? {
            output::warn(&Error::Unfinished(id).to_string());
        }
        engine.cut_short_push()?.iter().for_each(|notice| output::warn(notice));
        Ok(engine)
    }

    /// For the commands that deal with an unfinished undo themselves.
    pub fn engine_quietly(&self) -> anyhow::Result<Engine> {
        Engine::open(self.env.clone())
            .with_context(|| format!("cannot open the store in {}", self.env.store.display()))
    }

    pub fn cwd(&self) -> anyhow::Result<PathBuf> {
        // The agent may have deleted the very folder that the user's shell is in.
        let remembered = || self.env.var("PWD").map(PathBuf::from).filter(|path| path.is_absolute());
        std::env::current_dir()
            .ok()
            .or_else(remembered)
            .context("the working directory is gone; change to the folder above it")
    }
}
