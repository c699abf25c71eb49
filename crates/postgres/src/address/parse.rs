//! From a connection string, a service file and the environment to libpq's keywords.
//!
//! No message quotes the text: a typo can put the password anywhere in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::bad;
use crate::Result;

type Settings = BTreeMap<String, String>;

const VARIABLES: [(&str, &str); 16] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("service", "PGSERVICE"),
];

/// Keywords that Backstep has no use for, such as an ORM's `pgbouncer`, are carried and ignored.
pub fn settings(text: &str, vars: &Settings, home: Option<&Path>) -> Result<Settings> {
    let given = match text.split_once("://").filter(|(scheme, _)| !scheme.contains('=')) {
        Some((scheme, rest)) if is_postgres(scheme) => url(rest)?,
        Some(_) => return Err(bad("a URL must start with postgres:// or postgresql://")),
        None if text.contains('=') => pairs(text)?,
        None if text.contains([':', '@']) => return Err(bad("it looks like a URL that lacks postgres://")),
        None => Settings::from_iter((!text.is_empty()).then(|| ("dbname".into(), text.into()))),
    };
    let mut settings: Settings = VARIABLES
        .iter()
        .filter_map(|(key, name)| Some((key.to_string(), vars.get(*name)?.clone())))
        .collect();
    if let Some(name) = given.get("service").or(settings.get("service")) {
        let file =
            vars.get("PGSERVICEFILE").map(PathBuf::from).or_else(|| Some(home?.join(".pg_service.conf")));
        let found = file.and_then(|file| service(&std::fs::read_to_string(file).ok()?, name));
        settings
            .extend(found.ok_or_else(|| bad("its service is not in PGSERVICEFILE or ~/.pg_service.conf"))?);
    }
    settings.extend(given);
    Ok(settings)
}

/// SQLAlchemy names a driver after a plus, and JDBC puts its own name first.
fn is_postgres(scheme: &str) -> bool {
    matches!(scheme.trim_start_matches("jdbc:").split('+').next(), Some("postgres" | "postgresql"))
}

fn url(rest: &str) -> Result<Settings> {
    let authority = &rest[..rest.find('/').unwrap_or(rest.len())];
    let (login, rest) = authority.rfind('@').map_or(("", rest), |at| (&rest[..at], &rest[at + 1..]));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (places, database) = rest.split_once('/').unwrap_or((rest, ""));
    if database.contains('@') {
        return Err(bad("there is an @ after the host; percent-encode any / ? # or @ in the password"));
    }
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (mut hosts, mut ports) = (Vec::new(), Vec::new());
    for place in places.split(',') {
        let (host, port) = match place.strip_prefix('[') {
            Some(inside) => {
                inside.split_once(']').ok_or_else(|| bad("an IPv6 address lacks its closing ]"))?
            }
            None => place.split_once(':').unwrap_or((place, "")),
        };
        hosts.push(host);
        ports.push(port.trim_start_matches(':'));
    }
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let parts =
        [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)];
    let mut settings = Settings::new();
    for (key, value) in parts.into_iter().filter(|(_, value)| !value.is_empty()) {
        settings.insert(key.to_owned(), decode(value)?);
    }
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let (key, value) = parameter.split_once('=').ok_or_else(|| bad("a parameter after ? lacks its ="))?;
        settings.insert(decode(key)?, decode(value)?);
    }
    Ok(settings)
}

fn decode(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    Ok(decoded.map_err(|_| bad("a percent-encoded part is not UTF-8; write a plain % as %25"))?.into_owned())
}

fn pairs(text: &str) -> Result<Settings> {
    let (mut settings, mut rest) = (Settings::new(), text);
    while !rest.is_empty() {
        let (key, after) = rest
            .split_once('=')
            .filter(|(key, _)| !key.trim().contains(char::is_whitespace))
            .ok_or_else(|| bad("a word lacks its =; put a value with spaces in single quotes"))?;
        let after = after.trim_start();
        let is_quoted = after.starts_with('\'');
        let (mut value, mut characters) = (String::new(), after[usize::from(is_quoted)..].chars());
        loop {
            match characters.next() {
                Some('\\') => value.extend(characters.next()),
                Some('\'') if is_quoted => break,
                None if is_quoted => return Err(bad("a quoted value lacks its closing quote")),
                Some(character) if is_quoted || !character.is_whitespace() => value.push(character),
                _ => break,
            }
        }
        settings.insert(key.trim().to_owned(), value);
        rest = characters.as_str().trim_start();
    }
    // Otherwise any `NAME=value` would mean the default database.
    if !VARIABLES.iter().any(|(key, _)| settings.contains_key(*key)) {
        return Err(bad("it is no URL, and has none of host=, dbname= and user="));
    }
    Ok(settings)
}

fn service(file: &str, name: &str) -> Option<Settings> {
    let mut lines = file.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    lines.find(|line| *line == format!("[{name}]"))?;
    let section = lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    Some(section.map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned())).collect())
}
