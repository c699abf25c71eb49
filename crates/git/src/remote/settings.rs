//! What a repository's settings say of its remotes.

use std::path::Path;

use backstep_model::push::GitRemote;
use bstr::ByteSlice;

use super::{Workshop, address};
use crate::Result;

/// One URL that a remote is pushed to.
#[derive(Clone)]
pub struct Configured {
    pub remote: GitRemote,
    /// As git is given it, credentials and all. Never stored or shown.
    pub url: String,
}

pub struct Remotes {
    pub all: Vec<Configured>,
    /// Keys as git prints them, in order.
    settings: Vec<(String, String)>,
}

impl Workshop<'_> {
    pub fn remotes(&self) -> Result<Remotes> {
        let listed = self.text(&["remote", "--verbose"], "")?;
        let configured = |line: &str| {
            let (name, url) = line.strip_suffix(" (push)")?.split_once('\t')?;
            let url = address::absolute(url, self.top());
            let (dir, name) = (self.dir.as_path().into(), Some(name.to_owned()));
            Some(Configured { remote: GitRemote { dir, name, url: address::without_credentials(&url) }, url })
        };
        let settings = self.text(&["config", "--null", "--list"], "")?;
        let entry = |entry: &str| {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            (key.to_owned(), value.to_owned())
        };
        Ok(Remotes {
            all: listed.lines().filter_map(configured).collect(),
            settings: settings.split('\0').map(entry).collect(),
        })
    }

    /// The branch, in full, that is checked out in the work tree whose own git folder is `dir`.
    pub fn head(&self, dir: &Path) -> Option<String> {
        let mut command = self.command_in(dir, self.top(), &["symbolic-ref", "--quiet", "HEAD"]);
        Some(self.bytes(&mut command, b"").ok()?.trim().to_str_lossy().into_owned())
    }
}

impl Remotes {
    fn values(&self, key: String) -> impl Iterator<Item = &str> {
        self.settings.iter().filter(move |(name, _)| *name == key).map(|(_, value)| value.as_str())
    }

    /// Where a bare `git push` goes from `branch`.
    pub fn usual(&self, branch: &str) -> &str {
        let keys = [
            format!("branch.{branch}.pushremote"),
            "remote.pushdefault".into(),
            format!("branch.{branch}.remote"),
        ];
        let only =
            self.all.first().filter(|_| self.all.len() == 1).and_then(|one| one.remote.name.as_deref());
        keys.into_iter().find_map(|key| self.values(key).last()).or(only).unwrap_or("origin")
    }

    /// Whether a bare `git push` goes to the remote `name` from one branch or another.
    pub fn is_usual_for_any(&self, name: &str) -> bool {
        let mut branches = self
            .settings
            .iter()
            .filter_map(|(key, _)| Some(key.strip_prefix("branch.")?.rsplit_once('.')?.0));
        self.usual("") == name || branches.any(|branch| self.usual(branch) == name)
    }

    /// The refs that a push which names none can write from `branch`, as patterns.
    pub fn written_from(&self, branch: Option<&str>) -> Vec<String> {
        let has_refspecs =
            self.settings.iter().any(|(key, _)| key.starts_with("remote.") && key.ends_with(".push"));
        match branch.filter(|_| self.values("push.default".into()).last() != Some("matching")) {
            _ if has_refspecs => vec!["*".into()],
            Some(branch) => {
                let upstream = self.values(format!("branch.{branch}.merge")).map(str::to_owned);
                upstream.chain([format!("refs/heads/{branch}")]).collect()
            }
            None => vec!["refs/heads/*".into()],
        }
    }

    pub fn alias_pushes(&self, alias: &str) -> bool {
        self.values(format!("alias.{}", alias.to_lowercase())).any(|command| command.contains("push"))
    }

    /// Whether a push with no flags may overwrite or delete.
    pub fn always_forces(&self, name: &str) -> bool {
        self.values(format!("remote.{name}.push")).any(|spec| spec.starts_with(['+', ':']))
            || self.values(format!("remote.{name}.mirror")).any(|value| value != "false")
    }

    /// The URL to give git. Credentials that are written in the settings are read from there each time.
    pub fn url_of<'a>(&'a self, remote: &'a GitRemote) -> &'a str {
        self.now(remote).map_or(&remote.url, |one| &one.url)
    }

    /// The remote at the same place, which may have been renamed since.
    pub fn now(&self, remote: &GitRemote) -> Option<&Configured> {
        let same = self.all.iter().filter(|one| address::place(&one.url) == address::place(&remote.url));
        same.max_by_key(|one| one.remote.name == remote.name)
    }

    fn refspecs(&self, remote: &GitRemote) -> impl Iterator<Item = (&str, &str)> {
        let specs = self.values(format!("remote.{}.fetch", remote.name.as_deref().unwrap_or_default()));
        let sides = specs.filter_map(|spec| spec.trim_start_matches('+').split_once(':'));
        sides.filter(|(_, here)| here.starts_with("refs/remotes/"))
    }

    /// The local ref that follows the remote's ref `name`.
    pub fn tracking(&self, remote: &GitRemote, name: &str) -> Option<String> {
        self.refspecs(remote).find_map(|(there, here)| Some(here.replace('*', starred(there, name)?)))
    }

    /// The remote's ref that the local ref `tracking` follows.
    pub fn tracked(&self, remote: &GitRemote, tracking: &str) -> Option<String> {
        self.refspecs(remote).find_map(|(there, here)| Some(there.replace('*', starred(here, tracking)?)))
    }
}

/// What the `*` of a pattern stands for in a name that matches it.
fn starred<'a>(pattern: &str, name: &'a str) -> Option<&'a str> {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start)?.strip_suffix(end),
        None => (pattern == name).then_some(""),
    }
}

/// Whether one of `patterns`, as they are typed after `git push`, means the ref `name`.
pub fn matches(patterns: &[String], name: &str) -> bool {
    let spellings = ["", "refs/", "refs/heads/", "refs/tags/"].map(|start| name.strip_prefix(start));
    patterns.iter().any(|pattern| spellings.iter().flatten().any(|name| starred(pattern, name).is_some()))
}
