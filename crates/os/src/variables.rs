//! Windows takes a variable's name in any case, and has its own names for the home and temporary folders.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

type Variables = BTreeMap<OsString, OsString>;

/// The variables in a form in which Unix's names find them, through [`key`].
pub fn settled(variables: Variables) -> Variables {
    if cfg!(windows) { from_windows(variables) } else { variables }
}

pub fn key(name: &str) -> Cow<'_, OsStr> {
    if cfg!(windows) { OsStr::new(name).to_ascii_uppercase().into() } else { OsStr::new(name).into() }
}

fn from_windows(variables: Variables) -> Variables {
    let mut all: Variables =
        variables.into_iter().map(|(name, value)| (name.to_ascii_uppercase(), value)).collect();
    for (unix, windows) in [("HOME", "USERPROFILE"), ("TMPDIR", "TEMP")] {
        let own = all.get(OsStr::new(unix)).and_then(|value| crate::windows_path::native(value.to_str()?));
        if let Some(value) = own.map(OsString::from).or_else(|| all.get(OsStr::new(windows)).cloned()) {
            all.insert(unix.into(), value);
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variables_of_windows_answer_to_unix_names() {
        let all = |pairs: &[(&str, &str)]| pairs.iter().map(|(a, b)| (a.into(), b.into())).collect();
        let found = from_windows(all(&[
            ("Path", "x"),
            ("HOME", "/d/me"),
            ("UserProfile", r"C:\me"),
            ("TMPDIR", "/tmp"),
            ("Temp", r"C:\t"),
        ]));
        let values = ["PATH", "HOME", "TMPDIR"].map(|name| &found[OsStr::new(name)]);
        assert_eq!(values, ["x", r"D:\me", r"C:\t"]);
        assert_eq!(from_windows(all(&[("USERPROFILE", r"C:\me")]))[OsStr::new("HOME")], r"C:\me");
    }
}
