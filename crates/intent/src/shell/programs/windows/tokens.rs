//! Cutting PowerShell into words and signs. A word keeps its quotes and brackets, and is taken apart later.

pub const KEYWORDS: [&str; 16] = [
    "if", "elseif", "else", "foreach", "for", "while", "do", "until", "switch", "try", "catch", "finally",
    "function", "param", "process", "return",
];

/// How far the string or the brackets at the start of `text` reach, and whether they are closed.
pub fn extent(text: &str) -> (usize, bool) {
    let (bytes, mut open, mut at) = (text.as_bytes(), Vec::new(), 0);
    let past =
        |from: usize, end: &str| text[from..].find(end).map_or(text.len(), |found| from + found + end.len());
    while at < bytes.len() {
        match (open.last(), &bytes[at..]) {
            (Some(b'\''), [b'\'', b'\'', ..]) | (Some(b'"'), [b'"', b'"', ..]) => at += 1,
            (Some(end), [byte, ..]) if end == byte => drop(open.pop()),
            (Some(b'\''), _) => {}
            (_, [b'`', ..]) => at += 1,
            (Some(b'"'), [b'$', b'(', ..]) => {
                open.push(b')');
                at += 1;
            }
            (Some(b'"'), _) => {}
            (_, [b'@', b'\'', b'\r' | b'\n', ..]) => at = past(at, "\n'@") - 1,
            (_, [b'@', b'"', b'\r' | b'\n', ..]) => at = past(at, "\n\"@") - 1,
            (_, [b'#', ..]) if at > 0 && bytes[at - 1].is_ascii_whitespace() => at = past(at, "\n") - 1,
            (_, [quote @ (b'\'' | b'"'), ..]) => open.push(*quote),
            (_, [b'(', ..]) => open.push(b')'),
            (_, [b'{', ..]) => open.push(b'}'),
            _ => {}
        }
        at += 1;
        if open.is_empty() {
            return (text.ceil_char_boundary(at), true);
        }
    }
    (text.len(), false)
}

/// What is between the quotes or brackets at the start of `text`, and what follows them.
pub fn enclosed(text: &str) -> (&str, &str) {
    let (end, is_closed) = extent(text);
    (text.get(1..end - usize::from(is_closed)).unwrap_or_default(), &text[end..])
}

pub fn is_here_string(text: &str) -> bool {
    matches!(text.as_bytes(), [b'@', b'\'' | b'"', b'\r' | b'\n', ..])
}

/// The signs are `;` for any end of a statement, `|`, `,`, `&`, `=`, `+=`, `+`, `>` and `>>`.
pub fn tokens(source: &str) -> Vec<&str> {
    let (mut found, mut rest) = (Vec::new(), source);
    while let Some(first) = rest.chars().next() {
        let stream = usize::from(matches!(rest.as_bytes(), [b'1'..=b'6' | b'*', b'>', ..]));
        let (length, token) = match &rest.as_bytes()[stream..] {
            [b'<', b'#', ..] => (rest.find("#>").map_or(rest.len(), |end| end + 2), None),
            [b'#', ..] => (rest.find('\n').unwrap_or(rest.len()), None),
            [b'`', b'\r', b'\n', ..] | [b'>', b'&', b'1'..=b'2', ..] => (3, None),
            [b'`', b'\n', ..] => (2, None),
            [b'\n', ..] if matches!(found.last(), Some(&("|" | "," | "=" | "+"))) => (1, None),
            [b'\n' | b';', ..] => (1, Some(";")),
            [b'&', b'&', ..] | [b'|', b'|', ..] => (2, Some(";")),
            [b'>', b'>', ..] | [b'+', b'=', ..] => (2, Some(&rest[stream..stream + 2])),
            [b'|' | b',' | b'&' | b'=' | b'>' | b'+', ..] => (1, Some(&rest[stream..=stream])),
            [b'{', ..] => (extent(rest).0, Some(&rest[..extent(rest).0])),
            _ if first.is_whitespace() => (first.len_utf8(), None),
            _ => {
                let length = word_length(rest).max(first.len_utf8());
                (length, Some(&rest[..length]))
            }
        };
        found.extend(token);
        rest = &rest[stream + length..];
    }
    found
}

fn word_length(text: &str) -> usize {
    let mut at = 0;
    while let Some(letter) = text[at..].chars().next() {
        let (word, rest) = text.split_at(at);
        at += match letter {
            '`' => 1 + rest[1..].chars().next().map_or(0, char::len_utf8),
            '@' if is_here_string(rest) => extent(rest).0,
            '(' if KEYWORDS.iter().any(|keyword| word.eq_ignore_ascii_case(keyword)) => break,
            '{' if !word.ends_with(['$', '@']) => break,
            // A word that starts with a string ends with it, which is why `"\"a b\""` is several.
            '"' | '\'' if at == 0 && !rest[extent(rest).0..].starts_with('.') => return extent(rest).0,
            '"' | '\'' | '(' | '{' => extent(rest).0,
            '=' | '+' if word.starts_with(['$', '[']) => break,
            ';' | '|' | ',' | '&' | '>' => break,
            _ if letter.is_whitespace() => break,
            _ => letter.len_utf8(),
        };
    }
    at
}
