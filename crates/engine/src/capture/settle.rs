//! Opening and closing actions around an observation, including those whose end nobody reports.

use std::path::Path;
use std::time::Instant;

use backstep_files::Skipped;
use backstep_model::{Action, ActionKind, Coverage, Gap, Millis, RawPath, Status, Weight};

use super::footprint::Footprint;
use super::observe::{Look, Seen};
use super::{Ending, Occasion, Outcome, gaps};
use crate::paths::PathSet;
use crate::pushes::Moment;
use crate::{Engine, Progress, Result, Silent, now};

const HOUR: Millis = 3_600_000;

impl Engine {
    /// The scan before a call. It also ends the calls that this one shows to be over, and gives what it left out that
    /// cannot be rebuilt.
    pub(super) fn save_before(
        &self,
        new: &Action,
        footprint: Footprint,
        start: Instant,
        progress: &dyn Progress,
    ) -> Result<(Action, Vec<Skipped>, Outcome)> {
        let superseded = |old: &Action| {
            old.session == new.session && old.watch.lane == new.watch.lane && old.status == Status::Running
        };
        let mut over = self.calls_in(std::slice::from_ref(&new.project), superseded)?;
        over.retain(|old| old.seq < new.seq && (superseded(old) || is_overdue(old)));
        over.iter().for_each(|old| self.stop_watching(old, is_overdue(old)));
        let mut scopes = self.scopes(&footprint.watch, &footprint.doomed);
        scopes.extend(over.iter().flat_map(|old| self.scopes(&old.watch, &[])));
        let occasion = Occasion::Begin { only_unlinks: footprint.only_unlinks };
        let look = Look { scopes, start: Some(start), occasion, progress };
        let (action, mut skipped, outcome) = self.observe(look, |seen| {
            let mut outcome = close_unreported(seen, &over);
            let mut action = Action { coverage: Coverage::Full, gaps: Vec::new(), ..new.clone() };
            (action.before, action.watch) = (seen.tree, footprint.watch);
            // The call's own time starts now, however long the saving took.
            let saving = start.elapsed().as_millis() as Millis;
            action.watch.until = action.watch.until.map(|until| until.saturating_add(saving));
            footprint.gaps.into_iter().for_each(|gap| action.add_gap(gap));
            gaps::note_before(&mut action, &seen.skipped);
            if let Some((bytes, held)) = &seen.excess {
                outcome.notices.push(self.hold_apart(&mut action, *bytes, held)?);
            }
            if action.basis.is_some()
                && action.watch.claims.is_empty()
                && !action.watch.databases
                && action.coverage == Coverage::Partial
            {
                action.coverage = Coverage::None;
            }
            self.store.journal.update_action(&action)?;
            Ok((action, std::mem::take(&mut seen.skipped), outcome))
        })?;
        let ignores = self.git.ignores();
        // A folder that the call names is scanned like any other, so its name has to be looked at again.
        let can_be_rebuilt = |folder: &Path| {
            self.settings.is_rebuildable(folder.file_name().unwrap_or_default().as_ref())
                && (ignores.is_ignored(folder) || self.repository_of(folder).is_none())
        };
        skipped.retain(|skip| {
            let mut folders = skip.path.ancestors().take_while(|folder| !action.project.starts_with(folder));
            !skip.rebuildable && !folders.any(can_be_rebuilt)
        });
        Ok((action, skipped, self.with_findings(outcome, &over, Moment::InPassing)?))
    }

    /// The scan after a call whose end was reported.
    pub(super) fn record_end(
        &self,
        ended: &Action,
        ending: Ending,
        progress: &dyn Progress,
    ) -> Result<Outcome> {
        let goes_on = matches!(ending, Ending::Background { .. })
            || ended.watch.detaches && ended.status != Status::Background && ending != Ending::Interrupted;
        // A snapshot keeps vacuum from its work, so none is held for the life of a dev server.
        if !goes_on || !ended.watch.is_database_work {
            self.stop_watching(ended, false);
        }
        let (scopes, occasion) = (self.scopes(&ended.watch, &[]), Occasion::End(&ended.id));
        let outcome =
            self.observe(Look { scopes, start: Some(Instant::now()), occasion, progress }, |seen| {
                let Some(action) = seen.open.iter_mut().find(|action| action.id == ended.id) else {
                    return Ok(Outcome::default());
                };
                let status = match ending {
                    Ending::Background { task } => {
                        action.watch.task = task;
                        Status::Background
                    }
                    Ending::Interrupted => Status::Interrupted,
                    _ if action.watch.detaches && action.status != Status::Background => Status::Background,
                    Ending::Done => Status::Done,
                    Ending::Failed => Status::Failed,
                };
                if status == Status::Background {
                    if ended.watch.databases && !ended.watch.is_database_work {
                        action.add_gap(
                            Gap::new("the database is not watched for its background job")
                                .weighing(Weight::Note),
                        );
                    }
                    let hours = if action.watch.task.is_some() { 24 } else { 1 };
                    (action.watch.until, action.watch.pid) = (Some(now() + hours * HOUR), None);
                }
                gaps::note_after(action, &seen.skipped);
                close(action, status);
                Ok(Outcome {
                    notices: gaps::warning(action, &ended.gaps).into_iter().collect(),
                    ..Outcome::default()
                })
            })?;
        self.with_findings(outcome, std::slice::from_ref(ended), Moment::End)
    }

    /// Pushes and damage are found from effects on disk, so they are looked for after an observation.
    fn with_findings(&self, mut outcome: Outcome, actions: &[Action], moment: Moment) -> Result<Outcome> {
        for action in actions {
            outcome.notices.extend(self.record_pushes(&action.id, moment)?);
            // The call is recorded, which a failure to describe it must not put in doubt.
            outcome.damage.extend(self.new_damage(&action.id).ok().flatten());
        }
        Ok(outcome)
    }

    /// Brings the open calls of `projects` up to date, and closes those that are overdue or that
    /// `has_ended` picks, wherever they ran. Costs nothing when none is open.
    pub(crate) fn settle(
        &self,
        projects: &[RawPath],
        occasion: Occasion,
        has_ended: impl Fn(&Action) -> bool,
    ) -> Result<Outcome> {
        let mut open = self.calls_in(projects, &has_ended)?;
        if let Occasion::Prompt = occasion {
            open.retain(|action| {
                has_ended(action) || is_overdue(action) || action.status == Status::Background
            });
        }
        if open.is_empty() {
            return Ok(Outcome::default());
        }
        let scopes = open.iter().flat_map(|action| self.scopes(&action.watch, &[])).collect();
        let observed = open.clone();
        open.retain(|action| has_ended(action) || is_overdue(action));
        for action in &open {
            let is_unreported = action.status == Status::Running && action.watch.pid.is_none();
            self.stop_watching(
                action,
                is_unreported && (is_overdue(action) || matches!(occasion, Occasion::Prompt)),
            );
        }
        let look = Look { scopes, start: Some(Instant::now()), occasion, progress: &Silent };
        let outcome = self.observe(look, |seen| Ok(close_unreported(seen, &open)))?;
        self.with_findings(outcome, &observed, Moment::InPassing)
    }

    pub(crate) fn calls_in(&self, projects: &[RawPath], or: impl Fn(&Action) -> bool) -> Result<Vec<Action>> {
        let projects: PathSet = projects.iter().collect();
        let mut open = self.store.journal.open_actions()?;
        open.retain(|action| {
            action.kind == ActionKind::Tool && (projects.overlaps(&action.project) || or(action))
        });
        Ok(open)
    }
}

fn close_unreported(seen: &mut Seen, over: &[Action]) -> Outcome {
    let mut outcome = Outcome::default();
    for action in &mut seen.open {
        if let Some(old) = over.iter().find(|old| old.id == action.id) {
            gaps::note_after(action, &seen.skipped);
            close(
                action,
                if action.status == Status::Background { Status::Done } else { Status::Interrupted },
            );
            outcome.notices.extend(gaps::warning(action, &old.gaps));
        }
    }
    outcome
}

fn close(action: &mut Action, status: Status) {
    action.status = status;
    if action.watch.databases && status != Status::Background {
        action.watch.databases = false;
        action.add_gap(Gap::new(crate::databases::LOST));
    }
    if action.watch.awaited.is_some() && action.watch.claims.is_empty() && action.tally.is_empty() {
        action.add_gap(Gap::new(crate::tools::UNSEEN));
        action.coverage = Coverage::None;
    }
    if matches!(status, Status::Done | Status::Failed) {
        // A glob can name thousands of paths. From here on they matter only where they widen the scan.
        let roots: PathSet = action.watch.roots.iter().collect();
        action.watch.claims.retain(|claim| !roots.covers(&claim.path));
    }
}

/// Whether an open action must have ended, although nobody said so.
pub(super) fn is_overdue(action: &Action) -> bool {
    match action.watch.pid {
        Some(pid) => !backstep_os::process::is_alive(pid),
        None => action.watch.until.is_some_and(|until| now() > until),
    }
}
