//! What only a person may do to Backstep itself.

use std::path::Path;

use backstep_intent::shell::is_backstep;

use crate::{Environment, Error, Result};

/// Clients set these for the commands that their agents run.
const SIGNS: [&str; 6] =
    ["CLAUDECODE", "CODEX_THREAD_ID", "CURSOR_AGENT", "GEMINI_CLI", "OPENCODE", "PI_CODING_AGENT"];

pub const CHANGE_REMOTE: &str = "change a git remote through Backstep";

/// The variable that shows this process to run inside an agent.
pub fn agents_sign(env: &Environment) -> Option<&'static str> {
    SIGNS.into_iter().find(|sign| env.var(sign).is_some())
}

/// Refuses Backstep's own command, run from a script inside an agent, where the agent would have to ask to type it.
pub fn vet_command(env: &Environment, args: &[String]) -> Result<()> {
    let argv = [&["backstep".to_owned()], args].concat();
    let Some((sign, reason)) = agents_sign(env).zip(needed(&[argv])) else { return Ok(()) };
    Err(Error::Refused(format!(
        "{reason} This seems to run inside one ({sign} is set); use a terminal of your own"
    )))
}

/// Why a shell command needs a person's yes. `programs` are those that reading it found.
pub fn needed_by(command: &str, programs: &[Vec<String>]) -> Option<String> {
    if programs.is_empty() {
        needed_by_text(command)
    } else {
        needed(programs).or_else(|| needed_by_code(command))
    }
}

/// Asking would only move the question, and a yes to it could be given without seeing the held call.
pub fn forbidden(programs: &[Vec<String>]) -> Option<String> {
    let approves = |args: &[String]| {
        args.iter().find(|arg| !arg.starts_with('-')).is_some_and(|verb| verb == "approve")
            && !args.iter().any(|arg| arg == "--help")
    };
    programs.iter().filter_map(|argv| arguments(argv)).any(approves).then(|| {
        "An agent cannot approve a held call. The user can, in a terminal of their own or in the dashboard.".into()
    })
}

fn arguments(argv: &[String]) -> Option<&[String]> {
    Some(&argv[argv.iter().take(2).position(|word| is_backstep(word))? + 1..])
}

fn needed(programs: &[Vec<String>]) -> Option<String> {
    programs.iter().find_map(|argv| {
        let args = arguments(argv)?;
        let has = |flag: &str| args.iter().any(|arg| arg == flag);
        let mut words = args.iter().map(String::as_str).filter(|arg| !arg.starts_with('-'));
        let deed = match (words.next()?, words.next()) {
            _ if has("--help") || has("--dry-run") => return None,
            ("undo" | "redo", _) if has("--remote") && has("--force") => {
                &format!("force an undo over later changes, and {CHANGE_REMOTE}")
            }
            ("undo" | "redo", _) if has("--remote") => CHANGE_REMOTE,
            ("undo" | "redo" | "restore" | "turns", _) if has("--force") => {
                "force an undo over later changes"
            }
            ("uninstall", _) if has("--delete-history") => "erase Backstep's history",
            ("purge" | "unpin", _) => "erase some of Backstep's history",
            ("gc", _) if args.iter().any(|arg| arg.starts_with("--max") || arg == "--held") => {
                "erase some of Backstep's history"
            }
            ("pause" | "uninstall", _) => "switch Backstep's protection off",
            ("connect", _) if has("--list") => return None,
            ("connect", _) => "change which databases Backstep connects to",
            ("wrap", _) if args.iter().any(|arg| arg.starts_with("--pg")) => "connect Backstep to a database",
            ("disconnect", _) => "take Backstep's protection off a database",
            ("unwrap", _) => "take Backstep's protection off the MCP servers",
            ("config", Some("set" | "reset")) => "change Backstep's settings",
            ("policy", Some("init" | "set")) => "change Backstep's policy",
            ("approve", _) => "approve a held call",
            ("hook", _) => "send Backstep an event, which can stand for something that the user typed",
            ("ui", _) => {
                "start Backstep's dashboard, whose address lets it approve calls and change the policy"
            }
            _ => return None,
        };
        Some(format!("The agent wants to {deed}. Only a person can agree to that."))
    })
}

/// The same from a command's raw words, for one that did not parse.
fn needed_by_text(command: &str) -> Option<String> {
    let words =
        |part: &str| part.split_whitespace().map(|word| word.trim_matches(['\'', '"']).to_owned()).collect();
    needed(&command.split([';', '&', '|', '\n', '(', ')']).map(words).collect::<Vec<_>>())
}

/// The same for code in a command, such as `node -e`, that uses the JS API.
fn needed_by_code(command: &str) -> Option<String> {
    let is_code =
        ["require(", "import"].iter().any(|word| command.contains(word)) && command.contains("backstep");
    let code = is_code.then(|| command.replace([' ', '"', '\''], ""))?;
    let signs = [
        ("remote:true", CHANGE_REMOTE),
        ("approve(", "approve a held call"),
        ("setPolicy(", "change Backstep's policy"),
    ];
    let (_, deed) = signs.into_iter().find(|(sign, _)| code.contains(sign))?;
    Some(format!("The agent wants to {deed}. Only a person can agree to that."))
}

/// Why a call that deletes the store, or writes in it, needs a person's yes.
pub fn for_store(store: &Path) -> String {
    format!(
        "The agent wants to change or delete {}, which holds Backstep's history and settings. \
         That cannot be undone. Only a person can agree to it.",
        store.display()
    )
}

pub fn for_policy(file: &Path) -> String {
    format!(
        "The agent wants to change or delete {}, which says what it may do. Only a person can agree to that.",
        file.display()
    )
}
