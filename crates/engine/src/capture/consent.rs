//! What only a person may do to Backstep itself.

use std::path::Path;

pub const CHANGE_REMOTE: &str = "change a git remote through Backstep";

/// Why the call needs a person's yes, if one of its programs is such a command.
pub fn needed(programs: &[Vec<String>]) -> Option<String> {
    programs.iter().find_map(|argv| {
        let at = argv.iter().take(2).position(|word| is_backstep(word))?;
        let args = &argv[at + 1..];
        let has = |flag: &str| args.iter().any(|arg| arg == flag);
        let mut words = args.iter().map(String::as_str).filter(|arg| !arg.starts_with('-'));
        let deed = match (words.next()?, words.next()) {
            _ if has("--help") || has("--dry-run") => return None,
            ("undo" | "redo", _) if has("--remote") && has("--force") => {
                &format!("force an undo over later changes, and {CHANGE_REMOTE}")
            }
            ("undo" | "redo", _) if has("--remote") => CHANGE_REMOTE,
            ("undo" | "redo" | "restore", _) if has("--force") => "force an undo over later changes",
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
            _ => return None,
        };
        Some(format!("The agent wants to {deed}. Only a person can agree to that."))
    })
}

/// The same from a command's raw words, for one that did not parse.
pub fn needed_by_text(command: &str) -> Option<String> {
    let words =
        |part: &str| part.split_whitespace().map(|word| word.trim_matches(['\'', '"']).to_owned()).collect();
    needed(&command.split([';', '&', '|', '\n', '(', ')']).map(words).collect::<Vec<_>>())
}

/// The same for code in a command, such as `node -e`, that uses the JS API.
pub fn needed_by_code(command: &str) -> Option<String> {
    let is_code =
        ["require(", "import"].iter().any(|word| command.contains(word)) && command.contains("backstep");
    (is_code && command.replace([' ', '"', '\''], "").contains("remote:true"))
        .then(|| format!("The agent wants to {CHANGE_REMOTE}. Only a person can agree to that."))
}

/// Why a call that deletes the store, or writes in it, needs a person's yes.
pub fn for_store(store: &Path) -> String {
    format!(
        "The agent wants to change or delete {}, which holds Backstep's history and settings. \
         That cannot be undone. Only a person can agree to it.",
        store.display()
    )
}

fn is_backstep(word: &str) -> bool {
    let name = Path::new(word).file_name().and_then(|name| name.to_str()).unwrap_or(word);
    name.split(['.', '@']).next() == Some("backstep")
}
