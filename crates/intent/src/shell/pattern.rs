//! Shell wildcards, matched on bytes.

use super::text::Text;

pub fn is_wild(pattern: &[u8]) -> bool {
    let mut rest = pattern;
    loop {
        rest = match rest {
            [] => return false,
            [b'\\', _, rest @ ..] => rest,
            [b'*' | b'?', ..] | [b'@' | b'!' | b'+', b'(', ..] => return true,
            [b'[', rest @ ..] if rest.contains(&b']') => return true,
            [_, rest @ ..] => rest,
        }
    }
}

/// The text that a pattern without wildcards matches.
pub fn literal(pattern: &[u8]) -> Text {
    let mut bytes = pattern.iter().copied();
    std::iter::from_fn(|| {
        bytes.next().map(|byte| if byte == b'\\' { bytes.next().unwrap_or(byte) } else { byte })
    })
    .collect()
}

/// An extended group such as `!(keep)` is taken as `*`, which matches at least as much.
pub fn matches(mut pattern: &[u8], mut text: &[u8]) -> bool {
    let mut retry = None;
    loop {
        if let Some(rest) = after_star(pattern) {
            pattern = rest;
            retry = Some((pattern, text));
        } else if pattern.is_empty() && text.is_empty() {
            return true;
        } else if let Some(rest) = match_one(pattern, text) {
            (pattern, text) = rest;
        } else if let Some((after, [_, shorter @ ..])) = retry {
            (pattern, text) = (after, shorter);
            retry = Some((pattern, text));
        } else {
            return false;
        }
    }
}

fn after_star(pattern: &[u8]) -> Option<&[u8]> {
    match pattern {
        [b'@' | b'!' | b'+' | b'*' | b'?', b'(', rest @ ..] if rest.contains(&b')') => {
            rest.rsplit(|byte| *byte == b')').next()
        }
        [b'*', rest @ ..] => Some(rest),
        _ => None,
    }
}

fn match_one<'p, 't>(pattern: &'p [u8], text: &'t [u8]) -> Option<(&'p [u8], &'t [u8])> {
    let first = *text.first()?;
    let after_character = &text[bstr::decode_utf8(text).1..];
    if let [b'[', rest @ ..] = pattern
        && let Some((found, rest)) = class(rest, first)
    {
        return found.then_some((rest, after_character));
    }
    match pattern {
        [b'?', rest @ ..] => Some((rest, after_character)),
        [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte == first).then_some((rest, &text[1..])),
        [] => None,
    }
}

/// Whether `byte` is in the class that starts here, and what follows the class.
fn class(pattern: &[u8], byte: u8) -> Option<(bool, &[u8])> {
    let negated = matches!(pattern.first(), Some(b'!' | b'^'));
    let body = &pattern[usize::from(negated)..];
    // Named classes and other alphabets depend on the locale, so they match anything.
    let (mut rest, mut found, mut unsure) = (body, false, !byte.is_ascii());
    loop {
        let (hit, after) = match rest {
            [] => return None,
            [b']', after @ ..] if rest.len() < body.len() => {
                return Some((unsure || found != negated, after));
            }
            [b'[', b':', after @ ..] => {
                unsure = true;
                (false, &after[after.iter().position(|byte| *byte == b']')? + 1..])
            }
            [low, b'-', high, after @ ..] if *high != b']' => ((*low..=*high).contains(&byte), after),
            [b'\\', one, after @ ..] | [one, after @ ..] => (*one == byte, after),
        };
        found |= hit;
        rest = after;
    }
}
