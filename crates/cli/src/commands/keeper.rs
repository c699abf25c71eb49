//! `backstep keeper`, which Backstep starts by itself.

use crate::{Context, Exit};

pub fn run(context: &Context) -> anyhow::Result<Exit> {
    backstep_engine::run_keeper(context.env.clone())?;
    Ok(Exit::Done)
}
