//! Events and answers, in words that are no one client's.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use backstep_engine::policy::Objection;
use backstep_engine::tools::{Failure, Reply, ToolCall, content_key};
use backstep_engine::{Call, Dialect, Ending, Outcome, Work};
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// An event as it is sent. Clients agree on little more than that it is an object with a name.
#[derive(Deserialize)]
pub struct Payload {
    pub hook_event_name: String,
    #[serde(flatten)]
    fields: Map<String, Value>,
}

impl std::ops::Index<&str> for Payload {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.fields.get(key).unwrap_or(&Value::Null)
    }
}

impl Payload {
    /// Unless it is missing or empty.
    pub fn text(&self, key: &str) -> Option<&str> {
        self[key].as_str().filter(|text| !text.is_empty())
    }

    pub fn required(&self, key: &str) -> anyhow::Result<&str> {
        self.text(key).with_context(|| format!("the {} event has no {key}", self.hook_event_name))
    }

    /// The first of these arguments that the call has.
    pub fn argument(&self, keys: &[&str]) -> anyhow::Result<&str> {
        let found = keys.iter().find_map(|key| self["tool_input"][key].as_str());
        found.with_context(|| {
            format!("the {} call has no {}", self.text("tool_name").unwrap_or("tool"), keys[0])
        })
    }

    pub fn prompt(&self, turn: &str) -> Prompt {
        let (text, turn) = (self.text("prompt").unwrap_or_default().into(), self.text(turn).map(Into::into));
        Prompt { text, turn, may_be_command: true, news: News::Given }
    }
}

pub struct Event {
    pub session: String,
    pub cwd: PathBuf,
    /// The folder that the client calls its project, if it says.
    pub root: Option<PathBuf>,
    pub kind: Kind,
}

pub enum Kind {
    Start {
        /// What the agent left open in the project is to be closed.
        settles: bool,
    },
    Prompt(Prompt),
    /// The client is about to call its model, and asks what to tell it.
    News,
    Before(Use, Asking),
    /// The call is `None` if it is not one that is recorded.
    After(Option<Use>, End),
    Stop {
        /// A command that has reported no end is still running.
        commands_go_on: bool,
    },
    End,
    Other,
}

pub struct Prompt {
    pub text: String,
    pub turn: Option<String>,
    /// It is acted on if it reads as a command of Backstep's.
    pub may_be_command: bool,
    pub news: News,
}

/// What becomes of news for the model in the answer to a prompt.
pub enum News {
    Given,
    /// It may be dropped, so it is given again after the next call.
    MayBeLost,
    /// The client asks for it with [`Kind::News`].
    Apart,
}

pub struct Use {
    /// The same before and after the call.
    pub key: String,
    pub tool: String,
    pub input: Value,
    pub deed: Deed,
    pub place: Place,
    /// The turn that it belongs to, whose prompt may not have been reported.
    pub turn: Option<String>,
    /// A call that this one was made in place of, and that reports no end of its own.
    pub replaces: Option<String>,
}

pub enum Deed {
    Local(Work),
    /// A call to an MCP server, whose name the client may have respelled. `launch` is empty unless the client says.
    Served {
        server: String,
        launch: Vec<String>,
        hints: Value,
    },
}

/// Where a call runs. The text is the reason to record.
pub enum Place {
    Here,
    Elsewhere(String),
    /// Elsewhere, if it succeeds and changes nothing here.
    InDoubt(String),
}

/// How a question of the policy's reaches the person.
pub enum Asking {
    /// The client asks, and runs the call after a yes.
    ByClient,
    /// Backstep's extension asks, and sends the event again with the token of a yes.
    Dialog { agreed: Option<String> },
    /// Nobody can ask, so the call waits for `backstep approve`.
    Hold,
}

pub struct End {
    pub ending: Ending,
    /// An MCP result, where the client gives one.
    pub result: Value,
}

#[derive(Default)]
pub struct Answer {
    pub for_user: Vec<String>,
    pub for_model: Vec<String>,
    pub objection: Option<Objection>,
    /// The prompt was a command, and this is what it printed. The model is not to act on it.
    pub printed: Option<String>,
    /// The call turned out to have run on another machine.
    pub ran_elsewhere: bool,
    /// For an extension to remember, in case it later cannot start the executable.
    pub fails_closed: Option<bool>,
}

impl Use {
    /// Without an `id`, it is known by what it does.
    pub fn local(id: Option<&str>, tool: &str, input: &Value, work: Work) -> Self {
        let identity = match &work {
            Work::Shell { command, .. } => command.clone(),
            Work::Paths(paths) | Work::Opaque { paths, .. } if !paths.is_empty() => format!("{paths:?}"),
            _ => format!("{tool} {input}"),
        };
        let key = id.map_or_else(|| blake3::hash(identity.as_bytes()).to_string(), Into::into);
        Self::new(key, tool, input, Deed::Local(work))
    }

    /// `id` is one that the server is sent too.
    pub fn served(id: Option<&str>, server: &str, tool: &str, input: &Value) -> Self {
        let by_content = || content_key(&ToolCall { tool: tool.into(), args: input.clone() });
        let deed = Deed::Served { server: server.into(), launch: Vec::new(), hints: Value::Null };
        Self::new(id.map_or_else(by_content, Into::into), tool, input, deed)
    }

    /// For a tool named `mcp__server__tool`.
    pub fn served_as(id: Option<&str>, name: &str, input: &Value) -> Option<Self> {
        let (server, tool) = name.strip_prefix("mcp__")?.split_once("__")?;
        Some(Self::served(id, server, tool, input))
    }

    fn new(key: String, tool: &str, input: &Value, deed: Deed) -> Self {
        Self {
            key,
            tool: tool.into(),
            input: input.clone(),
            deed,
            place: Place::Here,
            turn: None,
            replaces: None,
        }
    }

    /// Calls may overlap, so each has a lane of its own, and one's start does not show that another is over.
    pub(super) fn lane(&self) -> Option<String> {
        Some(self.key.clone())
    }

    pub(super) fn as_call(&self, work: &Work) -> Call {
        Call {
            key: self.key.clone(),
            lane: self.lane(),
            tool: self.tool.clone(),
            work: work.clone(),
            consent: None,
        }
    }

    pub fn launched_by(mut self, words: Vec<String>) -> Self {
        if let Deed::Served { launch, .. } = &mut self.deed {
            *launch = words;
        }
        self
    }
}

impl Kind {
    pub fn before(call: Option<Use>, asking: Asking) -> Self {
        call.map_or(Self::Other, |call| Self::Before(call, asking))
    }
}

impl End {
    pub fn new(has_failed: bool, result: &Value) -> Self {
        Self { ending: if has_failed { Ending::Failed } else { Ending::Done }, result: result.clone() }
    }

    pub(super) fn reply(&self) -> Reply {
        match self.ending {
            Ending::Interrupted => Reply::Failed(Failure::Unknown(String::new())),
            Ending::Failed => Reply::Result(json!({ "isError": true, "content": [] })),
            _ if self.result.is_object() => Reply::Result(self.result.clone()),
            _ => Reply::Result(json!({ "content": [] })),
        }
    }
}

impl Answer {
    pub(super) fn of(outcome: Outcome) -> Self {
        let for_model = outcome.damage_for_model().into_iter().collect();
        Self {
            for_user: [outcome.damage, outcome.notices].concat(),
            for_model,
            objection: outcome.objection,
            ..Self::default()
        }
    }

    pub fn message(&self) -> Option<String> {
        crate::wire::for_user(&self.for_user)
    }

    pub fn context(&self) -> Option<String> {
        (!self.for_model.is_empty()).then(|| self.for_model.join("\n"))
    }
}

pub fn shell(command: &str, timeout: Option<Duration>) -> Work {
    shell_in(Dialect::UNSTATED, command, timeout)
}

pub fn shell_in(dialect: Dialect, command: &str, timeout: Option<Duration>) -> Work {
    Work::Shell { command: command.into(), dialect, background: false, timeout }
}

pub fn file(path: impl AsRef<Path>) -> Work {
    Work::Paths(meanings(path.as_ref()))
}

/// Some clients take `~` for the home folder, and others for a folder of that name.
pub fn meanings(path: &Path) -> Vec<PathBuf> {
    [path.into()].into_iter().chain(path.starts_with("~").then(|| Path::new(".").join(path))).collect()
}

/// A tool that Backstep does not know, for which the whole project is watched.
pub fn unknown(input: &Value) -> Work {
    Work::Opaque { label: input.to_string(), paths: Vec::new() }
}

/// Clients refuse a null where they allow a field to be missing.
pub fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}
