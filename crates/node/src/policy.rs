//! `policy`, `setPolicy`, `setPreset`, `approvals`, `approve` and `deny`, and what only a person may do.

use backstep_engine::report::{ApprovalReport, PolicyReport};
use serde::Deserialize;

use crate::call::{Call, Id, NoOptions, VIA};
use crate::failure::Result;

#[derive(Deserialize)]
pub struct Command {
    args: Vec<String>,
}

/// Comes before each function that JS serves by running the executable.
pub fn vet(call: Call<NoOptions, Command>) -> Result<()> {
    call.ensure_cwd()?;
    Ok(backstep_engine::vet_command(&call.environment()?, &call.arguments.args)?)
}

pub fn policy(call: Call<NoOptions>) -> Result<PolicyReport> {
    Ok(call.engine()?.policy(Some(&call.cwd))?)
}

#[derive(Deserialize)]
pub struct NewPolicy {
    policy: serde_json::Value,
}

pub fn set_policy(call: Call<NoOptions, NewPolicy>) -> Result<PolicyReport> {
    let (engine, policy) = (call.engine()?, &call.arguments.policy);
    engine.ensure_outside_agent("change the policy")?;
    engine.set_policy(&policy.as_str().map_or_else(|| format!("{policy:#}\n"), Into::into))?;
    Ok(engine.policy(Some(&call.cwd))?)
}

#[derive(Deserialize)]
pub struct Preset {
    preset: String,
}

pub fn set_preset(call: Call<NoOptions, Preset>) -> Result<PolicyReport> {
    let engine = call.engine()?;
    engine.ensure_outside_agent("change the policy")?;
    engine.set_preset(&call.arguments.preset)?;
    Ok(engine.policy(Some(&call.cwd))?)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ListOptions {
    all: bool,
}

pub fn approvals(call: Call<ListOptions>) -> Result<Vec<ApprovalReport>> {
    Ok(call.engine()?.approvals(call.options.all)?)
}

pub fn approve(call: Call<NoOptions, Id>) -> Result<ApprovalReport> {
    Ok(call.engine()?.approve(&call.arguments.id, VIA)?)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DenyOptions {
    note: Option<String>,
}

pub fn deny(call: Call<DenyOptions, Id>) -> Result<ApprovalReport> {
    Ok(call.engine()?.deny(&call.arguments.id, VIA, call.options.note.as_deref())?)
}
