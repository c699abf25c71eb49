//! The policy, and the calls that it holds.

use backstep_engine::{Error, policy};
use serde::Deserialize;
use serde_json::json;

use super::input::{body, flag};
use super::{Answer, App, VIA};
use crate::wire::{self, Request};

const CHANGE: &str = "change the policy";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Draft {
    text: String,
    /// The text that the edit began from.
    expect: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Choice {
    preset: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Trial {
    command: String,
    agent: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Denial {
    note: Option<String>,
}

impl App {
    pub(super) fn policy(&self, request: &Request) -> Answer {
        self.report(|engine| engine.policy(Some(&self.folder(engine, request)?)))
    }

    pub(super) fn set_policy(&self, request: &Request) -> Answer {
        let Draft { text, expect } = body(request)?;
        self.report(|engine| {
            engine.ensure_outside_agent(CHANGE)?;
            let present = engine.policy(None)?.own;
            if expect.is_some_and(|expected| expected != present.text) {
                return Err(Error::Refused(format!(
                    "{} has changed since it was read; copy your edit, and discard it to see the new text",
                    present.path
                )));
            }
            engine.set_policy(&text)
        })
    }

    pub(super) fn set_preset(&self, request: &Request) -> Answer {
        let Choice { preset } = body(request)?;
        self.report(|engine| engine.ensure_outside_agent(CHANGE).and_then(|()| engine.set_preset(&preset)))
    }

    pub(super) fn check_policy(request: &Request) -> Answer {
        policy::validate(&body::<Draft>(request)?.text)?;
        wire::json(json!({}))
    }

    pub(super) fn try_policy(&self, request: &Request) -> Answer {
        let Trial { command, agent } = body(request)?;
        let agent = agent.as_deref().unwrap_or(policy::USUAL_AGENT);
        self.report(|engine| Ok(engine.try_policy(&self.folder(engine, request)?, agent, &command)))
    }

    pub(super) fn approvals(&self, request: &Request) -> Answer {
        let all = flag(request, "all")?;
        self.report(|engine| engine.approvals(all))
    }

    pub(super) fn deny(&self, id: &str, request: &Request) -> Answer {
        let Denial { note } = body(request)?;
        self.report(|engine| engine.deny(id, VIA, note.as_deref()))
    }
}
