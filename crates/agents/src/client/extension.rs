//! For clients that load JavaScript in place of running hooks: the files to install, and the events that they send.

use std::path::PathBuf;

use backstep_engine::policy::Objection;
use serde_json::{Value, json};

use super::event::{Answer, Asking, End, Event, Kind, Payload, Prompt, Use, without_nulls};
use crate::Installation;
use crate::installation::{are_written, write_all};
use crate::rehearsal::Script;

pub const GATES: &[&str] = &["PreToolUse"];
pub const REHEARSAL: Script =
    Script { events: ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"], shell: "bash" };

pub struct Extension {
    /// The file in the client's folder that loads it.
    pub loader: &'static str,
    /// By their paths under `js/`. The first is the one to load.
    pub sources: &'static [(&'static str, &'static str)],
}

impl Extension {
    fn files(&self, installation: &Installation, agent: &str) -> anyhow::Result<Vec<(PathBuf, String)>> {
        let executable =
            format!("export const executable = () => {}\n", json!(installation.executable_text()?));
        let shared = [
            ("package.json", "{ \"type\": \"module\" }\n"),
            ("extension/link.js", include_str!("../../../../js/extension/link.js")),
            ("extension/executable.js", &executable),
        ];
        let all = self.sources.iter().copied().chain(shared);
        Ok(all.map(|(name, text)| (installation.agent_folder(agent).join(name), text.to_owned())).collect())
    }

    /// Says whether anything changed.
    pub fn install(&self, installation: &Installation, agent: &str) -> anyhow::Result<bool> {
        write_all(&self.files(installation, agent)?)
    }

    pub fn is_current(&self, installation: &Installation, agent: &str) -> bool {
        self.files(installation, agent).is_ok_and(|files| are_written(&files))
    }

    /// The client must start even if Backstep's folder has been deleted.
    pub fn loader_text(&self, installation: &Installation, agent: &str) -> String {
        let main = json!(installation.agent_folder(agent).join(self.sources[0].0).to_string_lossy());
        format!(
            "// {}\nexport default async (host) => {{
  const loaded = await import({main}).catch((error) =>
    console.error(`Backstep is not protecting this session: ${{error.message}}. Run \\`backstep setup\\`.`),
  )
  return loaded ? loaded.default(host) : {{}}
}}\n",
            super::install::SIGNATURE
        )
    }
}

/// `prompt` and `call` read what differs between clients.
pub fn read(
    payload: &Payload,
    prompt: impl FnOnce(Prompt) -> Prompt,
    call: impl FnOnce() -> anyhow::Result<Option<Use>>,
) -> anyhow::Result<Event> {
    let kind = match payload.hook_event_name.as_str() {
        "SessionStart" => Kind::Start { settles: false },
        "UserPromptSubmit" => Kind::Prompt(prompt(payload.prompt("turn_id"))),
        "News" => Kind::News,
        "PreToolUse" if payload["can_ask"] == true => {
            Kind::before(call()?, Asking::Dialog { agreed: payload.text("agreed").map(Into::into) })
        }
        "PreToolUse" => Kind::before(call()?, Asking::Hold),
        "PostToolUse" => Kind::After(call()?, End::new(payload["is_error"] == true, &Value::Null)),
        "Stop" => Kind::Stop { commands_go_on: false },
        "SessionEnd" => Kind::End,
        _ => Kind::Other,
    };
    let cwd = PathBuf::from(payload.required("cwd")?);
    Ok(Event { session: payload.required("session_id")?.into(), root: Some(cwd.clone()), cwd, kind })
}

pub fn write(_: &str, answer: Answer) -> Value {
    let (refusal, question) = match &answer.objection {
        Some(Objection::Deny(reason)) => (Some(reason.clone()), None),
        Some(Objection::Ask(question)) => (
            Some(question.refusal()),
            Some(json!({ "message": question.message(), "token": question.token() })),
        ),
        None => (None, None),
    };
    without_nulls(json!({
        "systemMessage": answer.message(),
        "context": answer.context(),
        "refusal": refusal,
        "question": question,
        "printed": answer.printed,
        "ranElsewhere": answer.ran_elsewhere.then_some(true),
        "failsClosed": answer.fails_closed,
    }))
}
