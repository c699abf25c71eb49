//! For `doctor`: how each server that the client would start in a project is protected.

use std::collections::BTreeSet;
use std::path::Path;

use backstep_engine::Environment;

use super::entry::{self, Entry, Ours};
use super::judge::Judge;
use super::project::Project;
use super::{SERVERS, reach, read_object, state_file};
use crate::Check;

const NAME: &str = "MCP server";

pub fn examine(env: &Environment, folder: &Path) -> Vec<Check> {
    const REPAIR: &str = "repair that file, then run `backstep setup`";
    let file = state_file::path(env);
    let state = match read_object(&file) {
        Ok(state) => state,
        Err(error) => return vec![Check::warning(SERVERS, format!("{}: {error:#}", file.display()), REPAIR)],
    };
    let (project, judge, reach) =
        (Project::seen_from(folder, env, &state), Judge::new(env), reach::of(env, &file));
    let local = state_file::entries(&state["projects"][&project.key]).map(|server| ("local", server));
    let shared = project.servers.iter().map(|(name, entry)| ("project", (name.as_str(), entry)));
    let user = state_file::entries(&state).map(|server| ("user", server));

    let mut checks = Vec::new();
    if !project.servers.is_empty() || project.problems.iter().any(|problem| problem.contains(".mcp.json")) {
        checks.extend(project.problems.iter().map(|problem| Check::warning(SERVERS, problem, REPAIR)));
    }
    let mut taken = BTreeSet::new();
    for (scope, (name, entry)) in local.chain(shared).chain(user) {
        let is_refused = scope == "project" && !project.approves(name);
        // Only the strongest entry of a name starts.
        if taken.contains(name) {
            continue;
        }
        taken.extend((!is_refused).then_some(name));
        let scope = if entry::ours(entry) == Some(Ours::Shadow) { "project" } else { scope };
        let say = |standing: &str| format!("{name} ({scope}): {standing}");
        let objection = match scope {
            "project" => judge.original(&project, name).err(),
            _ => judge.objection(name, entry),
        };
        checks.push(match (entry::ours(entry), objection) {
            _ if is_refused => Check::passed(NAME, say("left alone, since it is not approved")),
            (Some(Ours::OwnServer), _) => Check::passed(NAME, say("left alone, since it is Backstep's own")),
            (Some(_), _) if is_missing(entry) => Check::warning(
                NAME,
                say("wrapped by an executable that is gone"),
                "run `backstep setup`, or `backstep unwrap`",
            ),
            (Some(Ours::Shadow), Some(reason)) => Check::warning(
                NAME,
                say(&format!("its shadow will not start, since {reason}")),
                "start Claude Code, or run `backstep setup`, to remove the shadow",
            ),
            (Some(Ours::WrappedByHand), _) => Check::passed(NAME, say("wrapped by hand")),
            (Some(_), _) => Check::passed(NAME, say("wrapped")),
            (None, Some(reason)) => Check::passed(NAME, say(&format!("watched by the mod, since {reason}"))),
            (None, None) if reach.covers((scope != "user").then_some(&project.key)) => {
                Check::warning(NAME, say("not wrapped yet"), "start Claude Code, or run `backstep setup`")
            }
            (None, None) => {
                Check::warning(NAME, say("watched by the mod, since wrapping is off"), "run `backstep setup`")
            }
        });
    }
    checks
}

fn is_missing(entry: &Entry) -> bool {
    let command = entry.get("command").and_then(|command| command.as_str()).map(Path::new);
    command.is_some_and(|path| path.is_absolute() && !path.exists())
}
