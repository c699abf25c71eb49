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

/// What a program can branch on, in `--json` and in the JS API.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Usage,
    UnknownId,
    Unfinished,
    Refused,
    Unprotected,
    Denied,
    Store,
    Git,
    Database,
    /// Any other cause, which the message names.
    Failed,
    Internal,
}

impl Error {
    pub fn code(&self) -> Code {
        match self {
            Self::Store(_) => Code::Store,
            Self::Git(_) => Code::Git,
            Self::Postgres(_) => Code::Database,
            Self::UnknownId(_) => Code::UnknownId,
            Self::Unfinished(_) => Code::Unfinished,
            Self::Usage(_) => Code::Usage,
            Self::Refused(_) => Code::Refused,
        }
    }
}
