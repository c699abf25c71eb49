//! The arguments of Postgres's own clients.

use std::collections::BTreeMap;

use super::bare;

/// Options that take a value, with the libpq setting or other meaning of those that matter here.
const VALUED: [(&str, &str, &str); 14] = [
    ("-h", "--host", "host"),
    ("-p", "--port", "port"),
    ("-U", "--username", "user"),
    ("-d", "--dbname", "dbname"),
    ("-c", "--command", "command"),
    ("-f", "--file", "file"),
    ("-v", "--set", ""),
    ("-v", "--variable", ""),
    ("-o", "--output", ""),
    ("-F", "--field-separator", ""),
    ("-P", "--pset", ""),
    ("-R", "--record-separator", ""),
    ("-L", "--log-file", ""),
    ("-T", "--maintenance-db", ""),
];

/// `(meaning, value)` for each option of psql or dropdb. The first operand is the database.
fn options(argv: &[String]) -> Option<Vec<(&'static str, &str)>> {
    let program = bare(argv.first()?);
    let takes = |meaning: &str| program == "psql" || meaning != "file";
    if !["psql", "dropdb"].contains(&program) {
        return None;
    }
    let (mut found, mut words) = (Vec::new(), argv[1..].iter().map(String::as_str));
    while let Some(word) = words.next() {
        let option = if word.starts_with("--") {
            let (name, value) = word.split_once('=').unwrap_or((word, ""));
            VALUED.iter().find(|(_, long, _)| *long == name).map(|(.., meaning)| (*meaning, value))
        } else if let Some(letters) = word.strip_prefix('-') {
            letters.char_indices().find_map(|(at, letter)| {
                let (.., meaning) =
                    VALUED.iter().find(|(short, _, meaning)| short.ends_with(letter) && takes(meaning))?;
                Some((*meaning, &letters[at + 1..]))
            })
        } else {
            found.push((
                if found.iter().any(|(meaning, _)| *meaning == "dbname") { "user" } else { "dbname" },
                word,
            ));
            None
        };
        found.extend(option.map(|(meaning, value)| {
            (meaning, if value.is_empty() { words.next().unwrap_or("") } else { value })
        }));
    }
    Some(found)
}

/// What psql is given with `-c`, if that is all that it runs.
pub fn sql_of(argv: &[String]) -> Option<String> {
    let options = options(argv)?;
    let commands: Vec<_> =
        options.iter().filter(|(meaning, _)| *meaning == "command").map(|(_, sql)| *sql).collect();
    let describes = |command: &str| {
        let name = command.split_whitespace().next().unwrap_or_default();
        (name.starts_with(r"\d") || [r"\l", r"\l+", r"\x", r"\conninfo"].contains(&name))
            && !command[1..].contains(['\\', '`'])
    };
    let sql: Vec<_> = commands.iter().copied().filter(|command| !describes(command)).collect();
    let is_all = !commands.is_empty()
        && options.iter().all(|(meaning, _)| *meaning != "file")
        && commands.iter().all(|command| !command.contains(crate::shell::UNKNOWN))
        && sql.iter().all(|sql| !sql.starts_with('\\'));
    // On a line of its own, a semicolon cannot be part of a comment.
    is_all.then(|| sql.join("\n;\n"))
}

pub fn urls_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`;<>|()".contains(c));
    words.filter_map(|word| Some(&word[word.find("postgres://").or_else(|| word.find("postgresql://"))?..]))
}

pub fn aims(command: &str, programs: &[Vec<String>]) -> Vec<String> {
    let texts = programs.iter().flatten().map(String::as_str).chain([command]);
    let mut aims: Vec<String> = texts.flat_map(urls_in).map(Into::into).collect();
    let assigned = |variable: &str| command.split_whitespace().find_map(|word| word.strip_prefix(variable));
    for options in programs.iter().filter_map(|argv| options(argv)) {
        let variables =
            [("host", "PGHOST="), ("port", "PGPORT="), ("user", "PGUSER="), ("dbname", "PGDATABASE=")];
        let mut settings: BTreeMap<_, _> = variables
            .iter()
            .filter_map(|(key, name)| Some((*key, assigned(name)?.trim_matches(['"', '\'', ';']))))
            .collect();
        settings.extend(
            options.into_iter().filter(|(meaning, _)| variables.iter().any(|(key, _)| key == meaning)),
        );
        match settings.get("dbname") {
            Some(name) if name.contains("://") => {}
            Some(pairs) if pairs.contains('=') => aims.push(pairs.to_string()),
            Some(_) => {
                aims.push(settings.iter().map(|(key, value)| pair(key, value)).collect::<Vec<_>>().join(" "));
            }
            None => {}
        }
    }
    aims.retain(|aim| !aim.contains(['$', crate::shell::UNKNOWN]));
    aims.sort();
    aims.dedup();
    aims
}

/// One of libpq's `key=value` settings.
pub fn pair(key: &str, value: &str) -> String {
    format!("{key}='{}'", value.replace('\\', r"\\").replace('\'', r"\'"))
}
