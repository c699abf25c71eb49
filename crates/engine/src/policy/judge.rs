//! When a call is judged, and on which deeds: before anything is saved for it, and again after.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::Instant;

use backstep_files::Skipped;
use backstep_intent::shell::Access;
use backstep_model::Omission;

use super::deeds::{Deed, Risk, Subject};
use super::file::{Policy, Preset};
use super::proposal::{Named, Proposal};
use super::question::{Consent, Objection, Stamp};
use super::ruin;
use super::rule::{Decision, Operation, Resource};
use super::verdict::Verdict;
use crate::capture::DiskWorld;
use crate::paths::{self, PathSet};
use crate::{Environment, Origin, Settings};

pub struct Judge<'a> {
    pub(super) env: &'a Environment,
    pub(super) settings: &'a Settings,
    pub(super) origin: &'a Origin,
    pub(super) project: &'a Path,
    pub(super) consent: &'a Consent,
    pub(super) proposal: Proposal,
    pub(super) named: Vec<Named>,
    pub(super) stamp: OnceCell<Stamp>,
    pub(super) cwd: PathBuf,
    pub(super) policy: Policy,
    ruin: Vec<Deed>,
    ordinary: OnceCell<Vec<Deed>>,
    early: OnceCell<Verdict>,
}

/// How the saving before a call went.
pub enum Saved {
    /// With what it left out that cannot be rebuilt.
    AllBut(Vec<Skipped>),
    Failed(String),
}

impl<'a> Judge<'a> {
    pub fn new(
        (env, settings): (&'a Environment, &'a Settings),
        (origin, project): (&'a Origin, &'a Path),
        consent: &'a Consent,
        proposal: Proposal,
    ) -> Self {
        let (named, cwd) = (proposal.named(), paths::resolve_fully(&origin.cwd));
        let policy = Policy::load(env, places(&cwd, &proposal, &named));
        let ruin = ruin::deeds(env, &policy, &proposal, &named);
        let (stamp, ordinary, early) = Default::default();
        Self {
            env,
            settings,
            origin,
            project,
            consent,
            proposal,
            named,
            stamp,
            cwd,
            policy,
            ruin,
            ordinary,
            early,
        }
    }

    /// What stops the call before anything is saved for it. Other questions wait until they can say what was.
    pub fn before_saving(&self) -> Option<Objection> {
        let verdict = self.early();
        if let Some(denial) = self.stale_consent() {
            return Some(denial);
        }
        let is_ruin = verdict.deeds.iter().any(|deed| matches!(deed.risk, Risk::Ruin(_) | Risk::Reserved(_)));
        let is_due =
            verdict.decision == Decision::Deny || self.proposal.is_read || is_ruin && self.consent.asks_first;
        is_due.then(|| self.objection(verdict)).flatten()
    }

    pub fn after_saving(&self, saved: &Saved) -> Option<Objection> {
        let mut verdict = self.early().clone();
        match saved {
            Saved::AllBut(skipped) if skipped.is_empty() => {}
            Saved::AllBut(skipped) => {
                let is_failure = |skip: &&Skipped| {
                    matches!(skip.why, Omission::DiskFull | Omission::StoreFull | Omission::OutOfTime)
                };
                if let Some(skip) = skipped.iter().find(is_failure) {
                    self.fail(
                        &mut verdict,
                        &format!("{} was {}", paths::shown(&skip.path, self.project), skip.why),
                    );
                }
                self.weigh(&self.unsaved(skipped), &mut verdict);
            }
            Saved::Failed(cause) => {
                self.fail(&mut verdict, cause);
                let risk = Risk::Irreversible(format!("This cannot be undone: {cause}."));
                self.weigh(
                    &[Deed::new(Resource::File, Operation::Write, Subject::Unknown).risking(risk)],
                    &mut verdict,
                );
            }
        }
        self.objection(&verdict)
    }

    fn fail(&self, verdict: &mut Verdict, cause: &str) {
        if self.settings.fail_closed {
            verdict.add(Decision::Deny, || super::unrecorded::failed_closed(cause), None);
        }
    }

    fn unsaved(&self, skipped: &[Skipped]) -> Vec<Deed> {
        let those = |test: fn(&Named) -> bool| -> PathSet {
            self.named.iter().filter(|one| test(one)).map(|one| &one.path).collect()
        };
        let deleted = those(|one| one.is_deleted);
        let written = those(|one| one.access != Access::Mention && !one.spares_ignored && !one.is_removed);
        let deed = |skip: &Skipped| {
            let (path, why) = (paths::shown(&skip.path, self.project), skip.why);
            if deleted.covers(&skip.path) {
                let sentence = format!("The agent wants to delete {path} ({why}). That cannot be undone.");
                return Some(Deed::on_file(Operation::Delete, &skip.path).risking(Risk::Ruin(sentence)));
            }
            let sentence = format!("A change to {path} cannot be undone ({why}).");
            written
                .covers(&skip.path)
                .then(|| Deed::on_file(Operation::Write, &skip.path).risking(Risk::Irreversible(sentence)))
        };
        skipped.iter().filter_map(deed).collect()
    }

    pub(super) fn early(&self) -> &Verdict {
        self.early.get_or_init(|| {
            let mut verdict = Verdict::default();
            self.weigh(&self.ruin, &mut verdict);
            for file in self.policy.files().filter(|_| !self.proposal.is_read) {
                // Ignoring it would drop its denials without a word.
                let Some(problem) = &file.problem else { continue };
                let cause = format!("{} cannot be used: {problem}", file.path.display());
                self.fail(&mut verdict, &cause);
                verdict.add(
                    Decision::Ask,
                    || format!("{cause}. Until it is mended, every change is asked about."),
                    None,
                );
            }
            if self.policy.files().any(|file| !file.rules.is_empty() || file.preset != Preset::Default) {
                self.weigh(self.ordinary(), &mut verdict);
            }
            verdict
        })
    }

    fn ordinary(&self) -> &[Deed] {
        self.ordinary.get_or_init(|| {
            let world = DiskWorld { env: self.env, until: Instant::now() + self.settings.times()[0] };
            let mut deeds = self.proposal.deeds(&self.named, (&self.cwd, self.project), &world);
            // Where ruin is all that the call does, nothing stands in for the rest.
            deeds.retain(|deed| {
                self.ruin.is_empty() || deed.resource != Resource::Command || deed.subject != Subject::Unknown
            });
            deeds
        })
    }

    pub(super) fn deeds(&self) -> impl Iterator<Item = &Deed> {
        self.ruin.iter().chain(self.ordinary())
    }
}

/// Where a call works: the policy of each project among these has a say.
pub(super) fn places<'a>(
    cwd: &'a Path,
    proposal: &'a Proposal,
    named: &'a [Named],
) -> impl Iterator<Item = &'a Path> {
    // A lookup for each of thousands of files would show, so only a few are asked whether they are projects themselves.
    let is_few = named.len() <= 64;
    let written = named.iter().filter(|one| one.access != Access::Mention);
    let written =
        written.filter_map(move |one| if is_few { Some(one.path.as_path()) } else { one.path.parent() });
    [cwd].into_iter().chain(proposal.reading.workdirs.iter().map(PathBuf::as_path)).chain(written)
}
