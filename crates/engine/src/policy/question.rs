//! What a front end is told when a call may not simply run, and what ties a person's yes to that very call.

use std::path::{Path, PathBuf};

use backstep_intent::shell::Access;
use backstep_model::{Hash, RawPath, name_bytes};
use backstep_os::fs::MetadataExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::deeds::{Risk, Subject};
use super::judge::Judge;
use super::rule::Decision;
use super::verdict::Verdict;
use crate::capture::stored;
use crate::report::{ApprovalReport, ApprovalStatus, DeedReport, brief, redraws, text};
use crate::{Environment, Settings};

const MAX_DEEDS: usize = 20;
const MAX_TABLES: usize = 8;
/// The most entries whose change is noticed.
const MAX_STAMPED: usize = 50_000;
pub(super) const CHANGED: &str = "what it would change has itself changed since the user was asked";

/// How a way in asks, and what it has been told so far.
#[derive(Clone, Debug, Default)]
pub struct Consent {
    /// It asks and then begins the call again. If not, the client asks and runs it, so it is saved at once.
    pub asks_first: bool,
    /// The token of a [`Question`] that a person said yes to.
    pub agreed: Option<String>,
    /// The call's arguments in full, so that a yes counts for no others.
    pub input: Value,
}

#[derive(Clone, Debug)]
pub enum Objection {
    /// With what to tell the model.
    Deny(String),
    Ask(Box<Question>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    #[serde(flatten)]
    pub(super) report: ApprovalReport,
    #[serde(flatten)]
    pub(super) stamp: Stamp,
}

/// A call, and how its targets stood.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub token: String,
    paths: Vec<RawPath>,
    files: String,
}

impl Objection {
    pub(super) fn denial(reason: &str) -> Self {
        Self::Deny(format!(
            "Backstep denied this call, and nothing was changed. {} Do not work around this; tell the user.",
            defused(reason)
        ))
    }
}

impl Question {
    pub fn reason(&self) -> &str {
        &self.report.reason
    }

    /// For a dialog that does not show the call itself.
    pub fn message(&self) -> String {
        format!("{}\n{}: {}", self.reason(), self.report.tool, defused(&brief(&self.report.summary)))
    }

    pub fn token(&self) -> &str {
        &self.stamp.token
    }

    /// For the user, once the call is held under `id`.
    pub fn held_notice(&self, id: &str) -> String {
        format!("{} {}", self.reason(), crate::Status::Held { id: id.into() })
    }

    /// What to tell the model after a no.
    pub fn refusal(&self) -> String {
        format!("The user did not allow this, and nothing was changed. {}", self.reason())
    }
}

impl Stamp {
    pub fn files_have_changed(&self, env: &Environment, settings: &Settings) -> bool {
        files(&self.paths, env, settings) != self.files
    }
}

impl Judge<'_> {
    pub(super) fn objection(&self, verdict: &Verdict) -> Option<Objection> {
        match verdict.decision {
            Decision::Deny => Some(Objection::denial(&verdict.reason())),
            Decision::Ask if self.consent.agreed.is_none() => {
                Some(Objection::Ask(self.question(verdict).into()))
            }
            _ => None,
        }
    }

    pub(super) fn stale_consent(&self) -> Option<Objection> {
        self.consent.agreed.as_ref().filter(|token| **token != self.stamp().token)?;
        Some(Objection::Deny(format!(
            "Backstep did not run this call: {CHANGED}. Look again before you repeat it."
        )))
    }

    /// Those that were objected to come first. Also says how many are left out.
    pub(super) fn listed(&self, verdict: &Verdict) -> (Vec<DeedReport>, usize) {
        let mut listed = Vec::new();
        let mut reports = verdict.deeds.iter().chain(self.deeds());
        for report in reports.by_ref().map(|deed| deed.report(self.project)) {
            let is_same = |old: &DeedReport| *old == DeedReport { undoable: old.undoable, ..report.clone() };
            if !listed.iter().any(is_same) {
                listed.push(report);
            }
            if listed.len() == MAX_DEEDS {
                break;
            }
        }
        let more =
            reports.count().min(self.deeds().count().max(verdict.deeds.len()).saturating_sub(MAX_DEEDS));
        (listed, more)
    }

    fn question(&self, verdict: &Verdict) -> Question {
        let ((deeds, more_deeds), time) = (self.listed(verdict), Timestamp::now());
        let report = ApprovalReport {
            id: String::new(),
            status: ApprovalStatus::Waiting,
            agent: self.origin.agent.clone(),
            via: self.origin.via.clone(),
            session: self.origin.session.clone(),
            project: text(self.project),
            server: self.proposal.server.clone(),
            tool: self.proposal.tool.clone(),
            summary: stored(&self.proposal.summary),
            reason: defused(&verdict.reason()),
            undoable: verdict.deeds.iter().chain(self.deeds()).all(|deed| deed.risk == Risk::None),
            deeds,
            more_deeds,
            time,
            expires: time,
            answered_via: None,
            note: None,
        };
        // A client that asks by itself never comes back with a token.
        Question {
            report,
            stamp: if self.consent.asks_first { self.stamp().clone() } else { Stamp::default() },
        }
    }

    fn stamp(&self) -> &Stamp {
        self.stamp.get_or_init(|| {
            let matters = |one: &&super::proposal::Named| one.access != Access::Mention || one.path.is_file();
            let paths: Vec<RawPath> =
                self.named.iter().filter(matters).map(|one| one.path.clone().into()).collect();
            let (files, proposal) = (files(&paths, self.env, self.settings), &self.proposal);
            let call = json!([
                self.origin.agent,
                text(self.project),
                proposal.server,
                proposal.tool,
                proposal.summary
            ]);
            let state = json!([
                self.consent.input,
                proposal.reading.programs,
                files,
                proposal.remote_state,
                self.tables()
            ]);
            Stamp { token: Hash::of(format!("{call}{state}").as_bytes()).to_string(), paths, files }
        })
    }

    /// Only the tables that lose rows: one that is merely written to may never be still.
    fn tables(&self) -> Vec<Vec<Option<String>>> {
        let doomed = self.deeds().filter(|deed| deed.operation == super::Operation::Delete);
        let tables = doomed.filter_map(|deed| match &deed.subject {
            Subject::Table(parts) => Some(parts.clone()),
            _ => None,
        });
        let tables: Vec<_> = tables.take(MAX_TABLES).collect();
        let stamp = |database: &crate::databases::Connection| {
            backstep_postgres::stamp(&database.login(self.env).ok()?, &tables).ok()
        };
        self.proposal.databases.iter().filter(|_| !tables.is_empty()).filter_map(stamp).collect()
    }
}

/// A digest of what is at `paths`, less what changes by itself. Saving a file may link it, so its ctime is no guide.
fn files(paths: &[RawPath], env: &Environment, settings: &Settings) -> String {
    let (mut seen, mut left) = (Vec::new(), MAX_STAMPED);
    let mut pending: Vec<PathBuf> = paths.iter().rev().map(|path| path.to_path_buf()).collect();
    while let Some(path) = pending.pop().filter(|_| left > 0) {
        if path.starts_with(&env.store) {
            continue;
        }
        left -= 1;
        seen.extend(name_bytes(path.as_os_str()));
        let Ok(found) = backstep_os::fs::lstat(&path) else { continue };
        if !found.is_dir() {
            seen.extend(
                format!("\0{} {} {}.{}\0", found.ino(), found.len(), found.mtime(), found.mtime_nsec())
                    .bytes(),
            );
        } else if path.ends_with(".git") {
            pending.extend(["HEAD", "refs/heads", "refs/stash"].map(|name| path.join(name)));
        } else if !env.home.starts_with(&path) {
            let is_still = |entry: &PathBuf| {
                let name = Path::new(entry.file_name().unwrap_or_default());
                !settings.is_rebuildable(name) && name.extension().is_none_or(|ending| ending != "log")
            };
            let mut entries: Vec<_> = path
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path())
                .filter(is_still)
                .collect();
            entries.sort();
            pending.extend(entries);
        }
    }
    Hash::of(&seen).to_string()
}

/// A file's name or a repository's rule must not be able to redraw the question.
fn defused(text: &str) -> String {
    text.replace(redraws, " ")
}
