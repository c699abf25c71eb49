//! Crash points: places between two writes at which a test can have the process killed.

/// With `BACKSTEP_TEST_CRASH=N:PID`, a child of that process names each point that it passes on standard error, and dies
/// at the `N`th. Keepers and chores have another parent, so they live.
#[cfg(all(debug_assertions, unix))]
pub fn crash_point(name: &str) {
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicU64, Ordering};

    static FATAL: LazyLock<Option<u64>> = LazyLock::new(|| {
        let order = std::env::var("BACKSTEP_TEST_CRASH").ok()?;
        let (point, parent) = order.split_once(':')?;
        point.parse().ok().filter(|_| parent.parse() == Ok(std::os::unix::process::parent_id()))
    });
    static PASSED: AtomicU64 = AtomicU64::new(0);

    let Some(fatal) = *FATAL else { return };
    eprintln!("crash point: {name}");
    if PASSED.fetch_add(1, Ordering::SeqCst) + 1 == fatal {
        let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    }
}

/// Release builds have none.
#[cfg(not(all(debug_assertions, unix)))]
#[inline(always)]
pub fn crash_point(_name: &str) {}
