//! Pieces of text for people that every layer needs.

/// `1 file`, `2 files`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A name must not be able to send escape sequences to a terminal.
pub fn printable(text: &str) -> String {
    text.replace(redraws, "\u{fffd}")
}

/// A control character, or one that reorders text.
pub fn redraws(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
