//! Questions to the person at the terminal.

use std::io::{IsTerminal, Read, Write, stderr, stdin};

/// ctrl+c, ctrl+d and ctrl+u.
const INTERRUPT: u8 = 0x03;
const END: u8 = 0x04;
const KILL: u8 = 0x15;

pub fn interactive() -> bool {
    stdin().is_terminal()
}

/// The answer, trimmed. `None` if input has ended.
pub fn ask(question: &str) -> anyhow::Result<Option<String>> {
    write!(stderr(), "{question} ")?;
    let mut answer = String::new();
    Ok((stdin().read_line(&mut answer)? > 0).then(|| answer.trim().to_lowercase()))
}

/// The answer as it was typed, which the terminal does not show.
pub fn secret(question: &str) -> anyhow::Result<String> {
    let answer = backstep_os::console::unechoed(|| read_keys(question))?;
    writeln!(stderr())?;
    Ok(String::from_utf8_lossy(&answer).trim().to_owned())
}

/// ctrl+c skips the question.
fn read_keys(question: &str) -> Vec<u8> {
    let mut answer = Vec::new();
    let _ = write!(stderr(), "{question} ");
    for byte in stdin().lock().bytes().map_while(Result::ok) {
        match byte {
            b'\n' | b'\r' | END => break,
            INTERRUPT => {
                answer.clear();
                break;
            }
            KILL => answer.clear(),
            0x08 | 0x7f => answer.truncate(answer.len().saturating_sub(1)),
            _ => answer.push(byte),
        }
    }
    answer
}

pub fn confirm(question: &str, default: bool) -> anyhow::Result<bool> {
    loop {
        match ask(&format!("{question} [{}]", if default { "Y/n" } else { "y/N" }))?.as_deref() {
            Some("") => return Ok(default),
            Some("y" | "yes") => return Ok(true),
            Some("n" | "no") | None => return Ok(false),
            Some(_) => {}
        }
    }
}
