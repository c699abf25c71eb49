//! Settings, and making room in the store.

use backstep_engine::{CollectRequest, settings};
use serde::Deserialize;
use serde_json::{Value, json};

use super::input::body;
use super::{Answer, App};
use crate::wire::{self, Request};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewValue {
    value: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Collection {
    dry_run: bool,
    #[serde(default)]
    held: bool,
}

impl App {
    pub(super) fn settings(&self) -> Answer {
        let (entries, problems) = settings::list(&self.env);
        wire::json(json!({ "settings": entries, "problems": problems }))
    }

    pub(super) fn set(&self, key: &str, request: &Request) -> Answer {
        // JSON spells a list of strings, a number and a truth value as TOML does.
        let text = match body::<NewValue>(request)?.value {
            Value::String(text) => text,
            other => other.to_string(),
        };
        settings::set(&self.env, key, &text)?;
        self.settings()
    }

    pub(super) fn reset(&self, key: &str) -> Answer {
        settings::reset(&self.env, Some(key))?;
        self.settings()
    }

    pub(super) fn collect(&self, request: &Request) -> Answer {
        let Collection { dry_run, held } = body(request)?;
        self.report(|engine| {
            engine.collect(&CollectRequest { dry_run, frees_held: held, ..Default::default() })
        })
    }
}
