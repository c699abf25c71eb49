//! Sharing a scan between threads, once it has shown itself to be long. Most are over before threads could start.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use backstep_store::{Error, Result};
use rayon::prelude::*;

const BRIEF: Duration = Duration::from_millis(2);
/// The caller's stack may be small.
const SHALLOW: usize = 8;

#[derive(Clone, Copy)]
pub struct Threads {
    start: Instant,
}

impl Threads {
    pub fn new() -> Self {
        Self { start: Instant::now() }
    }

    /// The results are in the order of `items`, of which a thread takes at least `batch` at a time.
    pub fn map<T: Sync, R: Send>(
        self,
        items: &[T],
        (depth, batch): (usize, usize),
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let is_shared = rayon::current_thread_index().is_some();
        let goes_on_alone = |left: usize| match is_shared {
            true => items.len() <= batch,
            false => depth < SHALLOW && (left == 1 || self.start.elapsed() < BRIEF),
        };
        let mut done = Vec::with_capacity(items.len());
        while done.len() < items.len() && goes_on_alone(items.len() - done.len()) {
            done.push(work(&items[done.len()])?);
        }
        if done.len() < items.len() {
            let rest = items[done.len()..].par_iter().with_min_len(batch).map(&work);
            done.extend(pool()?.install(|| rest.collect::<Result<Vec<_>>>())?);
        }
        Ok(done)
    }

    /// Begins `items` in their order. The results are in any.
    pub fn in_turn<T: Sync, R: Send>(
        self,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        if items.len() <= 2 {
            return self.map(items, (0, 1), work);
        }
        pool()?.install(|| items.iter().par_bridge().map(&work).collect())
    }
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
