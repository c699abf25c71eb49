//! Which servers are wrapped, and why the others are not.

use std::collections::BTreeSet;

use backstep_engine::Environment;

use super::entry::{self, Entry, Ours, Transport};
use super::project::{self, Project};
use super::{read_object, sign_in};
use crate::Scope;
use crate::claude_code::settings;

const POLICY: &str = "your settings allow or deny servers by command or URL, which a wrapper would hide";

pub struct Judge {
    signed_in: BTreeSet<String>,
    has_policy: bool,
}

impl Judge {
    pub fn new(env: &Environment) -> Self {
        let everywhere = [settings::managed_path(), settings::path(env, &Scope::User)];
        let has_policy =
            everywhere.iter().any(|path| read_object(path).is_ok_and(|all| project::is_policy(&all)));
        Self { signed_in: sign_in::known(env), has_policy }
    }

    /// Why an entry that does not start Backstep must stay as it is.
    pub fn objection(&self, name: &str, entry: &Entry) -> Option<String> {
        if entry::variable(entry, "BACKSTEP_WRAP") == Some("off") {
            return Some("its BACKSTEP_WRAP is off".into());
        }
        match entry::transport(entry).filter(|_| !name.is_empty() && !name.contains("${")) {
            None => Some("it is not a stdio, http or sse entry that Backstep can read".into()),
            Some(_) if self.has_policy => Some(POLICY.into()),
            Some(Transport::Child { .. }) => None,
            Some(Transport::Remote { .. }) if self.signed_in.contains(name) => {
                Some("Claude Code signs in to it".into())
            }
            Some(Transport::Remote { url, headers }) => sign_in::reason(entry, url, &headers),
        }
    }

    /// The project's entry of this name if a shadow may run it, or else why not.
    pub fn original<'a>(&self, project: &'a Project, name: &str) -> Result<&'a Entry, String> {
        if let Some(problem) = project.problems.first() {
            return Err(problem.clone());
        }
        let entry = project.servers.get(name).ok_or("it is not in .mcp.json")?;
        match entry::ours(entry) {
            Some(Ours::OwnServer) => Err("it is Backstep's own server".into()),
            Some(_) => Err("it is already wrapped".into()),
            None if !project.approves(name) => Err("it is not approved in this project".into()),
            None if project.has_policy() => Err(POLICY.into()),
            None => self.objection(name, entry).map_or(Ok(entry), Err),
        }
    }
}
