//! Codex: hooks in `hooks.json`, which it runs only once its user has trusted them.

mod trust;

use std::path::PathBuf;
use std::time::Duration;

use backstep_engine::Environment;
use backstep_engine::policy::Objection;
use serde_json::{Value, json};

use crate::client::event::{Answer, Asking, End, Event, Kind, Payload, Place, Use, shell, without_nulls};
use crate::client::{Client, Hooks, WayIn, patch};
use crate::hook_entries::TIMEOUT_SECONDS;
use crate::json_file::Syntax;
use crate::rehearsal::Script;
use crate::servers::{Format, Servers, Style};
use crate::{Scope, home};

const NAME: &str = "codex";
const EVENTS: &[&str] =
    &["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"];
/// Its commands have no time limit: one that is slow goes on while the model does other things.
const USUAL_COMMAND: Duration = Duration::from_secs(600);

pub const CODEX: Client = Client {
    name: NAME,
    title: "Codex",
    programs: &["codex"],
    folder,
    what: "Codex hooks",
    way_in: WayIn::Hooks(Hooks {
        file: "hooks.json",
        syntax: Syntax::Strict,
        events: EVENTS,
        entry,
        version: None,
    }),
    commands: &[],
    servers: Servers {
        what: "Codex servers",
        files: |env, scope| vec![folder(env, scope).join("config.toml")],
        format: Format::Toml,
        table: "mcp_servers",
        style: Style::Codex,
    },
    read,
    write,
    gates: &["PreToolUse"],
    rehearsal: Script { events: ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"], shell: "Bash" },
    examine: trust::examine,
    advice: "Codex skips hooks until you trust them: do that in /hooks. To undo a turn, send it `backstep undo`.",
};

fn folder(env: &Environment, scope: &Scope) -> PathBuf {
    scope.folder(".codex", || home::folder(env, "CODEX_HOME", ".codex"))
}

fn entry(event: &str, command: String) -> Value {
    // It gives no more than this to a hook that holds up its exit.
    let timeout = if event == "SessionEnd" { 3 } else { TIMEOUT_SECONDS };
    without_nulls(json!({
        "matcher": event.ends_with("ToolUse").then_some("Bash|apply_patch|mcp__.*"),
        "hooks": [{ "type": "command", "command": command, "timeout": timeout }],
    }))
}

fn read(payload: &Payload) -> anyhow::Result<Event> {
    let kind = match payload.hook_event_name.as_str() {
        "SessionStart" => Kind::Start { settles: false },
        // A subagent's prompt is a model's words.
        "UserPromptSubmit" if payload.text("agent_id").is_none() => Kind::Prompt(payload.prompt("turn_id")),
        // It has no way for a hook to ask.
        "PreToolUse" => Kind::before(call(payload)?, Asking::Hold),
        "PostToolUse" => Kind::After(call(payload)?, End::new(false, &payload["tool_response"])),
        "Stop" => Kind::Stop { commands_go_on: true },
        "SessionEnd" => Kind::End,
        _ => Kind::Other,
    };
    Ok(Event {
        session: payload.required("session_id")?.into(),
        cwd: payload.required("cwd")?.into(),
        root: None,
        kind,
    })
}

fn call(payload: &Payload) -> anyhow::Result<Option<Use>> {
    let (tool, id, input) =
        (payload.required("tool_name")?, payload.text("tool_use_id"), &payload["tool_input"]);
    let call = match tool {
        "Bash" => Some(Use::local(
            id,
            tool,
            input,
            shell(payload.argument(&["command", "cmd"])?, Some(USUAL_COMMAND)),
        )),
        "apply_patch" => {
            let text = input.as_str().map_or_else(|| payload.argument(&["command", "input", "patch"]), Ok)?;
            // A patch in a shell command is applied by the client, and the command never runs.
            let replaces = payload.text("parent_tool_use_id").map(Into::into);
            Some(Use { replaces, ..Use::local(id, tool, input, patch::work(text)) })
        }
        _ => Use::served_as(id, tool, input),
    };
    let turn = payload.text("turn_id").filter(|_| payload.text("agent_id").is_none()).map(Into::into);
    let place = match payload["tool_target_is_remote"] == true {
        true => Place::Elsewhere("it ran on another machine".into()),
        false => Place::Here,
    };
    Ok(call.map(|call| Use { turn, place, ..call }))
}

fn write(event: &str, answer: Answer) -> Value {
    if let Some(printed) = answer.printed {
        return json!({ "decision": "block", "reason": printed });
    }
    let refusal = answer.objection.as_ref().map(|objection| match objection {
        Objection::Deny(reason) => reason.clone(),
        Objection::Ask(question) => question.refusal(),
    });
    let specific = match refusal {
        Some(reason) => Some(
            json!({ "hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": reason }),
        ),
        None => {
            answer.context().map(|context| json!({ "hookEventName": event, "additionalContext": context }))
        }
    };
    without_nulls(json!({ "systemMessage": answer.message(), "hookSpecificOutput": specific }))
}
