//! The keeper's process: listening, and knowing when to leave.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use backstep_os::fs::{MetadataExt, lstat, stat};
use backstep_store::Store;
use backstep_store::socket::{self, UnixListener, UnixStream};
use parking_lot::{Mutex, RwLock};

use super::databases::Windows;
use super::watches::Watches;
use super::{Answer, Request, SOCKET};
use crate::{Engine, Environment, Result};

const SPARE_THREADS: usize = 2;
const TICK: Duration = Duration::from_secs(2);
const LONGEST_IDLE: Duration = Duration::from_secs(300);

struct Keeper {
    windows: Windows,
    watches: Watches,
    /// Read while a request is served. Leaving takes it for writing.
    serving: RwLock<()>,
    last_request: Mutex<Instant>,
    listener: UnixListener,
    /// How many threads are ready for a request, so that a hook seldom waits for one to start.
    waiting: AtomicUsize,
}

/// Returns when the process should exit, which is at once if the store has a keeper already.
pub fn run(env: Environment) -> Result<()> {
    // Out of the agent's session, so that ctrl+c there does not reach it.
    backstep_os::process::leave_session();
    if !Store::exists(&env.store) {
        return Ok(());
    }
    let engine = Engine::open(env)?;
    let watches = Watches::new(engine.off_limits().into());
    let Engine { env, store, .. } = engine;
    let Some(_only) = store.lock("keeper", Duration::from_millis(500))? else { return Ok(()) };
    // While the journal is open somewhere, a hook that opens it is spared reading its whole log.
    let mut journal = Some(store.close());
    let path = env.store.join(SOCKET);
    let listener = socket::listen(&env.store, SOCKET).map_err(backstep_store::Error::io(&path))?;
    // For a person who wants to stop it.
    backstep_store::private::replace(
        &env.store.join("keeper.pid"),
        std::process::id().to_string().as_bytes(),
    )?;
    // On Windows a socket can be looked at only as a link is.
    let inode = |path: &Path| stat(path).or_else(|_| lstat(path)).ok().map(|info| (info.ino(), info.mtime()));
    let executable = || env.executable.as_deref().and_then(inode);
    let (socket_then, executable_then) = (inode(&path), executable());

    let keeper = Arc::new(Keeper {
        windows: Windows::new(env.clone()),
        watches,
        serving: RwLock::default(),
        last_request: Instant::now().into(),
        listener,
        waiting: 0.into(),
    });
    keeper.add_thread();
    while inode(&path) == socket_then {
        std::thread::sleep(TICK);
        journal.take_if(|journal| !journal.is_to(&env.store));
        keeper.windows.finish_forgotten();
        keeper.watches.drop_unused();
        let is_idle = keeper.last_request.lock().elapsed() > LONGEST_IDLE && keeper.watches.is_empty();
        let is_due = is_idle || executable() != executable_then;
        if let Some(leaving) = keeper.serving.try_write().filter(|_| is_due && keeper.windows.is_empty()) {
            let _ = std::fs::remove_file(&path);
            // No request may begin between here and the exit.
            std::mem::forget(leaving);
            break;
        }
    }
    Ok(())
}

impl Keeper {
    fn add_thread(self: &Arc<Self>) {
        let keeper = self.clone();
        self.waiting.fetch_add(1, SeqCst);
        std::thread::spawn(move || {
            for stream in keeper.listener.incoming().flatten() {
                if keeper.waiting.fetch_sub(1, SeqCst) == 1 {
                    keeper.add_thread();
                }
                keeper.serve(&stream);
                let stay = |waiting| (waiting < SPARE_THREADS).then_some(waiting + 1);
                if keeper.waiting.fetch_update(SeqCst, SeqCst, stay).is_err() {
                    break;
                }
            }
        });
    }

    fn serve(&self, stream: &UnixStream) {
        let _serving = self.serving.read();
        let answer = match socket::receive(stream) {
            Ok(request) => self.answer(request).map_err(|cause| cause.to_string()),
            Err(_) => {
                Err("Backstep's background process is from another version; it leaves when idle".into())
            }
        };
        let _ = socket::send(stream, &answer);
    }

    fn answer(&self, request: Request) -> Result<Answer> {
        *self.last_request.lock() = Instant::now();
        match request {
            Request::Begin { action, watched, limits } => {
                return Ok(Answer { sql: self.windows.begin(action, watched, limits)?, ..Answer::default() });
            }
            Request::Changes { root, identity, since, max_folders } => {
                let report = self.watches.report(&root, identity, since, max_folders)?;
                return Ok(Answer { report: Some(report), ..Answer::default() });
            }
            Request::Finish { action, is_late } => self.windows.finish(&action, is_late)?,
            Request::Pause { actions } => actions.iter().try_for_each(|action| self.windows.pause(action))?,
            Request::Resume { actions } => {
                actions.iter().try_for_each(|action| self.windows.resume(action))?
            }
            Request::Release => self.windows.release(),
            Request::Ping => {}
        }
        Ok(Answer::default())
    }
}
