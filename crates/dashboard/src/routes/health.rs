//! How the store, the agents and the connections are doing.

use backstep_agents::{AGENTS, Agent, SERVICES};
use backstep_engine::services::Probe;
use serde_json::json;

use super::{Answer, App};
use crate::wire::{self, Request};

impl App {
    pub(super) fn status(&self, request: &Request) -> Answer {
        self.report(|engine| engine.status(&self.folder(engine, request)?))
    }

    pub(super) fn connections(&self, request: &Request) -> Answer {
        self.report(|engine| {
            let folder = self.folder(engine, request)?;
            let (connected, mut problems) = SERVICES.connections(engine, &folder, Probe::Quick);
            let mut findings = SERVICES.find(engine, &folder);
            findings.found.retain(|one| !one.is_connected);
            findings.problems.retain(|problem| !problems.contains(problem));
            problems.extend(findings.problems);
            Ok(json!({ "connected": connected, "found": findings.found, "problems": problems }))
        })
    }

    /// As `doctor` does, it fires the installed hook in a folder and a store of its own.
    pub(super) fn checkup(&self, request: &Request) -> Answer {
        let project = self.engine.with(|engine| Ok(engine.project_of(&self.folder(engine, request)?)))?;
        let examine = |agent: &&dyn Agent| {
            json!({
                "name": agent.name(),
                "title": agent.title(),
                "present": agent.is_present(&self.env),
                "checks": agent.examine(&self.env, &project),
            })
        };
        let agents = Vec::from_iter(AGENTS.iter().map(examine));
        wire::json(
            json!({ "agents": agents, "installation": backstep_agents::examine_installation(&self.env) }),
        )
    }
}
