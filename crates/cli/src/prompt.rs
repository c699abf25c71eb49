//! Questions to the person at the terminal.

use std::io::{IsTerminal, Write, stderr, stdin};

pub fn interactive() -> bool {
    stdin().is_terminal()
}

/// The answer, trimmed. `None` if input has ended.
pub fn ask(question: &str) -> anyhow::Result<Option<String>> {
    write!(stderr(), "{question} ")?;
    let mut answer = String::new();
    Ok((stdin().read_line(&mut answer)? > 0).then(|| answer.trim().to_lowercase()))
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
