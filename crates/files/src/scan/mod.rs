//! Scanning: bringing what is known about some paths up to date, and saving what is new.
//!
//! The previous state is the stat cache. Each scope is a job, and a walk hands back whatever should
//! wait (large files, git objects, rebuildable folders) as further jobs, so that when time runs out
//! it is the least precious part that is left.

mod database;
mod jobs;
mod save;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use backstep_model::{DatabaseFiles, Node, Omission};
use backstep_store::tree::Edit;
use backstep_store::{Content, Error, Result};
use rayon::prelude::*;

use self::jobs::{Job, Wave};
use self::walk::{Deadline, Walker};

#[derive(Clone, Debug)]
pub struct Scope {
    /// Absolute, with no symbolic link before its last part.
    pub path: PathBuf,
    pub priority: Priority,
    /// Ignored and rebuildable things beneath it are as urgent as the rest.
    pub thorough: bool,
    /// A folder's own metadata, without its entries.
    pub shallow: bool,
}

/// Most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// About to be destroyed, and so worth a long wait.
    Doomed,
    Named,
    Project,
    Mentioned,
}

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub start: Instant,
    pub time: Duration,
    /// The limit when something doomed needs it. Time spent on that is not taken from the rest.
    pub doomed_time: Duration,
    /// The part of `time` that rebuildable folders may use.
    pub rebuildable_time: Duration,
    /// How many bytes of content may be read for saving.
    pub space: u64,
}

pub struct Rules<'a> {
    /// Never entered: the store, and the system's virtual folders.
    pub off_limits: &'a [PathBuf],
    pub rebuildable_names: &'a [String],
    pub is_ignored: &'a (dyn Fn(&Path) -> bool + Sync),
    pub databases: &'a dyn DatabaseFiles,
    /// Called with the size of each piece saved.
    pub on_saved: &'a (dyn Fn(u64) + Sync),
}

pub struct Scan {
    /// What was seen, to be grafted onto the known state.
    pub edits: Vec<(PathBuf, Edit)>,
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug)]
pub struct Skipped {
    pub path: PathBuf,
    pub why: Omission,
    pub rebuildable: bool,
    /// Not even looked at, so a change there would go unnoticed. Otherwise only the bytes are missing.
    pub unseen: bool,
    /// Given up on by an earlier scan, so no news.
    pub known: bool,
}

pub fn scan(
    content: &Content,
    known: &Node,
    scopes: &[Scope],
    budget: Budget,
    rules: &Rules,
) -> Result<Scan> {
    let scopes = &database::with_owners(scopes, rules.databases);
    let jobs::Prepared { mut jobs, mut edits, skipped } = jobs::prepare(content, known, scopes)?;
    let walker = Walker::new(content, rules, budget, &jobs, skipped);
    let end = budget.start + budget.doomed_time.max(budget.time);
    let mut deadline = Deadline::within(budget.start, budget.doomed_time.max(budget.time));
    let (mut previous, mut ordinary) = (Wave::Doomed, None);
    let began = Instant::now();
    while let Some(wave) = jobs.iter().map(|job| job.wave).min() {
        if wave != Wave::Doomed && wave != previous {
            let start =
                *ordinary.get_or_insert_with(|| (budget.start + began.elapsed()).min(end - budget.time));
            deadline = Deadline::within(start, budget.time);
            if wave == Wave::Rebuildable {
                deadline = deadline.min(Deadline::within(Instant::now(), budget.rebuildable_time));
            }
            previous = wave;
        }
        let mut due: Vec<Job> = jobs.extract_if(.., |job| job.wave == wave).collect();
        due.sort_by_key(|job| job.size);
        let run = |job: &Job| Ok((job.path.clone(), Edit::Set(walker.run(job, deadline)?)));
        // Starting threads would cost more than looking at a file or two.
        let seen: Result<Vec<_>> = if due.len() <= 2 && !due.iter().any(|job| job.is_dir) {
            due.iter().map(run).collect()
        } else {
            pool()?.install(|| due.iter().par_bridge().map(run).collect())
        };
        edits.extend(seen?);
        jobs.extend(walker.take_deferred());
    }
    Ok(Scan { edits, skipped: walker.into_skipped() })
}

fn pool() -> Result<&'static rayon::ThreadPool> {
    static POOL: OnceLock<rayon::ThreadPool> = OnceLock::new();
    if let Some(pool) = POOL.get() {
        return Ok(pool);
    }
    // Each thread may hold a few chunks of a large file, so more threads mean more memory.
    let threads = std::thread::available_parallelism().map_or(2, usize::from).min(6);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(64 << 20).build();
    let pool = pool.map_err(|cause| Error::Stream(std::io::Error::other(cause)))?;
    Ok(POOL.get_or_init(|| pool))
}
