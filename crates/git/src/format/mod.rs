//! Git's file formats, read from bytes. Libraries want a repository on disk, and a saved one is not.
//! Every reader gives `None` for input that it does not understand.

pub mod config;
mod cursor;
mod ewah;
pub mod index;
pub mod pack_index;
pub mod reflog;
pub mod refs;
pub mod reftable;

use sha1::Digest;

use self::config::Config;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HashKind {
    #[default]
    Sha1,
    Sha256,
}

impl HashKind {
    pub fn of(config: &Config) -> Self {
        match config.get("extensions.objectformat") {
            Some(name) if name == "sha256" => Self::Sha256,
            _ => Self::Sha1,
        }
    }

    /// The length of an object's name in bytes.
    pub fn width(self) -> usize {
        match self {
            Self::Sha1 => 20,
            Self::Sha256 => 32,
        }
    }

    pub fn is_hex_name(self, text: &[u8]) -> bool {
        text.len() == self.width() * 2 && text.iter().all(u8::is_ascii_hexdigit)
    }

    fn digest(self, bytes: &[u8]) -> Vec<u8> {
        match self {
            Self::Sha1 => sha1::Sha1::digest(bytes).to_vec(),
            Self::Sha256 => sha2::Sha256::digest(bytes).to_vec(),
        }
    }
}

/// The name that stands for no object.
pub fn is_null(object: &str) -> bool {
    object.bytes().all(|digit| digit == b'0')
}
