//! The patterns in rules: for names and commands, for tables, and for paths.

use std::path::{Path, PathBuf};

use backstep_model::slashed;
use gix_glob::wildmatch;
use gix_glob::wildmatch::Mode;

use super::rule::Decision;
use crate::paths;

fn is_like(pattern: &str, text: &str) -> bool {
    pattern == text || wildmatch(pattern.into(), text.into(), Mode::IGNORE_CASE)
}

/// Whether a pattern fits `text` or its first words, so that `git push` and `git push *` both fit every push.
pub fn leads(patterns: &[String], text: &str) -> bool {
    let spaced = format!("{text} ");
    patterns.iter().any(|pattern| {
        is_like(pattern, text) || is_like(&format!("{} *", pattern.trim_end_matches(" *")), &spaced)
    })
}

/// SQL may leave the schema out. Such a table counts as any schema's against a call, and as `public`'s for it.
pub fn names_table(pattern: &str, parts: &[String], decision: Decision) -> bool {
    let pattern = pattern.replace('"', "");
    let Some((table, schemas)) = parts.split_last() else { return false };
    let Some((schema, name)) = pattern.rsplit_once('.') else { return is_like(&pattern, table) };
    is_like(name, table)
        && match schemas.last() {
            Some(given) => is_like(schema, given),
            None => is_like(schema, "public") || decision != Decision::Allow && name != "*",
        }
}

/// Written as in `.gitignore`, and also from `~/` or `/`.
#[derive(Default)]
pub struct PathGlobs {
    globs: Vec<Glob>,
    /// Bare names, which also count outside `projects`.
    anywhere: Vec<Glob>,
    projects: Vec<PathBuf>,
}

struct Glob {
    /// The part before the first wildcard, with its links followed.
    folder: PathBuf,
    rest: String,
}

impl Glob {
    fn matches(&self, path: &Path) -> bool {
        let case = if cfg!(any(windows, target_os = "macos")) { Mode::IGNORE_CASE } else { Mode::empty() };
        let fits = |part: &Path| {
            let text = &*slashed(part);
            !text.is_empty()
                && wildmatch(self.rest.as_str().into(), text.into(), Mode::NO_MATCH_SLASH_LITERAL | case)
        };
        // A folder's pattern holds for all beneath it.
        path.strip_prefix(&self.folder)
            .is_ok_and(|inside| self.rest.is_empty() || inside.ancestors().any(fits))
    }
}

impl PathGlobs {
    /// Relative patterns start from each of `projects`. With `reaches_out`, a bare name also counts outside them.
    pub fn new(patterns: &[String], projects: &[PathBuf], home: &Path, reaches_out: bool) -> Self {
        let mut all = Self { projects: projects.into(), ..Self::default() };
        for pattern in patterns {
            let pattern = pattern.trim_end_matches('/');
            let bare = pattern
                .strip_prefix("**/")
                .or(Some(pattern).filter(|name| !name.contains('/') && !["~", ".", ""].contains(name)));
            if let Some(name) = bare {
                let rest = format!("**/{}", name.trim_end_matches("/**"));
                let from = |folder: &Path| Glob { folder: folder.into(), rest: rest.clone() };
                all.globs.extend(projects.iter().map(|project| from(project)));
                all.anywhere.extend([home, Path::new("/")].into_iter().filter(|_| reaches_out).map(from));
            } else if let Ok(rest) = Path::new(pattern).strip_prefix("~") {
                all.add(home, &rest.to_string_lossy());
            } else {
                let roots = (pattern.starts_with('/') || pattern.is_empty()).then_some(Path::new("/"));
                projects.iter().map(PathBuf::as_path).chain(roots).for_each(|base| all.add(base, pattern));
            }
        }
        all
    }

    fn add(&mut self, base: &Path, pattern: &str) {
        let mut parts: Vec<_> = pattern.split('/').filter(|part| !part.is_empty()).collect();
        parts.pop_if(|last| *last == "**");
        let fixed = parts.iter().take_while(|part| !part.contains(['*', '?', '['])).count();
        // Brackets are also part of many real names, as in `app/[id]`.
        let literal = parts.iter().take_while(|part| !part.contains(['*', '?'])).count();
        for length in [fixed].into_iter().chain((literal != fixed).then_some(literal)) {
            let folder = base.join(parts[..length].join("/"));
            let (entry, behind) = (paths::resolve(&folder), paths::resolve_fully(&folder));
            let folders = (behind != entry).then_some(behind).into_iter().chain([entry]);
            self.globs.extend(folders.map(|folder| Glob { folder, rest: parts[length..].join("/") }));
        }
    }

    pub fn matches(&self, path: &Path) -> bool {
        let is_outside = || !self.projects.iter().any(|project| path.starts_with(project));
        let nearest =
            || self.anywhere.iter().find(|glob| path.starts_with(&glob.folder)).map(|glob| &glob.folder);
        self.globs.iter().any(|glob| glob.matches(path))
            || self
                .anywhere
                .iter()
                .any(|glob| is_outside() && nearest() == Some(&glob.folder) && glob.matches(path))
    }

    /// Whether something beneath `folder` could match. In a rebuildable folder, only by a pattern that leads into it.
    pub fn reaches_into(&self, folder: &Path, is_rebuildable: bool) -> bool {
        self.globs.iter().chain(&self.anywhere).any(|glob| {
            glob.folder.starts_with(folder)
                || !is_rebuildable && !glob.rest.is_empty() && folder.starts_with(&glob.folder)
        })
    }
}
