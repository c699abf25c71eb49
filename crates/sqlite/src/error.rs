//! Each message reads on from the database's name.

use rusqlite::ErrorCode;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Going on would lose somebody's data.
    #[error("{0}")]
    Conflict(String),
    #[error("another program keeps it locked; try again, or stop that program first")]
    Locked,
    #[error("it is encrypted or damaged, so its rows cannot be read")]
    Opaque,
    #[error("{0}")]
    Omitted(backstep_model::Omission),
    #[error("SQLite refused: {0}")]
    Sql(rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Store(#[from] backstep_store::Error),
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Locked,
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => Self::Opaque,
            Some(ErrorCode::ConstraintViolation) => {
                Self::Conflict(format!("the old rows clash with newer ones ({cause})"))
            }
            _ => Self::Sql(cause),
        }
    }
}
