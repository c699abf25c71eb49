//! One pass over a text, word by word. No pattern is compiled, since this runs in every hook.

use std::borrow::Cow;
use std::ops::Range;

use super::HIDDEN;
use super::names::names_secret;
use super::tokens::token_length;

/// Stands for the program in `supabase secrets set A=b` and the like, where every value is one.
const SETS_SECRETS: &str = "secrets set";

/// Replaces each secret, and nothing around it, with `[redacted]`.
pub fn redact(text: &str) -> Cow<'_, str> {
    let (mut out, mut copied, mut at) = (String::new(), 0, 0);
    let mut program = "";
    while let Some(start) = text[at..].find(is_word).map(|offset| at + offset) {
        if text[at..start].contains(['\n', ';', '|', '&']) && !text[at..start].contains("\\\n") {
            program = "";
        }
        let end = text[start..].find(|c| !is_word(c)).map_or(text.len(), |length| start + length);
        let word = &text[start..end];
        if matches!(
            word,
            "mysql" | "mysqldump" | "mysqladmin" | "mariadb" | "curl" | "sshpass" | "redis-cli" | "login"
        ) || word == "supabase" && text[end..].starts_with([' ', '@'])
        {
            program = word;
        } else if word == "set" && ["secrets ", "config:"].iter().any(|group| text[..start].ends_with(group))
        {
            program = SETS_SECRETS;
        }
        at = end;
        let found = private_key(text, start..end)
            .or_else(|| url_password(text, end))
            .or_else(|| after_keyword(text, start..end))
            .or_else(|| by_program(text, start..end, program))
            .or_else(|| named_value(text, start..end))
            .or_else(|| shaped_token(text, start..end));
        if let Some(secret) = found.filter(|secret| !secret.is_empty()) {
            // What is kept before the secret, such as a URL's user, may itself be a token.
            out.push_str(&text[copied..end.min(secret.start)]);
            out.push_str(&redact(&text[end.min(secret.start)..secret.start]));
            out.push_str(HIDDEN);
            (copied, at) = (secret.end, secret.end.max(end));
        }
    }
    if copied == 0 { text.into() } else { (out + &text[copied..]).into() }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

fn skip_blanks(text: &str, at: usize) -> usize {
    text.len() - text[at..].trim_start_matches([' ', '\t']).len()
}

/// The value that starts at `at`: the inside of its quotes, or the text up to a separator.
/// References such as `$TOKEN` hide nothing, and are left.
fn value(text: &str, at: usize, ends: &[char]) -> Option<Range<usize>> {
    let rest = &text[at..];
    let quote = ["\\\"", "\"", "'"].into_iter().find(|quote| rest.starts_with(quote)).unwrap_or_default();
    let body = &rest[quote.len()..];
    // A quote that only closes the string around `KEY=` opens no value.
    let closing = (!quote.is_empty() && !body.starts_with([' ', ';', ')']))
        .then(|| closing_quote(body, quote))
        .flatten();
    let is_end = |c: char| c.is_whitespace() || "\"'`;&|<>)".contains(c) || ends.contains(&c);
    let length = closing
        .unwrap_or_else(|| body[..body.find(is_end).unwrap_or(body.len())].trim_end_matches('\\').len());
    let found = &body[..length];
    let names_variable =
        |name: &str| name.starts_with(['{', '(']) || !name.contains(|c: char| c.is_lowercase() || c == '$');
    let is_reference = quote != "'" && found.strip_prefix('$').is_some_and(names_variable);
    let is_blank =
        ["", "true", "false", "null", "None", "undefined"].contains(&found) || body.starts_with(HIDDEN);
    (!is_reference && !is_blank).then(|| at + quote.len()..at + quote.len() + length)
}

fn closing_quote(body: &str, quote: &str) -> Option<usize> {
    let mut ends = body.match_indices(quote).map(|(at, _)| at);
    ends.find(|at| quote != "\"" || !body[..*at].ends_with('\\')).filter(|at| !body[..*at].contains('\n'))
}

fn shaped_token(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let after_separators = text[word.clone()].match_indices(['-', '.']).map(|(at, _)| word.start + at + 1);
    // `\nghp_…` in an escaped string.
    let after_escape = text[..word.start].ends_with('\\').then_some(word.start + 1);
    let mut starts = std::iter::once(word.start).chain(after_escape).chain(after_separators.take(8));
    starts.find_map(|start| Some(start..start + token_length(&text[start..word.end])?))
}

/// The body between the `BEGIN` and `END` lines.
fn private_key(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    if !text[word.clone()].ends_with("-----BEGIN") {
        return None;
    }
    let (label, body) = text[word.end..].split_once("-----")?;
    if !label.contains("PRIVATE KEY") || label.len() > 40 {
        return None;
    }
    let start = text.len() - body.trim_start().len();
    let body = &text[start..];
    let is_key = |c: char| c.is_ascii_alphanumeric() || "+/=_-\\\r\n".contains(c);
    // Two markers with commands between them, as in a pair of searches, enclose no key.
    let end = body.find("-----END").filter(|end| !body[..*end].contains([';', '|', '&']));
    let length = end.or_else(|| body.find(|c| !is_key(c))).unwrap_or(body.len());
    (!body.starts_with(HIDDEN)).then(|| start..start + body[..length].trim_end().len())
}

fn url_password(text: &str, scheme_end: usize) -> Option<Range<usize>> {
    let rest = text[scheme_end..].strip_prefix("://")?;
    let url = &rest[..rest.find(|c: char| c.is_whitespace() || "\"'`<>".contains(c)).unwrap_or(rest.len())];
    let (user, after) = url.split_once(':').filter(|(user, _)| !user.contains(['/', '[']))?;
    // Passwords are often left unescaped, but `host:8080/@scope` holds none.
    let is_port =
        after.split(['/', '?']).next().is_some_and(|port| port.bytes().all(|byte| byte.is_ascii_digit()));
    let precedes_host = |at: &usize| {
        let host = after[at + 1..].split(['/', '?', ';', ',']).next().unwrap_or_default();
        !host.contains('@') && (host.contains(['.', ':']) || host == "localhost")
    };
    let mut signs = after.match_indices('@').map(|(at, _)| at).take(16);
    let password = &after[..signs.find(precedes_host).or(after.rfind('@')).filter(|_| !is_port)?];
    let start = scheme_end + 3 + user.len() + 1;
    (!password.starts_with('$') && password != HIDDEN).then(|| start..start + password.len())
}

/// `Authorization: …`, `Cookie: …`, `Bearer …`, and SQL's `PASSWORD '…'`.
fn after_keyword(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let is = |keyword: &str| text[word.clone()].eq_ignore_ascii_case(keyword);
    let next = skip_blanks(text, word.end);
    if is("bearer") && next > word.end {
        return value(text, next, &[','])
            .filter(|token| token.len() >= 16 || text[token.clone()].contains(|c: char| c.is_ascii_digit()));
    }
    let identified_by = is("by")
        && text[..word.start]
            .trim_end()
            .as_bytes()
            .rchunks(10)
            .next()
            .is_some_and(|last| last.eq_ignore_ascii_case(b"identified"));
    if (is("password") || identified_by) && next > word.end && text[next..].starts_with('\'') {
        return value(text, next, &[]);
    }
    let is_cookie = is("cookie") || is("set-cookie");
    if !is_cookie && !is("authorization") && !is("proxy-authorization") {
        return None;
    }
    let rest = text[word.end..].trim_start_matches(['\\', '"', '\'']).strip_prefix([':', '='])?;
    let rest = rest.trim_start_matches([' ', '\\', '"', '\'']);
    let start = text.len() - rest.len();
    if is_cookie {
        let cookies = &rest[..rest.find(['"', '\'', '\n', '\\']).unwrap_or(rest.len())];
        let pairs = cookies.split_inclusive(' ').take_while(|pair| pair.contains('='));
        return Some(start..start + cookies[..pairs.map(str::len).sum()].trim_end().len());
    }
    let is_scheme = |scheme: &&str| {
        ["bearer", "basic", "token", "digest", "apikey", "bot"]
            .iter()
            .any(|known| scheme.eq_ignore_ascii_case(known))
    };
    let scheme = rest.split(' ').next().filter(is_scheme).unwrap_or_default();
    value(text, skip_blanks(text, start + scheme.len()), &[','])
}

/// Arguments that hold a password for one program and something harmless for others.
fn by_program(text: &str, word: Range<usize>, program: &str) -> Option<Range<usize>> {
    let next = skip_blanks(text, word.end);
    match (program, &text[word.clone()]) {
        ("sshpass" | "login", "-p") | ("redis-cli", "-a") => value(text, next, &[]),
        ("supabase", "-p") => value(text, next + usize::from(text[next..].starts_with('=')), &[]),
        (SETS_SECRETS, name) if !name.starts_with('-') && text[word.end..].starts_with('=') => {
            value(text, word.end + 1, &[])
        }
        ("curl", "-u" | "--user") => {
            let pair = value(text, next + usize::from(text[next..].starts_with('=')), &[])?;
            let start = pair.start + text[pair.clone()].find(':')? + 1;
            value(text, start, &[]).map(|_| start..pair.end)
        }
        (_, option) if option.starts_with("-p") && (program.starts_with('m') || program == "sshpass") => {
            value(text, word.start + 2, &[])
        }
        _ => None,
    }
}

/// Where a value starts that comes wrapped, as in Firestore's `{"stringValue": "…"}`.
fn inside_wrappers(text: &str, start: usize) -> usize {
    let inside = |&at: &usize| {
        let key = text[at..].strip_prefix('{')?.trim_start().strip_prefix('"')?;
        let (key, rest) = key.split_at(key.find(|c| !is_word(c))?);
        let rest = rest.strip_prefix("\":").filter(|_| key == "value" || key.ends_with("Value"))?;
        Some(skip_blanks(text, text.len() - rest.len()))
    };
    std::iter::successors(Some(start), inside).last().unwrap_or(start)
}

/// `KEY=value`, `--password value`, `"key": "value"` and `key: value`.
fn named_value(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    let after_name = text[word.end..].trim_start_matches(['\\', '"', '\'']);
    let quoted_name = after_name.len() < text.len() - word.end;
    let separator = after_name.trim_start_matches([' ', '\t']);
    let is_flag = name.starts_with("--");
    let in_query = text[..word.start].ends_with(['?', '&']) && matches!(name, "key" | "sig" | "signature");
    if !is_flag && !separator.starts_with(['=', ':']) || !in_query && !names_secret(name) {
        return None;
    }
    let at = text.len() - separator.len();
    let spaced = separator.len() < after_name.len();
    match separator.as_bytes() {
        [b'=', b'=' | b'>', ..] | [b':', b':', ..] | [b'-', ..] => None,
        [b'=', ..] if !spaced => value(text, at + 1, &[]),
        [b'=' | b':', ..] => {
            let start = inside_wrappers(text, skip_blanks(text, at + 1));
            let found = value(text, start, &[',', '}', '{', '[', '('])?;
            let rest_of_line = text[found.end..].trim_start_matches([' ', '\r']);
            let stands_alone =
                rest_of_line.is_empty() || rest_of_line.starts_with(['\n', '#', '"', '\'', '\\']);
            // In prose ("the token: it expires") and in code (`token = next()`) what follows is no secret.
            let is_secret = found.start > start
                || quoted_name
                || stands_alone
                || text[found.clone()].contains(|c: char| c.is_ascii_digit());
            // `grep -n` prints `path/token:12:`.
            let is_location = text[..word.start].ends_with('/') && start == at + 1;
            (is_secret && !is_location).then_some(found)
        }
        _ if spaced && !quoted_name => value(text, at, &[]),
        _ => None,
    }
}
