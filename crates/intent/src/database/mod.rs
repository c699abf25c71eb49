//! Whether a shell command looks like database work, and which database it names.

mod clients;
mod dotenv;

use std::path::Path;
use std::sync::LazyLock;

use bstr::ByteSlice;
use serde::Deserialize;

pub use self::clients::urls_in;
pub use self::dotenv::connection_strings;
use crate::shell::World;

const MAX_SCRIPT: usize = 256 << 10;
const MAX_SCRIPTS: usize = 16;
const SCRIPT_ENDINGS: [&str; 9] = ["js", "mjs", "cjs", "ts", "mts", "py", "rb", "php", "sh"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Signs {
    clients: Vec<String>,
    words: Vec<String>,
    tests: Vec<String>,
    code: Vec<String>,
    drops: Vec<String>,
    drops_local: Vec<String>,
}

static SIGNS: LazyLock<Signs> =
    LazyLock::new(|| toml::from_str(include_str!("signs.toml")).expect("the tests read this file"));

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DatabaseWork {
    /// It runs a database's client, an ORM's command line or a migration tool.
    pub runs_client: bool,
    /// That, or a script or tests that may lead to the database.
    pub is_likely: bool,
    pub may_drop: bool,
    /// It may destroy a database on this machine, as removing its container does.
    pub may_drop_local: bool,
    /// All the SQL that it sends, where that is known.
    pub sql: Option<String>,
    /// Connection strings for the databases that it names. They may hold passwords.
    pub aims: Vec<String>,
}

/// `programs` are those that reading `command` found.
pub fn read(command: &str, programs: &[Vec<String>], cwd: &Path, world: &dyn World) -> DatabaseWork {
    let matches = |phrases: &[String]| {
        programs.iter().any(|argv| phrases.iter().any(|phrase| has_phrase(argv, phrase)))
    };
    let arguments = || programs.iter().flatten();
    let has_word = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric())
            .any(|word| SIGNS.words.iter().any(|sign| sign.eq_ignore_ascii_case(word)))
    };
    let has_code = |code: &[u8]| SIGNS.code.iter().any(|sign| code.contains_str(sign));
    let is_script =
        |word: &&String| word.rsplit_once('.').is_some_and(|(_, ending)| SCRIPT_ENDINGS.contains(&ending));
    let mut scripts = arguments()
        .filter(is_script)
        .take(MAX_SCRIPTS)
        .filter_map(|file| world.read(&cwd.join(file), MAX_SCRIPT));
    let (runs_client, may_drop_local) = (matches(&SIGNS.clients), matches(&SIGNS.drops_local));
    let says_drop = |text: &str| {
        let lower = text.to_ascii_lowercase();
        lower
            .split("drop")
            .skip(1)
            .any(|rest| rest.starts_with(char::is_whitespace) && rest.trim_start().starts_with("database"))
    };
    let may_drop = matches(&SIGNS.drops)
        || runs_client && (says_drop(command) || arguments().any(|word| says_drop(word)));
    DatabaseWork {
        runs_client,
        is_likely: runs_client
            || may_drop
            || matches(&SIGNS.tests)
            || has_code(command.as_bytes())
            // What does not parse has no programs.
            || programs.is_empty() && has_word(command)
            || arguments().any(|word| has_word(word))
            || scripts.any(|code| has_code(&code)),
        may_drop,
        may_drop_local,
        sql: if let [only] = programs { clients::sql_of(only) } else { None },
        aims: clients::aims(command, programs),
    }
}

fn has_phrase(argv: &[String], phrase: &str) -> bool {
    let mut words = argv.iter().map(|word| bare(word));
    phrase.split(' ').all(|wanted| {
        words.any(|word| {
            wanted
                .split('|')
                .any(|one| one.strip_suffix('*').map_or(word == one, |start| word.starts_with(start)))
        })
    })
}

/// A program's name without its folder or version, as in `./bin/rails` and `prisma@6`.
fn bare(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    name.split_once('@').map_or(name, |(name, _)| name)
}
