pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] backstep_store::Error),
    #[error(transparent)]
    Git(#[from] backstep_git::Error),
    #[error(transparent)]
    Postgres(#[from] backstep_postgres::Error),
    #[error("nothing in the history has the id {0:?}; `backstep log --all` lists the ids")]
    UnknownId(String),
    #[error(
        "undo {0} was cut short; finish it with `backstep undo --resume`, or reverse it with `backstep undo --abort`"
    )]
    Unfinished(String),
    /// The request makes no sense as it stands.
    #[error("{0}")]
    Usage(String),
    /// The request is sound, but cannot be met now.
    #[error("{0}")]
    Refused(String),
}
