//! A prompt that is a command of Backstep's, for clients that let a hook see prompts but give it no key or dialog.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Context;
use backstep_engine::Environment;

const MOST_LINES: usize = 120;

/// The command line that the prompt stands for, confined to the session. Typing it is the person's yes.
pub fn arguments(prompt: &str, session: &str) -> Option<Vec<String>> {
    let words = shlex::split(Some(prompt.trim()).filter(|line| !line.contains('\n'))?)?;
    let (verb, rest) = match &Vec::from_iter(words.iter().map(String::as_str))[..] {
        ["/backstep"] => ("undo", Vec::new()),
        [name, verb, rest @ ..] if name.trim_start_matches('/').eq_ignore_ascii_case("backstep") => {
            (*verb, rest.to_vec())
        }
        [verb @ ("/undo" | "/redo"), rest @ ..] => (&verb[1..], rest.to_vec()),
        _ => return None,
    };
    let flags = rest.iter().filter(|word| word.starts_with('-')).count();
    // More words than an id and the flags' values make a sentence, which is for the model.
    if rest.len() - flags > 1 + flags {
        return None;
    }
    let has =
        |flags: &[&str]| rest.iter().any(|word| flags.contains(&word.split('=').next().unwrap_or(word)));
    let mut all = vec![verb];
    match verb {
        "undo" | "redo" if !has(&["--yes", "-y"]) => all.push("--yes"),
        "undo" | "redo" | "diff" | "log" => {}
        _ => return None,
    }
    if !has(&["--session", "--in-session", "--mine", "--all"]) {
        all.extend([if verb == "log" { "--session" } else { "--in-session" }, session]);
    }
    if verb == "undo" && rest.first().is_some_and(|word| word.parse::<usize>().is_ok()) {
        all.push("--last");
    }
    Some(all.into_iter().chain(rest).map(Into::into).collect())
}

/// Gives what it printed, which is what it would print in a terminal.
pub fn run(env: &Environment, cwd: &Path, arguments: &[String]) -> anyhow::Result<String> {
    let mut command = Command::new(env.executable.as_ref().context("cannot find Backstep's own executable")?);
    command.args(arguments).env("NO_COLOR", "1").stdin(Stdio::null());
    // The turn may have deleted the very folder that it worked in.
    let done = command.current_dir(cwd.ancestors().find(|folder| folder.is_dir()).unwrap_or(cwd)).output()?;
    let printed = String::from_utf8_lossy(&[done.stderr, done.stdout].concat()).into_owned();
    let mut lines = Vec::from_iter(printed.trim_end().lines());
    // How it went is at the end.
    if lines.len() > MOST_LINES {
        lines.splice(
            MOST_LINES / 2..lines.len() - MOST_LINES / 2,
            ["  … the same command in a terminal shows all"],
        );
    }
    Ok(lines.join("\n"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_command_is_taken_from_the_model() {
        for (prompt, expected) in [
            ("backstep undo", Some("undo --yes --in-session s")),
            (" Backstep redo --force\n", Some("redo --yes --in-session s --force")),
            ("/backstep", Some("undo --yes --in-session s")),
            ("/undo 2", Some("undo --yes --in-session s --last 2")),
            ("backstep undo -y --only 'a b' --mine", Some("undo -y --only a b --mine")),
            ("backstep log", Some("log --session s")),
            ("undo", None),
            ("backstep", None),
            ("backstep purge --all", None),
            ("backstep undo does not work", None),
            ("backstep undo\nthen explain", None),
        ] {
            assert_eq!(
                super::arguments(prompt, "s").map(|all| all.join(" ")).as_deref(),
                expected,
                "{prompt}"
            );
        }
    }
}
