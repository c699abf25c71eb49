//! Errors, with the codes that JS can branch on.

use backstep_engine::Error;
use serde::Serialize;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug, Serialize)]
pub struct Failure {
    pub code: Code,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Usage,
    UnknownId,
    Unfinished,
    Refused,
    Unprotected,
    Store,
    Git,
    Database,
    Internal,
}

impl Failure {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Store(_) => Code::Store,
            Error::Git(_) => Code::Git,
            Error::Postgres(_) => Code::Database,
            Error::UnknownId(_) => Code::UnknownId,
            Error::Unfinished(_) => Code::Unfinished,
            Error::Usage(_) => Code::Usage,
            Error::Refused(_) => Code::Refused,
        };
        Self::new(code, error.to_string())
    }
}
