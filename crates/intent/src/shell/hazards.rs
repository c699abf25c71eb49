//! Looking a program's arguments up in `hazards.toml`.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use serde::Deserialize;

use super::pattern;
use super::text::Text;

const TABLE: &str = include_str!("hazards.toml");
/// Subcommands come early, and looking no further keeps `**` quick.
const MAX_WORDS: usize = 64;
const ONLY_TALKS: [&[u8]; 6] =
    [b"--help", b"-help", b"help", b"--dry-run", b"--dry-run=client", b"--dry-run=server"];

#[derive(Debug, Deserialize, PartialEq)]
#[serde(untagged)]
enum Listed {
    Like(String),
    Signs(Vec<Sign>),
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
struct Sign {
    words: String,
    with: String,
    unless: String,
    ruins: Option<String>,
    does: Option<String>,
}

/// What the program does for good, as words that follow its name, and whether that is ruin.
pub fn of(name: &str, words: &[Text]) -> Option<(String, bool)> {
    // `mkfs.ext4` is `mkfs`.
    let signs = signs(name.split('.').next()?)?;
    if only_talks(words) {
        return None;
    }
    let sign = signs.into_iter().find(|sign| {
        let mut wanted: Vec<_> = sign.words.split_whitespace().collect();
        let is_whole = wanted.pop_if(|last| *last == "$").is_some();
        leads(&wanted, is_whole, &words[..words.len().min(MAX_WORDS)])
            && (sign.with.is_empty() || has(&sign.with, words))
            && !has(&sign.unless, words)
    })?;
    sign.ruins.map(|what| (what, true)).or(sign.does.map(|what| (what, false)))
}

pub fn only_talks(words: &[Text]) -> bool {
    words.iter().any(|word| ONLY_TALKS.contains(&&word[..]))
}

fn signs(name: &str) -> Option<Vec<Sign>> {
    match listed(name)? {
        Listed::Signs(signs) => Some(signs),
        Listed::Like(other) => signs(&other),
    }
}

fn listed(name: &str) -> Option<Listed> {
    let rest = &TABLE[TABLE.find(&format!("\n{name} = "))? + 1..];
    let line = rest.lines().next()?;
    let entry = if line.ends_with('[') { &rest[..rest.find("\n]")? + 2] } else { line };
    toml::from_str::<BTreeMap<String, Listed>>(entry).ok()?.remove(name)
}

/// Whether the operands begin as `wanted`, or are that and no more. Any option may take the word after it for its value.
fn leads(wanted: &[&str], is_whole: bool, words: &[Text]) -> bool {
    // For each count of `wanted`, whether that many can have been met so far.
    let mut met = vec![false; wanted.len() + 1];
    met[0] = true;
    let mut may_be_value = false;
    for word in words {
        if word.starts_with(b"-") {
            may_be_value = !word.contains(&b'=');
            continue;
        }
        let mut next = if may_be_value { met.clone() } else { vec![false; met.len()] };
        for (at, choices) in wanted.iter().enumerate() {
            if met[at] && *choices == "**" {
                (next[at], met[at + 1]) = (true, true);
            } else if met[at] && choices.split('|').any(|one| pattern::matches(one.as_bytes(), word)) {
                next[at + 1] = true;
            }
        }
        next[wanted.len()] |= met[wanted.len()] && !is_whole;
        (met, may_be_value) = (next, false);
    }
    met[wanted.len()]
}

fn has(set: &str, words: &[Text]) -> bool {
    set.split_whitespace().map(str::as_bytes).any(|wanted| {
        words.iter().enumerate().any(|(at, word)| {
            let with_next = |next: &Text| pattern::matches(wanted, &[word, &b"="[..], next].concat());
            let in_bundle = match (wanted, &word[..]) {
                ([b'-', letter], [b'-', letters @ ..]) => {
                    letters.iter().all(u8::is_ascii_alphabetic)
                        && letters.len() <= 4
                        && letters.contains(letter)
                }
                _ => false,
            };
            in_bundle
                || pattern::matches(wanted, word)
                || word.split_once_str("=").is_some_and(|(name, value)| name == wanted && value != b"false")
                || wanted.contains(&b'=') && words.get(at + 1).is_some_and(with_next)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_found_by_its_part_and_says_one_thing() {
        let all: BTreeMap<String, Listed> = toml::from_str(TABLE).unwrap();
        for (name, entry) in all {
            assert_eq!(listed(&name), Some(entry), "{name}");
            assert!(signs(&name).unwrap().iter().all(|sign| sign.ruins.is_some() != sign.does.is_some()));
        }
    }
}
