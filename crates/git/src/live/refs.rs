//! Compare-and-swap on one ref: in this process where libgit2 can, and by `git` where it cannot.

use backstep_model::git::RefTarget;
use backstep_model::name_of;
use bstr::ByteSlice;
use git2::{ErrorCode, Oid, Repository, RepositoryOpenFlags, Signature};

use super::{EMAIL, Live, MESSAGE, NAME, lock};
use crate::{Error, Result, command, wording};

type Value<'a> = Option<&'a RefTarget>;

impl Live<'_> {
    pub fn read_ref(&self, name: &[u8]) -> Result<Option<RefTarget>> {
        match self.library(name).map(|(repo, name)| read(&repo, name)) {
            Some(Ok(value)) => Ok(value),
            _ => self.read_by_command(name),
        }
    }

    pub fn swap(&self, name: &[u8], from: Value, to: Value) -> Result<()> {
        let swapped = match self.library(name).map(|(repo, name)| swap(&repo, name, from, to)) {
            Some(Ok(swapped)) => swapped,
            // Git waits for locks, and knows more. Without it, the first failure is the one to report.
            Some(Err(first)) => self.swap_by_command(name, from, to).map_err(|second| match second {
                Error::NoGit(_) => Error::git2(self.dir)(first),
                second => second,
            })?,
            None => self.swap_by_command(name, from, to)?,
        };
        if swapped { Ok(()) } else { Err(self.moved(wording::ref_name(name))) }
    }

    /// libgit2 takes only names in UTF-8, and its reftable support is too young to write with.
    fn library<'n>(&self, name: &'n [u8]) -> Option<(Repository, &'n str)> {
        let name = name.to_str().ok().filter(|_| !self.format.reftable)?;
        let flags =
            RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::NO_DOTGIT | RepositoryOpenFlags::BARE;
        Some((Repository::open_ext(self.dir, flags, [""; 0]).ok()?, name))
    }

    fn read_by_command(&self, name: &[u8]) -> Result<Option<RefTarget>> {
        let ask = |args: [&str; 4]| {
            let done = command::output(self.git.command(self.dir).args(args).arg(name_of(name)), b"")?;
            match done.status.code() {
                Some(0) => Ok(Some(done.stdout.trim_ascii_end().to_vec())),
                Some(1) => Ok(None),
                _ => Err(Error::Git {
                    dir: self.dir.into(),
                    message: done.stderr.trim().to_str_lossy().into(),
                }),
            }
        };
        if let Some(target) = ask(["symbolic-ref", "--quiet", "--no-recurse", "--"])? {
            return Ok(Some(RefTarget::Symbolic(target.into())));
        }
        let object = ask(["rev-parse", "--quiet", "--verify", "--end-of-options"])?;
        Ok(object.map(|object| RefTarget::Object(object.to_str_lossy().into())))
    }

    /// False if the ref is at neither value.
    fn swap_by_command(&self, name: &[u8], from: Value, to: Value) -> Result<bool> {
        use RefTarget::{Object, Symbolic};
        let found = self.read_by_command(name)?;
        if found.as_ref() != from || found.as_ref() == to {
            return Ok(found.as_ref() == to);
        }
        let words: &[&[u8]] = match (from, to) {
            (None, None) => return Ok(true),
            (None, Some(Object(new))) => &[b"create", name, new.as_bytes()],
            (None, Some(Symbolic(new))) => &[b"symref-create", name, new],
            (Some(Object(old)), None) => &[b"delete", name, old.as_bytes()],
            (Some(Symbolic(old)), None) => &[b"symref-delete", name, old],
            (Some(Object(old)), Some(Object(new))) => &[b"update", name, new.as_bytes(), old.as_bytes()],
            (Some(Object(old)), Some(Symbolic(new))) => {
                &[b"symref-update", name, new, b"oid", old.as_bytes()]
            }
            (Some(Symbolic(old)), Some(Symbolic(new))) => &[b"symref-update", name, new, b"ref", old],
            // Git has no form that checks a symbolic value while detaching, so the read above is the check.
            (Some(Symbolic(_)), Some(Object(new))) => &[b"update", name, new.as_bytes()],
        };
        let mut git = self.git.command(self.dir);
        for setting in ["core.filesRefLockTimeout", "core.packedRefsTimeout", "reftable.lockTimeout"] {
            git.arg("-c").arg(format!("{setting}={}", lock::WAIT.as_millis()));
        }
        git.args(["update-ref", "--no-deref", "-m", MESSAGE, "--stdin"]);
        command::run(&mut git, &[&bstr::join(" ", words)[..], b"\n"].concat()).map(|()| true)
    }
}

fn read(repo: &Repository, name: &str) -> Result<Option<RefTarget>, git2::Error> {
    let found = match repo.find_reference(name) {
        Err(error) if error.code() == ErrorCode::NotFound => return Ok(None),
        found => found?,
    };
    Ok(match found.symbolic_target_bytes() {
        Some(target) => Some(RefTarget::Symbolic(target.into())),
        None => found.target().map(|object| RefTarget::Object(object.to_string())),
    })
}

/// False if the ref is at neither value.
fn swap(repo: &Repository, name: &str, from: Value, to: Value) -> Result<bool, git2::Error> {
    // Asked before locking too, since another ref may by now be in the way of a deleted one's lock.
    if read(repo, name)?.as_ref() == to {
        return Ok(true);
    }
    let mut transaction = repo.transaction()?;
    transaction.lock_ref(name)?;
    if read(repo, name)?.as_ref() != from {
        return Ok(false);
    }
    let signature = Signature::now(NAME, EMAIL)?;
    match to {
        Some(RefTarget::Object(object)) => {
            let object = Oid::from_str_ext(object, repo.object_format())?;
            repo.odb()?.read_header(object)?;
            transaction.set_target(name, object, Some(&signature), MESSAGE)?;
        }
        Some(RefTarget::Symbolic(target)) => {
            let target = target.to_str().map_err(|_| git2::Error::from_str("a branch name is not UTF-8"))?;
            transaction.set_symbolic_target(name, target, Some(&signature), MESSAGE)?;
        }
        None => transaction.remove(name)?,
    }
    backstep_store::crash_point("git: a ref is locked");
    transaction.commit()?;
    if to.is_none() {
        repo.reflog_delete(name)?;
    }
    Ok(true)
}
