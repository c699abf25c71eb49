//! What Backstep writes into its folder. That may be one which holds other things too, so nothing else is deleted.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::{Error, Result};

const SCRATCH: &str = "scratch";

/// `commands.toml`, `rules.json` and `policy.json` are the user's own work, and stay.
const FILES: &[&str] = &[
    "journal.db",
    "journal.db-wal",
    "journal.db-shm",
    "calls-open",
    "apply.lock",
    "approvals.lock",
    "lease.lock",
    "migrate.lock",
    "observe.lock",
    "outbox.lock",
    "scan.lock",
    "supabase.lock",
    "terminal.lock",
    "tidy.lock",
    "connections.json",
    "connections.lock",
    "keeper.lock",
    "keeper.pid",
    "keeper.sock",
    "config.toml",
    "install-id",
    "telemetry.json",
];

type NameTest = fn(&str) -> bool;

/// Folders with common names, and how to know Backstep's entries in each.
const FOLDERS: &[(&str, NameTest)] = &[
    ("packs", |name| name.ends_with(".pack")),
    ("held", |name| name.len() == 64),
    ("approvals", |name| name.len() == "01234567.json".len() && name.ends_with(".json")),
    (SCRATCH, is_scratch),
    (
        "lines",
        |name| matches!(Vec::from_iter(name.split('-'))[..], [_, _, _, a, b] if is_pid(a) && is_pid(b)),
    ),
];

/// The mark of a call that was missed, or a draft that a crash left, which may hold connection strings.
fn is_leftover(name: &str) -> bool {
    let mark = name.strip_prefix("missed-").and_then(|rest| rest.split_once(' '));
    let draft = name.strip_suffix(".tmp").and_then(|rest| rest.split_once('.'));
    mark.is_some_and(|(project, _)| {
        project.len() == 16 && project.bytes().all(|byte| byte.is_ascii_hexdigit())
    }) || draft.is_some_and(|(file, pid)| ["config", "connections"].contains(&file) && is_pid(pid))
}

fn is_pid(text: &str) -> bool {
    text.parse::<u32>().is_ok()
}

/// As `tempfile` ends a name.
fn is_random(text: &str) -> bool {
    text.len() == 6 && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

fn is_scratch(name: &str) -> bool {
    name.starts_with(".tmp") || name.strip_prefix("sqlite-").is_some_and(is_random)
}

/// Where temporary files go.
pub fn scratch(store: &Path) -> PathBuf {
    store.join(SCRATCH)
}

/// Deletes what killed processes have left there, such as copies of databases.
pub fn clear_scratch(store: &Path) -> Result<()> {
    remove_entries(&scratch(store), is_scratch).map(drop)
}

/// Deletes history without opening the journal, and gives the bytes that it took up.
pub(crate) fn delete_history(store: &Path) -> Result<u64> {
    let is_journal: NameTest = |name| name.starts_with("journal.db") && FILES.contains(&name);
    let folders = FOLDERS.iter().filter(|(name, _)| ["packs", "held", SCRATCH].contains(name));
    let mut bytes = 0;
    for (folder, is_ours) in [("", is_journal)].iter().chain(folders) {
        let folder = store.join(folder);
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let ours = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_ours));
        bytes += ours.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum::<u64>();
        remove_entries(&folder, *is_ours)?;
    }
    Ok(bytes)
}

/// Deletes history and settings, and says whether there were any.
pub fn delete(store: &Path) -> Result<bool> {
    let mut removed = remove_entries(store, |name| FILES.contains(&name) || is_leftover(name))?;
    for (name, is_ours) in FOLDERS {
        let folder = store.join(name);
        removed |= remove_entries(&folder, *is_ours)?;
        let _ = fs::remove_dir(folder);
    }
    let _ = fs::remove_dir(store);
    Ok(removed)
}

fn remove_entries(folder: &Path, is_ours: NameTest) -> Result<bool> {
    let entries = match folder.read_dir() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(false),
        listing => listing.and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(Error::io(folder))?,
    };
    let mut removed = false;
    for entry in entries.iter().filter(|entry| entry.file_name().to_str().is_some_and(is_ours)) {
        let (path, is_folder) = (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
        match if is_folder { fs::remove_dir_all(&path) } else { fs::remove_file(&path) } {
            // A keeper that sees its store go takes its socket with it.
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            result => result.map_err(Error::io(&path))?,
        }
        removed = true;
    }
    Ok(removed)
}
