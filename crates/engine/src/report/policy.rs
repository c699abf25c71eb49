//! The policy, and the calls that wait for a person: the output of `policy` and `approvals`.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::policy::{Decision, Operation, Preset, Resource, Rule};

#[derive(Clone, Debug, Serialize)]
pub struct PolicyReport {
    #[serde(flatten)]
    pub own: PolicyFileReport,
    /// The files inside projects, which can only tighten it.
    pub repository: Vec<PolicyFileReport>,
    pub presets: Vec<PresetReport>,
    /// What is asked about under every preset.
    pub questions: Vec<&'static str>,
    pub fail_closed: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct PolicyFileReport {
    pub path: String,
    pub exists: bool,
    /// As it is written, or a template if there is no file.
    pub text: String,
    pub preset: Preset,
    pub rules: Vec<RuleReport>,
    /// Why it cannot be used.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RuleReport {
    #[serde(flatten)]
    pub rule: Rule,
    /// All but its reason, on one line.
    pub text: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct PresetReport {
    pub name: Preset,
    pub description: &'static str,
}

/// One thing that a call would do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeedReport {
    pub resource: Resource,
    pub operation: Operation,
    pub target: Option<String>,
    pub undoable: bool,
}

/// What the policy says of a command that is not run.
#[derive(Clone, Debug, Serialize)]
pub struct TrialReport {
    pub decision: Decision,
    pub reason: Option<String>,
    pub deeds: Vec<DeedReport>,
    pub more_deeds: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ApprovalReport {
    pub id: String,
    pub status: ApprovalStatus,
    pub agent: String,
    pub via: String,
    pub session: String,
    pub project: String,
    pub server: Option<String>,
    pub tool: String,
    pub summary: String,
    /// Why it is asked about.
    pub reason: String,
    pub undoable: bool,
    pub deeds: Vec<DeedReport>,
    pub more_deeds: usize,
    pub time: Timestamp,
    /// When it is denied for want of an answer, or when its approval lapses.
    pub expires: Timestamp,
    pub answered_via: Option<String>,
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalStatus {
    Waiting,
    /// And not yet taken up by the call.
    Approved,
    Used,
    Denied,
    Expired,
    /// Its target changed while it waited.
    Changed,
}
