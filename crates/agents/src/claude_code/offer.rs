//! The question that the mod asks in a project whose database is not connected.

use backstep_engine::{Engine, Origin};
use serde::Serialize;

#[derive(Serialize)]
pub struct Offer {
    question: String,
    choices: Vec<Choice>,
}

#[derive(Serialize)]
struct Choice {
    label: &'static str,
    /// Backstep's command for it. The connection string stays out of the arguments.
    args: Vec<String>,
}

pub fn offer(engine: &Engine, origin: &Origin) -> anyhow::Result<Option<Offer>> {
    let Some(found) = engine.database_to_offer(origin.root.as_ref().unwrap_or(&origin.cwd))? else {
        return Ok(None);
    };
    let (name, place) =
        (&found.connection.name, if found.is_local { "this machine" } else { "another machine" });
    let question =
        format!("Connect the Postgres database {name}, on {place}, so that changes to it can be undone?");
    let connect = Choice {
        label: "Connect",
        args: vec!["connect".into(), "postgres".into(), format!("--found={name}")],
    };
    let never =
        Choice { label: "Don't ask for this project", args: vec!["connect".into(), "--never-ask".into()] };
    let choices = vec![connect, Choice { label: "Not now", args: Vec::new() }, never];
    Ok(Some(Offer { question: question.replace(char::is_control, "\u{fffd}"), choices }))
}
