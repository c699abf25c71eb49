use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] backstep_store::Error),
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("this repository's format needs the git program, which did not start ({0}); put git on the PATH")]
    NoGit(io::Error),
    #[error("git failed in {}: {message}", dir.display())]
    Git { dir: PathBuf, message: String },
    #[error("{what} in {} changed after the plan was made, and was left as it is; plan again", dir.display())]
    Moved { dir: PathBuf, what: String },
    #[error("{} exists; wait for the git command that holds it, or delete it if none is running", .0.display())]
    Locked(PathBuf),
    #[error("{} is damaged or was not saved; `git fsck` checks the repository", .0.display())]
    Unreadable(PathBuf),
    #[error("git object {0} is neither in the repository nor in the saved copy of it")]
    NoObject(String),
    /// From a command that talks to a remote, or prepares that.
    #[error("{0}")]
    Remote(String),
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn git2(dir: &Path) -> impl Fn(git2::Error) -> Self {
        move |cause| Self::Git { dir: dir.to_owned(), message: cause.message().to_owned() }
    }
}
