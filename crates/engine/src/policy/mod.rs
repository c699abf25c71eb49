//! Whether a call may run. Every way in comes here, through [`Engine::begin`].
//!
//! A call is taken apart into `deeds`. Each policy `file` gives each deed the decision of its first matching `rule`,
//! and the `verdict` is the strictest. A question that no client can ask waits among the `approvals`.

pub mod approvals;
pub(crate) mod consent;
mod deeds;
mod file;
mod globs;
mod judge;
mod proposal;
mod question;
mod ruin;
mod rule;
mod unrecorded;
mod verdict;

use std::path::Path;

use backstep_store::private;
use jsonc_parser::cst::CstRootNode;

use self::file::{Policy, PolicyFile};
pub use self::file::{Preset, may_stop_read};
pub(crate) use self::judge::{Judge, Saved};
pub(crate) use self::proposal::Proposal;
pub use self::question::{Consent, Objection, Question};
pub use self::rule::{Decision, Operation, Resource, Rule};
pub(crate) use self::unrecorded::has_no_say_in_read;
pub use self::unrecorded::{after_failure, judge_unrecorded, judge_unrecorded_tool};
use crate::report::{PolicyFileReport, PolicyReport, PresetReport, RuleReport, text, word};
use crate::{Engine, Error, Result, paths};

/// Whose command a trial is, unless it says.
pub const USUAL_AGENT: &str = "claude-code";

const TEMPLATE: &str = include_str!("template.jsonc");

const QUESTIONS: [&str; 5] = [
    "wiping the home folder or a drive",
    "deleting something that could not be saved and cannot be rebuilt",
    "destroying Docker volumes or cloud infrastructure",
    "changing Backstep's own store, settings or policy",
    "forcing an undo, erasing history, or connecting a database",
];

/// The error names the line and the fix.
pub fn validate(text: &str) -> Result<()> {
    file::parse(text).map(drop).map_err(Error::Usage)
}

impl Engine {
    /// The user's policy, and the files that tighten it in `folder`.
    pub fn policy(&self, folder: Option<&Path>) -> Result<PolicyReport> {
        let folder = folder.map(paths::resolve_fully);
        let policy = Policy::load(&self.env, folder.iter().map(|folder| folder.as_path()));
        let missing = || PolicyFileReport {
            path: text(&file::own_path(&self.env)),
            exists: false,
            text: TEMPLATE.into(),
            preset: Preset::Default,
            rules: Vec::new(),
            problem: None,
        };
        Ok(PolicyReport {
            own: policy.own.as_ref().map_or_else(missing, report),
            repository: policy.repository.iter().map(report).collect(),
            presets: Preset::ALL.map(|name| PresetReport { name, description: name.description() }).into(),
            questions: QUESTIONS.into(),
            fail_closed: self.settings.fail_closed,
        })
    }

    /// Writes `text` as it is, if it is a valid policy.
    pub fn set_policy(&self, text: &str) -> Result<PolicyReport> {
        validate(text)?;
        private::replace(&paths::resolve_fully(&file::own_path(&self.env)), text.as_bytes())?;
        self.policy(None)
    }

    /// Rules and comments stay as they are.
    pub fn set_preset(&self, name: &str) -> Result<PolicyReport> {
        let (preset, own) = (Preset::named(name).map_err(Error::Usage)?, self.policy(None)?.own);
        if let Some(problem) = own.problem {
            return Err(Error::Refused(format!("{}: {problem}", own.path)));
        }
        self.set_policy(&with_preset(&own.text, preset)?)
    }

    /// Starts the user's policy file, or the one of the project that holds `folder`. Never overwrites one.
    pub fn init_policy(&self, preset: &str, folder: Option<&Path>) -> Result<PolicyFileReport> {
        let text = with_preset(TEMPLATE, Preset::named(preset).map_err(Error::Usage)?)?;
        let project = folder.map(|folder| self.project_of(folder));
        if project.as_ref().is_some_and(|project| self.is_too_wide(project)) {
            return Err(Error::Usage("this folder is not a project; run this inside one".into()));
        }
        let path = project
            .as_ref()
            .map_or_else(|| file::own_path(&self.env), |project| project.join(file::IN_PROJECT));
        if path.symlink_metadata().is_ok() {
            return Err(Error::Refused(format!("{} is already there; edit it", path.display())));
        }
        match &project {
            None => private::replace(&path, text.as_bytes())?,
            Some(_) => std::fs::create_dir_all(path.parent().unwrap_or(&path))
                .and_then(|()| std::fs::write(&path, &text))
                .map_err(backstep_store::Error::io(&path))?,
        }
        Ok(report(&PolicyFile::of(path, project, Ok(text))))
    }
}

fn with_preset(text: &str, preset: Preset) -> Result<String> {
    let root = CstRootNode::parse(text.trim_start_matches('\u{feff}'), &Default::default());
    let root = root.map_err(|cause| Error::Usage(cause.to_string()))?;
    let (object, value) = (root.object_value_or_set(), word(preset).into());
    let is_preset = |name: String| name.eq_ignore_ascii_case("preset");
    match object.properties().into_iter().find(|entry| entry.decoded_name().is_some_and(is_preset)) {
        Some(entry) => entry.set_value(value),
        None => drop(object.insert(0, "preset", value)),
    }
    Ok(root.to_string())
}

fn report(file: &PolicyFile) -> PolicyFileReport {
    PolicyFileReport {
        path: text(&file.path),
        exists: true,
        text: file.text.clone(),
        preset: file.preset,
        rules: file
            .rules
            .iter()
            .map(|rule| RuleReport { text: rule.to_string(), rule: rule.clone() })
            .collect(),
        problem: file.problem.clone(),
    }
}
