//! Paths are bytes. This is the one place that converts between the two.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A path that survives JSON whatever its bytes: a string where it is UTF-8, else an array of bytes.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RawPath(pub PathBuf);

impl RawPath {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(name_of(bytes).into_owned().into())
    }

    pub fn as_bytes(&self) -> &[u8] {
        name_bytes(self.0.as_os_str())
    }
}

pub fn name_bytes(name: &OsStr) -> &[u8] {
    name.as_encoded_bytes()
}

/// With `/` between its parts on every system, as git and patterns have it.
pub fn slashed(path: &Path) -> Cow<'_, [u8]> {
    let bytes = name_bytes(path.as_os_str());
    if cfg!(windows) { bytes.replace("\\", "/").into() } else { bytes.into() }
}

/// The reverse of [`name_bytes`]. Exact on Unix, where any bytes are a name.
pub fn name_of(bytes: &[u8]) -> Cow<'_, OsStr> {
    bytes.to_os_str_lossy()
}

/// Whether one path is the other, or lies beneath it.
pub fn overlap(a: &Path, b: &Path) -> bool {
    a.starts_with(b) || b.starts_with(a)
}

impl Deref for RawPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl std::borrow::Borrow<Path> for RawPath {
    fn borrow(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for RawPath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl From<PathBuf> for RawPath {
    fn from(path: PathBuf) -> Self {
        Self(path)
    }
}

impl From<&Path> for RawPath {
    fn from(path: &Path) -> Self {
        Self(path.to_owned())
    }
}

impl fmt::Debug for RawPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for RawPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.to_str() {
            Some(text) => serializer.serialize_str(text),
            None => serializer.serialize_bytes(self.as_bytes()),
        }
    }
}

impl<'de> Deserialize<'de> for RawPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BString::deserialize(deserializer).map(|bytes| Self::from_bytes(&bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(unix)]
    fn any_bytes_survive_json() {
        for bytes in [&b"/a/caf\xe9"[..], "/a/café \"\n".as_bytes()] {
            let json = serde_json::to_string(&RawPath::from_bytes(bytes)).unwrap();
            assert_eq!(serde_json::from_str::<RawPath>(&json).unwrap().as_bytes(), bytes);
        }
    }
}
