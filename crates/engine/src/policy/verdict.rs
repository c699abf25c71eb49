//! From a call's deeds and the policy to one decision, with its reasons.

use std::cell::OnceCell;
use std::path::Path;

use backstep_intent::shell::Access;

use super::deeds::{Deed, Risk, Subject};
use super::file::{PolicyFile, Preset, folders_above};
use super::globs::PathGlobs;
use super::judge::{Judge, places};
use super::proposal::{Proposal, line};
use super::rule::{Armed, Caller, Decision, Operation};
use crate::paths;

/// The most entries of doomed folders that are held against path rules.
const MAX_ENTRIES: usize = 200_000;
const MAX_REASONS: usize = 3;

#[derive(Clone, Default)]
pub(super) struct Verdict {
    pub decision: Decision,
    reasons: Vec<String>,
    /// The deeds that were objected to.
    pub deeds: Vec<Deed>,
}

impl Verdict {
    pub fn add(&mut self, decision: Decision, reason: impl FnOnce() -> String, deed: Option<&Deed>) {
        if decision > self.decision {
            *self = Self { decision, ..Self::default() };
        }
        if decision == self.decision && decision != Decision::Allow {
            self.deeds.extend(deed.filter(|deed| self.deeds.last() != Some(deed)).cloned());
            // What cannot be undone must not be crowded out.
            if self.reasons.len()
                < MAX_REASONS * if deed.is_some_and(|deed| deed.risk != Risk::None) { 2 } else { 1 }
            {
                let reason = reason();
                self.reasons.extend((!self.reasons.contains(&reason)).then_some(reason));
            }
        }
    }

    pub fn reason(&self) -> String {
        self.reasons.join(" ")
    }
}

impl Judge<'_> {
    pub(super) fn weigh(&self, deeds: &[Deed], verdict: &mut Verdict) {
        if deeds.is_empty() {
            return;
        }
        for file in [self.policy.own.as_ref()].into_iter().chain(self.policy.repository.iter().map(Some)) {
            let rules = file.map(|file| self.arm(file)).unwrap_or_default();
            let mut left = MAX_ENTRIES;
            for deed in deeds {
                self.decide(file, &rules, deed, verdict);
                if let Subject::Path(path) = &deed.subject
                    && deed.risk == Risk::None
                    && self.takes_contents(deed, path)
                    && !self.descend(file, &rules, (deed.operation, path), &mut left, verdict)
                {
                    let path = paths::shown(path, self.project);
                    verdict.add(
                        Decision::Ask,
                        || format!("{path} holds too much to be checked against the policy."),
                        Some(deed),
                    );
                }
            }
        }
    }

    /// Whether what is in the folder goes with it. Git changes only some of a work tree, so that does not count.
    fn takes_contents(&self, deed: &Deed, path: &Path) -> bool {
        let is_overwritten = || {
            self.named
                .iter()
                .any(|one| one.path == path && one.access == Access::Destroy && !one.spares_ignored)
        };
        deed.operation == Operation::Delete
            || deed.operation == Operation::Write && path.is_dir() && is_overwritten()
    }

    /// Judges what lies in a doomed folder, as far as a path rule could object. False if there is too much.
    fn descend(
        &self,
        file: Option<&PolicyFile>,
        rules: &[Armed],
        (operation, top): (Operation, &Path),
        left: &mut usize,
        verdict: &mut Verdict,
    ) -> bool {
        let matters = |folder: &Path| {
            let is_rebuildable =
                self.settings.is_rebuildable(folder.strip_prefix(self.project).unwrap_or(folder));
            rules.iter().any(|armed| {
                armed.rule.decision != Decision::Allow && armed.paths.reaches_into(folder, is_rebuildable)
            })
        };
        let mut folders = Vec::from_iter((matters(top) && !top.is_symlink()).then(|| top.to_owned()));
        while let Some(folder) = folders.pop().filter(|_| verdict.decision != Decision::Deny) {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let Some(fewer) = left.checked_sub(1) else { return false };
                *left = fewer;
                let path = entry.path();
                self.decide(file, rules, &Deed::on_file(operation, &path), verdict);
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) && matters(&path) {
                    folders.push(path);
                }
            }
        }
        true
    }

    fn arm<'f>(&self, file: &'f PolicyFile) -> Vec<Armed<'f>> {
        let Proposal { server, tool, reading, .. } = &self.proposal;
        let caller = Caller {
            agent: &self.origin.agent,
            server: server.as_deref(),
            tool,
            programs: self.proposal.programs(),
        };
        let wrappers: Vec<_> = reading.wrappers.iter().map(|argv| line(argv)).collect();
        let projects = OnceCell::new();
        let find_projects = || match &file.project {
            Some(project) => vec![project.clone()],
            None => {
                let folders =
                    folders_above(self.env, places(&self.cwd, &self.proposal, &self.named)).into_iter();
                let others = folders.filter(|folder| *folder != self.project && folder.join(".git").exists());
                others.chain([self.project]).map(Into::into).collect()
            }
        };
        let armed = file.rules.iter().enumerate().filter_map(|(index, rule)| {
            let reaches_out = file.project.is_none() && rule.decision != Decision::Allow;
            rule.arm(index + 1, &caller, &wrappers, || match rule.path.is_empty() {
                true => PathGlobs::default(),
                false => PathGlobs::new(
                    &rule.path,
                    projects.get_or_init(find_projects),
                    &self.env.home,
                    reaches_out,
                ),
            })
        });
        armed.collect()
    }

    /// What one file says of one deed. The user's own, even if there is none, also stands for the built-in questions.
    fn decide(&self, file: Option<&PolicyFile>, rules: &[Armed], deed: &Deed, verdict: &mut Verdict) {
        let (is_own, found) =
            (file.is_none_or(|file| file.project.is_none()), rules.iter().find(|armed| armed.matches(deed)));
        let by_risk = match deed.risk {
            Risk::Forbidden(_) => Decision::Deny,
            Risk::Reserved(_) => Decision::Ask,
            Risk::Ruin(_) if is_own && !found.is_some_and(|armed| armed.singles_out(deed)) => Decision::Ask,
            Risk::Ruin(_) | Risk::Irreversible(_)
                if found.is_none() && file.is_some_and(|file| file.preset == Preset::Careful) =>
            {
                Decision::Ask
            }
            _ => Decision::Allow,
        };
        let by_rule = found.map_or(Decision::Allow, |armed| armed.rule.decision);
        if let Some((armed, file)) = found.zip(file) {
            let reason = || {
                let deed = deed.in_words(self.project);
                let place = format!("rule {} in {}", armed.number, paths::shown(&file.path, self.project));
                let said = match by_rule {
                    Decision::Deny => format!("The policy does not let the agent {deed} ({place})."),
                    _ => format!("The agent wants to {deed}, which the policy asks about ({place})."),
                };
                [said].into_iter().chain(armed.rule.reason.clone()).collect::<Vec<_>>().join(" ")
            };
            verdict.add(by_rule, reason, Some(deed));
        }
        if let Some(sentence) = deed.risk.sentence() {
            verdict.add(by_risk.max(by_rule.min(Decision::Ask)), || sentence.into(), Some(deed));
        }
    }
}
