//! What a person types or pastes in order to connect.

use super::{as_ref, is_ref, refs_in};

const API_KEYS: [&str; 3] = ["eyJ", "sb_secret_", "sb_publishable_"];
const AN_API_KEY: &str = "that is one of the project's API keys, which cannot log in to its database; give the \
    connection string from the dashboard's \"Connect\", or an access token, which starts with sbp_";
const UNKNOWN: &str = "that is neither a connection string nor an access token, which starts with sbp_";

/// It has no `Debug`, since it may hold a secret.
#[derive(PartialEq, Eq)]
pub enum Given<'a> {
    Ref(String),
    Token(&'a str),
    ConnectionString(&'a str),
}

impl<'a> Given<'a> {
    /// What is not recognised is refused, so that a password is never sent as if it were a token.
    pub fn read(text: &'a str) -> Result<Self, &'static str> {
        let words = || text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
        let is_web = |before: &str| before.ends_with("https") || before.ends_with("http");
        if !text.rsplit("://").skip(1).all(is_web) {
            Ok(Self::ConnectionString(text))
        } else if let Some(token) = words().find(|word| word.starts_with("sbp_")) {
            Ok(Self::Token(token))
        } else if words().any(|word| API_KEYS.iter().any(|start| word.starts_with(start))) {
            Err(AN_API_KEY)
        } else if text.contains('=') && !text.contains("://") {
            Ok(Self::ConnectionString(text))
        } else {
            ref_in_address(text).map(Self::Ref).ok_or(UNKNOWN)
        }
    }
}

/// A ref, or the address of a project, of its dashboard or of its MCP server.
pub fn ref_in_name(text: &str) -> Option<String> {
    as_ref(text).or_else(|| ref_in_address(text))
}

fn ref_in_address(text: &str) -> Option<String> {
    let in_dashboard =
        || text.split_once("/project/")?.1.split(['/', '?', '#']).next().filter(|name| is_ref(name));
    refs_in(text).into_iter().next().or_else(|| in_dashboard().map(Into::into))
}

/// Whether the dashboard's `[YOUR-PASSWORD]`, a `${NAME}` that was not filled in, or the like, still stands for the password.
pub fn has_placeholder(url: &str) -> bool {
    let lower = url.to_ascii_lowercase().replace('_', "-");
    let is_unfilled = lower.split_once(":${").is_some_and(|(_, rest)| rest.contains("}@"));
    is_unfilled
        || ["your-password", "your-db-password", "[password]", "<password>"]
            .iter()
            .any(|sign| lower.contains(sign))
}
