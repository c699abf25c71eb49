//! Putting `backstep wrap` in front of the MCP servers in a client's settings files, and taking it away again.
//!
//! Claude Code keeps its servers in a state file of its own, so it has its own module, and shares the words here.

mod comments;
mod entry;
mod file;
mod remote;
mod sign_in;

use std::path::{Path, PathBuf};

use backstep_engine::Environment;
use backstep_intent::shell::is_backstep;

pub use self::entry::Style;
use self::entry::{Entry, Standing, Wrapper};
pub use self::file::Format;
pub use self::remote::pairs;
pub use self::sign_in::{is_hosted, lacks_key};
use crate::{Check, Edits, Installation, Scope, edits};

/// The variable that marks an entry as wrapped by `setup`, and holds what wrapping would otherwise lose.
pub const MARK: &str = "BACKSTEP_ORIGINAL";
/// A remote server's address and headers are kept in variables, since any part of them can be a credential.
pub const URL: &str = "BACKSTEP_URL";
pub const HEADER: &str = "BACKSTEP_HEADER_";

pub fn is_wrapper(launch: &[String]) -> bool {
    launch.windows(2).any(|pair| is_backstep(&pair[0]) && pair[1] == "wrap")
}

/// Where and how a client lists its servers.
pub struct Servers {
    /// What steps and checks call them.
    pub what: &'static str,
    pub files: fn(&Environment, &Scope) -> Vec<PathBuf>,
    pub format: Format,
    pub table: &'static str,
    pub style: Style,
}

pub struct Listed {
    pub name: String,
    /// Its command line, or its URL.
    pub launch: Vec<String>,
}

impl Servers {
    pub fn wrap(&self, env: &Environment, scope: &Scope, edits: &mut Edits) {
        let Ok(executable) = Installation::new(env).executable_text() else { return };
        let wrapper = Wrapper { executable, env, scope };
        for path in (self.files)(env, scope) {
            if self.entries_in(&path).is_ok_and(|entries| entries.is_empty()) {
                continue;
            }
            let wrap = |name: &str, entry: &Entry| self.style.wrap(name, entry, &wrapper);
            let add = |content: &[u8]| self.format.rewrite(content, self.table, &wrap);
            edits.add(self.what, &path, &add, &|content| self.without_wrappers(content, false));
        }
    }

    /// With `is_leaving`, a wrapper that the user has given options goes too, as its executable is about to.
    pub fn unwrap(&self, env: &Environment, scope: &Scope, is_leaving: bool, edits: &mut Edits) {
        let mut files = (self.files)(env, scope);
        if let Scope::User = scope {
            files = edits.files(self.what, files);
        }
        for path in files.iter().filter(|path| edits::may_name_backstep(path)) {
            edits.remove(self.what, path, &|content| self.without_wrappers(content, is_leaving));
        }
    }

    fn without_wrappers(&self, content: &[u8], drops_options: bool) -> anyhow::Result<Vec<u8>> {
        self.format.rewrite(content, self.table, &|_, entry| self.style.unwrap(entry, drops_options))
    }

    fn entries_in(&self, path: &Path) -> anyhow::Result<Vec<(String, Entry)>> {
        self.format.entries(&edits::read(path)?.unwrap_or_default(), self.table)
    }

    /// Those of a client started in `project`, strongest first. A file that cannot be read adds none.
    pub fn listed(&self, env: &Environment, project: &Path) -> Vec<Listed> {
        let files = [Scope::Project(project.to_owned()), Scope::User].map(|scope| (self.files)(env, &scope));
        let entries = files.concat().into_iter().flat_map(|path| self.entries_in(&path).unwrap_or_default());
        entries.map(|(name, entry)| Listed { name, launch: self.style.launch(&entry) }).collect()
    }

    pub fn examine(&self, env: &Environment, project: &Path) -> Vec<Check> {
        let mut checks = Vec::new();
        for (scope, setup) in
            [(Scope::Project(project.to_owned()), "setup --project"), (Scope::User, "setup")]
        {
            let next = format!("run `backstep {setup}`");
            for path in (self.files)(env, &scope) {
                let entries = self.entries_in(&path).unwrap_or_else(|error| {
                    let detail = format!("{}: {error:#}", path.display());
                    checks.push(Check::warning(self.what, detail, format!("repair that file, then {next}")));
                    Vec::new()
                });
                checks.extend(entries.iter().map(|(name, entry)| match self.style.standing(name, entry) {
                    Standing::Wrapped(program)
                        if program.starts_with('/') && !Path::new(program).exists() =>
                    {
                        Check::warning(
                            self.what,
                            format!("{name}: wrapped by an executable that is gone"),
                            &next,
                        )
                    }
                    Standing::Wrapped(_) => Check::passed(self.what, format!("{name}: wrapped")),
                    Standing::Left(why) => {
                        Check::passed(self.what, format!("{name}: only watched, since {why}"))
                    }
                    Standing::Bare => {
                        Check::warning(self.what, format!("{name}: watched, but not wrapped yet"), &next)
                    }
                }));
            }
        }
        checks
    }
}
