//! Running a `git` that may wait for a network or a person, without ever waiting for good.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use backstep_os::process::{end_group, in_own_group};
use bstr::ByteSlice;

const LONGEST_NAP: Duration = Duration::from_millis(10);

pub struct Ended {
    /// `None` if it was stopped.
    pub code: Option<i32>,
    /// Rewound.
    pub output: File,
    pub errors: String,
}

impl Ended {
    pub fn bytes(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.output.read_to_end(&mut bytes).map(|_| bytes)
    }

    /// What it complained of, without its progress and hints.
    pub fn complaint(&self) -> String {
        let is_news = |line: &&str| {
            let text = line.strip_prefix("remote:").unwrap_or(line).trim_start();
            let noise = [
                "hint:",
                "error: unable to read askpass",
                "Enumerating ",
                "Counting ",
                "Delta compression",
                "Total ",
                "error: failed to push",
            ];
            !text.is_empty() && !text.contains("% (") && !noise.iter().any(|start| text.starts_with(start))
        };
        let lines = self.errors.split(['\r', '\n']).map(str::trim).filter(is_news);
        let lines: Vec<_> = lines.map(|line| line.trim_start_matches("fatal: ")).take(6).collect();
        crate::wording::printable(lines.join("; ").as_bytes())
    }
}

/// Stops it, with all that it started, once it has said nothing for `silence` or `deadline` has passed.
/// Its streams are files in `scratch`: a pipe would be held open by a helper that stays, as ssh's may.
pub fn run(
    command: &mut Command,
    input: File,
    scratch: &Path,
    silence: Duration,
    deadline: Option<Instant>,
) -> io::Result<Ended> {
    let (mut output, mut errors) = (tempfile::tempfile_in(scratch)?, tempfile::tempfile_in(scratch)?);
    command.stdin(input).stdout(output.try_clone()?).stderr(errors.try_clone()?);
    let mut child = in_own_group(command).spawn()?;
    let (mut said, mut heard, mut nap) = (0, Instant::now(), Duration::from_micros(500));
    let code = loop {
        if let Some(status) = child.try_wait()? {
            break status.code();
        }
        let (size, now) = (output.metadata()?.len() + errors.metadata()?.len(), Instant::now());
        if size != said {
            (said, heard) = (size, now);
        }
        if now > heard + silence || deadline.is_some_and(|deadline| now > deadline) {
            // Git removes its lock files when it is asked to leave.
            end_group(&mut child, LONGEST_NAP * 5);
            child.wait()?;
            break None;
        }
        std::thread::sleep(nap);
        nap = (nap * 3 / 2).min(LONGEST_NAP);
    };
    let mut text = Vec::new();
    output.rewind()?;
    errors.rewind()?;
    errors.read_to_end(&mut text)?;
    Ok(Ended { code, output, errors: text.to_str_lossy().into_owned() })
}
