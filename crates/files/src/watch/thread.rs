//! Keeping a watch's queue short between reports.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};

use super::inotify::Folders;
use super::{Cursor, Limits, Report};

/// Events gather for this long, so that a build does not wake the thread for each write.
const PAUSE: Duration = Duration::from_millis(10);

/// Ends when it is dropped.
pub struct Watch(Arc<Shared>);

struct Shared {
    /// Or why it has lost track.
    folders: Mutex<io::Result<Folders>>,
    count: AtomicUsize,
    stop: OwnedFd,
}

impl Watch {
    pub fn start(root: &Path, limits: Limits) -> io::Result<Self> {
        let folders = Folders::new(root, limits)?;
        let queue = folders.queue.try_clone()?;
        let stop = eventfd(0, EventfdFlags::CLOEXEC)?;
        let shared = Arc::new(Shared { folders: Mutex::new(Ok(folders)), count: 0.into(), stop });
        let watch = Self(shared.clone());
        std::thread::Builder::new().spawn(move || {
            while shared.with(Folders::catch_up).is_ok() {
                std::thread::sleep(PAUSE);
                let mut sources = [&queue, &shared.stop].map(|source| PollFd::new(source, PollFlags::IN));
                if poll(&mut sources, None).is_ok() && !sources[1].revents().is_empty() {
                    break;
                }
            }
        })?;
        Ok(watch)
    }

    /// How many folders one user may watch, in all programs together.
    pub fn system_limit() -> usize {
        let limit = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches");
        limit.ok().and_then(|limit| limit.trim().parse().ok()).unwrap_or(8192)
    }

    pub fn folders(&self) -> usize {
        self.0.count.load(Relaxed)
    }

    /// The kernel queues an event before the call that caused it returns, so emptying the queue is catching up.
    /// An error of kind `Interrupted` means that a new watch would work.
    pub fn report(&self, since: Option<Cursor>) -> io::Result<Report> {
        self.0.with(|folders| folders.report(since))
    }
}

impl Shared {
    fn with<T>(&self, work: impl FnOnce(&mut Folders) -> io::Result<T>) -> io::Result<T> {
        let copy = |cause: &io::Error| io::Error::new(cause.kind(), cause.to_string());
        let mut folders = self.folders.lock();
        let value = work(folders.as_mut().map_err(|cause| copy(cause))?);
        if let Err(cause) = &value {
            *folders = Err(copy(cause));
            self.stop();
        }
        self.count.store(folders.as_ref().map_or(0, Folders::count), Relaxed);
        value
    }

    fn stop(&self) {
        let _ = rustix::io::write(&self.stop, &1u64.to_ne_bytes());
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.stop();
    }
}
