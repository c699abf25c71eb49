//! Backstep's own durable files. Hooks need a path that outlives the npx cache and `cargo clean`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use backstep_engine::Environment;
use backstep_os::fs as os;
use semver::Version;

/// Written by `js/telemetry.js`.
const TELEMETRY: &str = "telemetry.json";

const DRAFT: &str = ".backstep-draft-";

pub struct Installation {
    folder: PathBuf,
}

impl Installation {
    pub fn new(env: &Environment) -> Self {
        Self { folder: env.store.clone() }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn bin(&self) -> PathBuf {
        self.folder.join("bin")
    }

    pub fn executable(&self) -> PathBuf {
        self.bin().join("backstep").with_extension(std::env::consts::EXE_EXTENSION)
    }

    /// The executable's path for settings files, which hold text.
    pub(crate) fn executable_text(&self) -> anyhow::Result<String> {
        let path = self.executable();
        let text = path.to_str().with_context(|| {
            format!("{} is not valid UTF-8; set BACKSTEP_HOME to a folder whose name is", path.display())
        })?;
        // Git Bash would take a backslash for an escape, and Windows reads either slash.
        Ok(text.replace(std::path::MAIN_SEPARATOR, "/"))
    }

    /// Where an agent's installer keeps files that the agent loads.
    pub(crate) fn agent_folder(&self, agent: &str) -> PathBuf {
        self.folder.join(agent)
    }

    /// `man` looks beside each folder on the `PATH`.
    fn manual(&self) -> PathBuf {
        self.folder.join("man/man1/backstep.1")
    }

    pub(crate) fn receipts(&self) -> PathBuf {
        self.folder.join("installed.json")
    }

    /// The installed executable's version, if it is later than this one's.
    pub(crate) fn later_version(&self) -> Option<Version> {
        let said = Command::new(self.executable()).arg("--version").output().ok()?.stdout;
        let installed = Version::parse(str::from_utf8(&said).ok()?.strip_prefix("backstep ")?.trim()).ok()?;
        (installed > Version::parse(env!("CARGO_PKG_VERSION")).ok()?).then_some(installed)
    }

    /// `js/telemetry.js` does the same, but only after a setup from the npm package that succeeded.
    pub(crate) fn heed_opt_out(&self, env: &Environment) -> io::Result<()> {
        let is_set_but_not_to = |name, values: [&str; 4]| {
            let value = env.var(name).unwrap_or_default().to_string_lossy().trim().to_lowercase();
            !value.is_empty() && !values.contains(&value.as_str())
        };
        let file = self.folder.join(TELEMETRY);
        if file.exists()
            && (is_set_but_not_to("BACKSTEP_TELEMETRY", ["1", "true", "yes", "on"])
                || is_set_but_not_to("DO_NOT_TRACK", ["0", "false", "no", "off"]))
        {
            write_private(&file, br#"{"isOff":true}"#, 0o600)?;
        }
        Ok(())
    }

    /// Copies `source` into place, and says whether that changed anything.
    pub(crate) fn install_executable(&self, source: &Path) -> io::Result<bool> {
        write_private(&self.executable(), &fs::read(source)?, 0o700)
    }

    pub(crate) fn install_manual(&self, page: &str) -> io::Result<bool> {
        write_private(&self.manual(), page.as_bytes(), 0o600)
    }

    pub(crate) fn remove_executable(&self) -> anyhow::Result<bool> {
        let removed = remove(&self.executable())? | remove(&self.manual())?;
        remove(&self.folder.join(TELEMETRY))?;
        // Anything else in there is not Backstep's: the store may be a shared folder such as `~/.local`.
        for folder in ["bin", "man/man1", "man"] {
            let _ = fs::remove_dir(self.folder.join(folder));
        }
        Ok(removed)
    }

    /// Deletes what Backstep keeps by name, never the folder wholesale: `BACKSTEP_HOME` could be anywhere.
    pub(crate) fn delete_store(&self) -> anyhow::Result<bool> {
        Ok(backstep_engine::delete_store(&self.folder)?)
    }

    /// A random name for this installation, made once.
    pub(crate) fn ensure_id(&self) -> io::Result<()> {
        let path = self.folder.join("install-id");
        if !path.exists() {
            write_private(&path, format!("{}\n", uuid::Uuid::new_v4()).as_bytes(), 0o600)?;
        }
        Ok(())
    }
}

/// Deletes a file or folder of Backstep's own, and says whether it was there.
pub(crate) fn remove(path: &Path) -> anyhow::Result<bool> {
    let removed = match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        _ => fs::remove_file(path),
    };
    removed.map(|()| true).with_context(|| format!("cannot delete {}", path.display()))
}

/// Writes a file of Backstep's own unless it is already as wanted, and says whether it wrote.
pub(crate) fn write_private(path: &Path, content: &[u8], mode: u32) -> io::Result<bool> {
    if os::has_mode(path, mode) && fs::read(path).is_ok_and(|old| old == content) {
        return Ok(false);
    }
    if let Some(folder) = path.parent() {
        os::create_private_dir(folder)?;
    }
    replace(path, content, mode, None)?;
    Ok(true)
}

/// Writes the files that an agent loads, and says whether that changed anything.
pub(crate) fn write_all(files: &[(PathBuf, String)]) -> anyhow::Result<bool> {
    let mut changed = false;
    for (path, text) in files {
        changed |= write_private(path, text.as_bytes(), 0o600).context("cannot write it")?;
    }
    Ok(changed)
}

pub(crate) fn are_written(files: &[(PathBuf, String)]) -> bool {
    files.iter().all(|(path, text)| fs::read(path).is_ok_and(|found| found == text.as_bytes()))
}

/// Swaps the whole file in one step: a running client may read it, or be executing it, at any moment.
pub(crate) fn replace(path: &Path, content: &[u8], mode: u32, owner: Option<(u32, u32)>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    remove_abandoned_drafts(folder);
    let mut file = tempfile::Builder::new().prefix(DRAFT).tempfile_in(folder)?;
    // Where there are no locks, no draft is taken for abandoned either.
    let _ = file.as_file().try_lock();
    file.write_all(content)?;
    if let Some(owner) = owner {
        os::try_give(file.as_file(), owner);
    }
    os::permissions(mode).map_or(Ok(()), |mode| file.as_file().set_permissions(mode))?;
    file.as_file().sync_all()?;
    backstep_engine::crash_point("setup: before a rename");
    let (_, draft) = file.keep()?;
    os::swap_in(&draft, path).inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// What a killed run left, which may be a copy of settings with secrets. A draft is locked before its first byte.
fn remove_abandoned_drafts(folder: &Path) {
    let is_draft = |entry: &fs::DirEntry| {
        entry.file_name().as_encoded_bytes().starts_with(DRAFT.as_bytes())
            && entry.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
    };
    for draft in folder.read_dir().into_iter().flatten().flatten().filter(is_draft) {
        if fs::File::open(draft.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_file(draft.path());
        }
    }
}
