//! Finds ctrl+z in what the user types and puts the undo key in its place.

use std::time::Duration;

const ESCAPE: u8 = 0x1b;
const CTRL_X: u8 = 0x18;
const CTRL_Z: u8 = 0x1a;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
/// No key's sequence is this long.
const LONGEST_SEQUENCE: usize = 48;

#[derive(Clone, Copy, PartialEq)]
enum Key {
    CtrlX,
    CtrlZ,
    /// ctrl+z held down or let go. One press must be one undo.
    CtrlZEcho,
    /// A release, or a modifier alone: nothing that would break a chord.
    Incidental,
    Other,
}

pub struct Translator {
    undo_key: &'static [u8],
    /// An unfinished escape sequence, of which `sent` bytes could not be held back any longer.
    sequence: Vec<u8>,
    sent: usize,
    in_paste: bool,
    after_ctrl_x: bool,
}

impl Translator {
    pub fn new(undo_key: &'static [u8]) -> Self {
        Self { undo_key, sequence: Vec::new(), sent: 0, in_paste: false, after_ctrl_x: false }
    }

    pub fn feed(&mut self, input: &[u8], output: &mut Vec<u8>) {
        for &byte in input {
            let continues = match self.sequence.len() {
                0 | LONGEST_SEQUENCE.. => false,
                1 => byte == b'[',
                _ => matches!(byte, 0x20..=0x7e),
            };
            if !continues && !self.sequence.is_empty() {
                self.finish(output);
            }
            self.sequence.push(byte);
            let is_complete =
                if continues { self.sequence.len() > 2 && byte >= 0x40 } else { byte != ESCAPE };
            if is_complete {
                self.finish(output);
            }
        }
    }

    /// How long to wait for the rest of a sequence before calling [`Self::flush`].
    pub fn patience(&self) -> Option<Duration> {
        // A lone escape is usually the Esc key, which must not lag.
        let millis = if self.sequence.len() == 1 { 20 } else { 250 };
        (self.sent < self.sequence.len()).then_some(Duration::from_millis(millis))
    }

    /// Passes on what was held back. The sequence is still followed, in case it ends a paste.
    pub fn flush(&mut self, output: &mut Vec<u8>) {
        output.extend(&self.sequence[self.sent..]);
        self.sent = self.sequence.len();
    }

    fn finish(&mut self, output: &mut Vec<u8>) {
        match &self.sequence[..] {
            PASTE_START => self.in_paste = true,
            PASTE_END => self.in_paste = false,
            _ => {}
        }
        let key = if self.in_paste || self.sent > 0 { Key::Other } else { classify(&self.sequence) };
        match key {
            Key::CtrlZ if !self.after_ctrl_x => output.extend(self.undo_key),
            Key::CtrlZEcho => {}
            _ => self.flush(output),
        }
        if !matches!(key, Key::Incidental | Key::CtrlZEcho) {
            self.after_ctrl_x = key == Key::CtrlX;
        }
        self.sequence.clear();
        self.sent = 0;
    }
}

fn classify(sequence: &[u8]) -> Key {
    match sequence {
        [CTRL_X] => Key::CtrlX,
        [CTRL_Z] => Key::CtrlZ,
        [ESCAPE, b'[', parameters @ .., last] => classify_report(parameters, *last).unwrap_or(Key::Other),
        _ => Key::Other,
    }
}

/// Reads kitty's `code:shifted:base ; modifiers:event u` and modifyOtherKeys' `27 ; modifiers ; code ~`.
fn classify_report(parameters: &[u8], last: u8) -> Option<Key> {
    const CTRL: u32 = 4;
    const CAPS_AND_NUM_LOCK: u32 = 64 | 128;
    const MODIFIER_KEYS: std::ops::RangeInclusive<u32> = 57441..=57454;
    const PRESS: u32 = 1;
    const RELEASE: u32 = 3;

    let parameters = str::from_utf8(parameters).ok()?;
    let number = |field, part| parameters.split(';').nth(field)?.split(':').nth(part)?.parse::<u32>().ok();
    let code = match last {
        // On a non-Latin layout, the base key is the Latin letter in the same place.
        b'u' => number(0, 0).map(|code| if code < 128 { code } else { number(0, 2).unwrap_or(code) })?,
        b'~' if number(0, 0) == Some(27) => number(2, 0)?,
        _ => return None,
    };
    let only_ctrl = number(1, 0).unwrap_or(1).checked_sub(1)? & !CAPS_AND_NUM_LOCK == CTRL;
    let letter = char::from_u32(code).filter(|_| only_ctrl).map(|letter| letter.to_ascii_lowercase());
    Some(match (letter, number(1, 1).unwrap_or(PRESS)) {
        (Some('z'), PRESS) => Key::CtrlZ,
        (Some('z'), _) => Key::CtrlZEcho,
        (_, RELEASE) => Key::Incidental,
        (Some('x'), _) => Key::CtrlX,
        _ if MODIFIER_KEYS.contains(&code) => Key::Incidental,
        _ => Key::Other,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks `input` whole, and split between every two bytes.
    #[track_caller]
    fn check(input: &str, expected: &str) {
        for split in 0..=input.len() {
            let (mut translator, mut output) = (Translator::new(b"<undo>"), Vec::new());
            translator.feed(&input.as_bytes()[..split], &mut output);
            translator.feed(&input.as_bytes()[split..], &mut output);
            translator.flush(&mut output);
            assert_eq!(String::from_utf8_lossy(&output), expected, "split at {split}");
        }
    }

    #[test]
    fn every_spelling_of_ctrl_z_is_the_undo_key() {
        for key in [
            "\x1a",
            "\x1b[122;5u",
            "\x1b[122;5:1u",
            "\x1b[122;69u",
            "\x1b[122;133u",
            "\x1b[1103::122;5u",
            "\x1b[27;5;122~",
            "\x1b[27;5;90~",
            "\x1b[122;5u\x1b[122;5:2u\x1b[122;5:3u",
        ] {
            check(&format!("a{key}é"), "a<undo>é");
        }
    }

    #[test]
    fn everything_else_passes_unchanged() {
        let endless = format!("\x1b[{}u", "1".repeat(200));
        for text in [
            "z\x1b",
            "\x1b\x1b[A",
            "\x1bz",
            "\x1b[122u",
            "\x1b[122;6u",
            "\x1b[122;0u",
            "\x1b[121::122;5u",
            "\x1b[27;3;122~",
            "\x1b[<0;122;5M",
            "\x1b[122;5",
            &endless,
        ] {
            check(text, text);
        }
    }

    #[test]
    fn a_paste_is_text() {
        let paste = "\x1b[200~\x1a\x1b[122;5u\x1b\x1b[201~";
        check(&format!("{paste}\x1a"), &format!("{paste}<undo>"));
    }

    #[test]
    fn a_paste_ends_even_if_its_marker_arrives_slowly() {
        let (mut translator, mut output) = (Translator::new(b"<undo>"), Vec::new());
        for byte in b"\x1b[200~text\x1b[201~\x1a" {
            translator.feed(&[*byte], &mut output);
            translator.flush(&mut output);
        }
        assert_eq!(output, b"\x1b[200~text\x1b[201~<undo>");
    }

    #[test]
    fn ctrl_x_ctrl_z_is_left_to_suspend() {
        check("\x18\x1a\x1a", "\x18\x1a<undo>");
        check("\x18u\x1a", "\x18u<undo>");
        let kitty = "\x1b[120;5u\x1b[120;5:3u\x1b[57442;5u\x1b[122;5u";
        check(kitty, kitty);
    }
}
