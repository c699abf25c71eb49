//! A remote server's entry as options and variables of the wrapper, and back. The client goes on filling in its own
//! references, since it treats a variable's value as it does a header's.

use serde_json::{Map, Value, json};

use super::entry::{Entry, Style};
use super::{HEADER, MARK, URL, lacks_key};

/// Keys that mean the same for a local server. Any other may be one that only the client can act on.
const NEUTRAL: &str = "enabled disabled required timeout startup_timeout_sec startup_timeout_ms tool_timeout_sec trust \
    description includeTools excludeTools enabled_tools disabled_tools tools default_tools_approval_mode exposure \
    toolExposure protocol";
const BEARER: &str = "bearer_token_env_var";
const FROM_VARIABLES: &str = "env_http_headers";
/// Codex gives a server only the variables that its entry lists.
const NETWORK: [&str; 7] =
    ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE"];

fn headers_key(style: Style) -> &'static str {
    if style == Style::Codex { "http_headers" } else { "headers" }
}

/// With the key that holds it.
pub fn url(entry: &Entry) -> Option<(&'static str, &str)> {
    ["httpUrl", "url"].into_iter().find_map(|key| Some((key, entry.get(key)?.as_str()?)))
}

pub fn pairs<'a>(entry: &'a Entry, key: &str) -> Option<Vec<(&'a str, &'a str)>> {
    let Some(table) = entry.get(key) else { return Some(Vec::new()) };
    table.as_object()?.iter().map(|(name, value)| Some((name.as_str(), value.as_str()?))).collect()
}

pub fn objection(style: Style, entry: &Entry) -> Option<&'static str> {
    let headers = pairs(entry, headers_key(style)).zip(pairs(entry, FROM_VARIABLES));
    let (Some((key, url)), Some((given, named))) = (url(entry), headers) else {
        return Some("it is not an entry that Backstep can read");
    };
    let is_understood = |name: &String| {
        [key, "type", headers_key(style), BEARER, FROM_VARIABLES].contains(&name.as_str())
            || NEUTRAL.split_whitespace().any(|neutral| neutral == name)
    };
    if style == Style::LocalOnly {
        return Some("it is a remote server");
    }
    if !entry.keys().all(is_understood) {
        return Some("its entry has settings that only the client can act on");
    }
    let bearer = entry.get(BEARER).and_then(Value::as_str).map(|name| ("authorization", name));
    lacks_key(url, &[given, named, Vec::from_iter(bearer)].concat())
}

/// Moves all that says how the server is reached into the entry's variables, and gives the wrapper's options.
pub fn into_options(style: Style, entry: &mut Entry) -> Option<Vec<String>> {
    let remote = entry.clone();
    let (key, url) = url(&remote)?;
    let mut variables = Map::from_iter([(URL.to_owned(), json!(url))]);
    let (mut headers, mut passed_on) = (Vec::new(), NETWORK.to_vec());
    for (number, (header, value)) in (1..).zip(pairs(&remote, headers_key(style))?) {
        headers.push(format!("{header}: ${{{HEADER}{number}}}"));
        variables.insert(format!("{HEADER}{number}"), json!(value));
    }
    for (header, name) in pairs(&remote, FROM_VARIABLES)? {
        headers.push(format!("{header}: ${{{name}:-}}"));
        passed_on.push(name);
    }
    if let Some(name) = remote.get(BEARER).and_then(Value::as_str) {
        headers.push(format!("Authorization: Bearer ${{{name}}}"));
        passed_on.push(name);
    }
    let kind = remote.get("type").and_then(Value::as_str);
    variables.insert(MARK.into(), json!(format!("{key} {}", kind.unwrap_or_default()).trim_end()));
    entry.retain(|name, _| {
        ![key, "type", headers_key(style), BEARER, FROM_VARIABLES].contains(&name.as_str())
    });
    entry.insert(style.variables_key().into(), variables.into());
    match style {
        Style::OpenCode => entry.insert("type".into(), json!("local")),
        Style::Codex => entry.insert("env_vars".into(), json!(passed_on)),
        _ => None,
    };
    let headers = headers.into_iter().flat_map(|header| ["--header".to_owned(), header]);
    Some(["--url".to_owned(), format!("${{{URL}}}")].into_iter().chain(headers).collect())
}

pub fn from_options(style: Style, entry: &mut Entry, mark: &str, options: &[&str]) -> Option<()> {
    let wrapped = entry.clone();
    entry.retain(|name, _| {
        !["type", "command", "args", "env_vars", style.variables_key()].contains(&name.as_str())
    });
    let (key, kind) = mark.split_once(' ').map_or((mark, None), |(key, kind)| (key, Some(kind)));
    entry.extend(kind.map(|kind| ("type".to_owned(), json!(kind))));
    entry.insert(key.into(), json!(style.variable(&wrapped, URL)?));
    for option in options.windows(2).filter(|option| option[0] == "--header") {
        let (header, value) = option[1].split_once(": ")?;
        let name = value.split_once("${").and_then(|(_, name)| name.strip_suffix('}')).unwrap_or_default();
        let (table, value) = match (style.variable(&wrapped, name), name.strip_suffix(":-")) {
            (Some(value), _) => (headers_key(style), value),
            (_, Some(name)) if style == Style::Codex => (FROM_VARIABLES, name),
            _ if style == Style::Codex && value.starts_with("Bearer ${") => {
                entry.insert(BEARER.into(), json!(name));
                continue;
            }
            _ => (headers_key(style), value),
        };
        entry.entry(table).or_insert_with(|| json!({}))[header] = json!(value);
    }
    Some(())
}
