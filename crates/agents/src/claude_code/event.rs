//! What the client sends to a hook. The mod sends the same shapes, marked with `backstep_mod`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use backstep_engine::policy::Consent;
use backstep_engine::{Call, Dialect, Ending, Work};
use serde::Deserialize;
use serde_json::Value;

use super::dialog::Review;
use super::outcome::Outcome;

enum Input {
    Command {
        dialect: Dialect,
        always_in_background: bool,
    },
    /// The argument that names the file.
    Path(&'static str),
}

const TOOLS: &[(&str, Input)] = &[
    ("Bash", Input::Command { dialect: Dialect::Bash, always_in_background: false }),
    ("PowerShell", Input::Command { dialect: Dialect::PowerShell, always_in_background: false }),
    ("Monitor", Input::Command { dialect: Dialect::Bash, always_in_background: true }),
    ("Write", Input::Path("file_path")),
    ("Edit", Input::Path("file_path")),
    ("MultiEdit", Input::Path("file_path")),
    ("NotebookEdit", Input::Path("notebook_path")),
];

/// As patterns.
pub fn watched_tools() -> Vec<String> {
    TOOLS
        .iter()
        .map(|(name, _)| name.to_string())
        .chain([format!("{}.*", super::mcp_calls::PREFIX)])
        .collect()
}

#[derive(Deserialize)]
pub struct Event {
    pub session_id: String,
    pub cwd: PathBuf,
    pub backstep_mod: Option<FromMod>,
    #[serde(flatten)]
    pub kind: Kind,
}

#[derive(Deserialize)]
pub struct FromMod {
    pub root: PathBuf,
}

#[derive(Deserialize)]
#[serde(tag = "hook_event_name")]
pub enum Kind {
    UserPromptSubmit {
        #[serde(default)]
        prompt: String,
        prompt_id: Option<String>,
    },
    PreToolUse(ToolEvent),
    PostToolUse(ToolEvent),
    PostToolUseFailure(ToolEvent),
    Stop {
        background_tasks: Option<Vec<Task>>,
    },
    SessionStart {},
    SessionEnd {},
    /// From the mod: a turn of the main conversation starts. The prompt is empty for a continuation.
    BackstepTurn {
        prompt: String,
    },
    /// From the mod: it has told the client to stop the background job that this call left running.
    BackstepStopped {
        tool_use_id: String,
        task_id: String,
    },
    /// From the mod: what should the user be asked about this plan?
    BackstepReview(Review),
    /// From the mod: what should the user be told, now that the plan is applied?
    BackstepOutcome(Outcome),
    /// From the mod: are there services to ask about?
    BackstepOffer {
        #[serde(default)]
        is_asked_for: bool,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Task {
    pub id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolEvent {
    pub(super) tool_name: String,
    tool_use_id: Option<String>,
    pub(super) agent_id: Option<String>,
    pub(super) tool_input: Value,
    pub(super) tool_response: Value,
    /// What a call that failed said.
    pub(super) error: Value,
    pub(super) is_interrupt: Option<bool>,
    /// From the mod, which learns of a tool's `readOnlyHint` only with its result.
    pub(super) is_read_only: bool,
    /// From the mod, which asks before it lets a call begin.
    pub(super) backstep_asking: Option<Asking>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Asking {
    /// The token of the question that the person has just said yes to.
    pub agreed: Option<String>,
    /// No dialog can be shown, so the call is to wait for `backstep approve`.
    pub holds: bool,
}

impl ToolEvent {
    /// Clients from before `tool_use_id` repeat the input after the call, which serves as well.
    pub fn key(&self) -> String {
        self.tool_use_id.clone().unwrap_or_else(|| {
            blake3::hash(format!("{} {}", self.tool_name, self.tool_input).as_bytes()).to_string()
        })
    }

    /// `None` for a call that cannot change files.
    pub fn call(&self, cwd: &Path, home: &Path) -> anyhow::Result<Option<Call>> {
        let Some((tool, input)) = TOOLS.iter().find(|(name, _)| *name == self.tool_name) else {
            return Ok(None);
        };
        let text =
            |key| self.tool_input[key].as_str().with_context(|| format!("the {tool} call has no {key}"));
        let work = match *input {
            // A monitor may watch a socket instead of a command.
            Input::Command { always_in_background: true, .. } if text("command").is_err() => return Ok(None),
            Input::Command { dialect, always_in_background } => Work::Shell {
                dialect,
                command: text("command")?.to_owned(),
                background: always_in_background || self.tool_input["run_in_background"] == true,
                timeout: self.tool_input["timeout"].as_u64().map(Duration::from_millis),
            },
            Input::Path(key) => {
                Work::Paths(vec![cwd.join(backstep_engine::expand_home(text(key)?.as_ref(), home))])
            }
        };
        Ok(Some(Call {
            key: self.key(),
            lane: self.agent_id.clone(),
            tool: self.tool_name.clone(),
            work,
            consent: Some(Consent::default()),
        }))
    }

    /// The background job that the call left running. A slow command can become one without asking to.
    pub fn task(&self) -> Option<String> {
        ["backgroundTaskId", "taskId"]
            .iter()
            .find_map(|key| self.tool_response[key].as_str())
            .map(str::to_owned)
    }

    pub fn ending(&self, failed: bool) -> Ending {
        let task = self.task();
        if !failed && (task.is_some() || self.tool_input["run_in_background"] == true) {
            Ending::Background { task }
        } else if self.is_interrupt == Some(true) || self.tool_response["interrupted"] == true {
            Ending::Interrupted
        } else if failed {
            Ending::Failed
        } else {
            Ending::Done
        }
    }
}

/// The calls whose jobs a notification reports as ended, or `None` for a person's prompt.
pub fn ended_jobs(prompt: &str) -> Option<Vec<(&str, Ending)>> {
    const OPENING: &str = "<task-notification>";
    let notifications = prompt.trim_start().strip_prefix(OPENING)?.split(OPENING);
    let ended = notifications.filter_map(|text| {
        // A monitor also notifies while it runs.
        let ending = match tagged(text, "status")? {
            "completed" => Ending::Done,
            "failed" => Ending::Failed,
            "killed" | "stopped" => Ending::Interrupted,
            _ => return None,
        };
        Some((tagged(text, "tool-use-id")?, ending))
    });
    Some(ended.collect())
}

/// What the person typed, given the text that the client made of it for the model.
pub fn as_typed(turn: &str) -> String {
    match tagged(turn, "command-name").filter(|_| turn.starts_with("<command-")) {
        Some(name) => {
            format!("{name} {}", tagged(turn, "command-args").unwrap_or_default()).trim_end().to_owned()
        }
        None if turn.starts_with("<bash-") => "(after a ! command)".to_owned(),
        None => turn.to_owned(),
    }
}

fn tagged<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0.trim())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tool_event(fields: Value) -> ToolEvent {
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn file_tools_name_an_absolute_path() {
        for (tool, key, given, expected) in [
            ("Write", "file_path", "/etc/motd", "/etc/motd"),
            ("Edit", "file_path", "src/a.rs", "/project/src/a.rs"),
            ("Edit", "file_path", "~/.zshrc", "/home/.zshrc"),
            ("Write", "file_path", "~backup", "/project/~backup"),
            ("NotebookEdit", "notebook_path", "a.ipynb", "/project/a.ipynb"),
        ] {
            let event = tool_event(json!({ "tool_name": tool, "tool_input": { key: given } }));
            let call = event.call(Path::new("/project"), Path::new("/home")).unwrap().unwrap();
            assert!(matches!(call.work, Work::Paths(paths) if paths == [Path::new(expected)]), "{given}");
        }
    }

    #[test]
    fn calls_without_an_id_are_paired_by_their_input() {
        let key =
            |command| tool_event(json!({ "tool_name": "Bash", "tool_input": { "command": command } })).key();
        assert_eq!(key("rm a"), key("rm a"));
        assert_ne!(key("rm a"), key("rm b"));
    }

    #[test]
    fn a_command_moved_to_the_background_has_not_ended() {
        let event = tool_event(json!({ "tool_response": { "backgroundTaskId": "b1", "interrupted": true } }));
        assert!(matches!(event.ending(false), Ending::Background { task: Some(task) } if task == "b1"));
    }

    #[test]
    fn notifications_end_only_the_jobs_that_are_over() {
        let notification = |id, status| {
            format!(
                "<task-notification>\n<tool-use-id>{id}</tool-use-id>\n<status>{status}</status>\n</task-notification>"
            )
        };
        let text = notification("a", "running") + &notification("b", "failed");
        assert!(matches!(ended_jobs(&text).unwrap()[..], [("b", Ending::Failed)]));
        assert!(ended_jobs(&format!("what does {text} mean?")).is_none());
    }

    #[test]
    fn a_slash_command_is_recorded_as_it_was_typed() {
        let turn = "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n\
                    <command-args>the <b> tag</command-args>";
        assert_eq!(as_typed(turn), "/fix the <b> tag");
    }

    #[test]
    fn half_an_emoji_does_not_spoil_an_event() {
        let json = br#"{"session_id":"s","cwd":"/","hook_event_name":"UserPromptSubmit",
                        "prompt":"\ud83d\ude00 \ud83d \\ud83d \ude00"}"#;
        let Kind::UserPromptSubmit { prompt, .. } = crate::wire::parse::<Event>(json).unwrap().kind else {
            panic!("wrong kind")
        };
        assert_eq!(prompt, "😀 \u{fffd} \\ud83d \u{fffd}");
    }
}
