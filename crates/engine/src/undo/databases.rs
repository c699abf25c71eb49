//! Planning and applying for databases. Each gets one transaction, before any file is touched.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use backstep_intent::secrets::redact;
use backstep_model::database::{DatabaseChange, DatabaseStep};
use backstep_model::{Conflict, Effect, Gap, Hash, OnConflict, RawPath, What};
use backstep_postgres::{self as postgres, Change, Outcome, Prepared, Transaction};
use serde::{Deserialize, Serialize};

use super::apply::{UNFINISHED, Unfinished};
use super::plan::Plan;
use crate::paths::PathSet;
use crate::report::{PlannedDatabase, Problem, text};
use crate::{Engine, Error, Result};

/// Transactions that planning has left open, by their database's address.
pub(super) type Held = HashMap<RawPath, Prepared>;

/// A transaction that was about to commit when this was journaled.
#[derive(Serialize, Deserialize)]
pub(super) struct Committing {
    step: usize,
    transaction: Transaction,
    change: DatabaseChange,
}

/// Where `--only TABLE` points in a database.
pub(super) fn table_address(database: &Path, table: &str) -> PathBuf {
    database.join(table.replace('/', "_"))
}

impl Engine {
    /// `changes` are newest first, each with what earlier undos took back of its action.
    pub(super) fn plan_databases(
        &self,
        plan: &mut Plan,
        changes: Vec<(DatabaseChange, &PathSet)>,
        only: &[String],
        on_conflict: OnConflict,
    ) -> Result<()> {
        let mut steps: Vec<DatabaseStep> = Vec::new();
        for (DatabaseChange { address, connection, record, .. }, done) in changes {
            let earlier = self.standing_undos(&address, record)?;
            if done.covers(&address) || earlier.iter().any(|undo| undo.is_whole) {
                continue;
            }
            let tables =
                done.beneath(&address).filter_map(|(path, ())| Some(path.file_name()?.to_str()?.to_owned()));
            let mut tables: Vec<_> = tables.collect();
            for undo in earlier {
                tables.extend(self.load::<Change>(undo.record)?.keyless_tables());
            }
            let record = (record, tables);
            match steps.iter_mut().find(|step| step.address == address) {
                Some(step) => step.records.push(record),
                None => steps.push(DatabaseStep {
                    address,
                    connection,
                    records: vec![record],
                    only: only.to_vec(),
                    on_conflict,
                    has_conflicts: false,
                }),
            }
        }
        // A window that is open for another call cannot look past the locks of a transaction that is held.
        let may_hold = plan.is_to_be_applied
            && !self.store.journal.open_actions()?.iter().any(|open| open.watch.databases);
        for mut step in steps {
            let (address, changes) =
                (self.address_of(&step.connection, &plan.project), self.changes_in(&step)?);
            let request = postgres::Request { changes: &changes, only, on_conflict };
            let mut prepared = None;
            let rehearsed = address.and_then(|address| {
                prepared = may_hold
                    .then(|| postgres::prepare(&address, &self.store.content, request))
                    .transpose()?
                    .flatten();
                match &prepared {
                    Some(prepared) => Ok(prepared.plan.clone()),
                    None => Ok(postgres::plan(&address, &self.store.content, request)?),
                }
            });
            let found = match rehearsed {
                Ok(found) => found,
                // Code that goes back without its schema is a broken project, so that has to be asked for.
                Err(cause) if on_conflict == OnConflict::Skip => {
                    plan.conflicts.push(Conflict {
                        path: step.address,
                        part: None,
                        reason: cause.to_string(),
                    });
                    continue;
                }
                Err(cause) => {
                    return Err(Error::Refused(format!(
                        "{cause}. Nothing was changed; --skip-conflicts takes back all but {}",
                        step.address.display()
                    )));
                }
            };
            let at = |reason: &str| Gap::at(step.address.clone(), redact(reason));
            plan.gaps.extend(found.gaps.iter().map(|gap| at(&gap.reason).weighing(gap.weight)));
            step.has_conflicts = !found.conflicts.is_empty();
            for postgres::Conflict { subject, reason } in found.conflicts {
                if on_conflict == OnConflict::Force {
                    plan.gaps.push(at(&format!("{subject} {reason}")));
                } else {
                    plan.conflicts.push(Conflict {
                        path: step.address.clone(),
                        part: Some(subject),
                        reason: redact(&reason).into(),
                    });
                }
            }
            if !found.summary.is_empty() {
                plan.databases.push(PlannedDatabase {
                    database: text(&step.address),
                    summary: found.summary,
                    sql: found.sql.iter().map(|sql| redact(sql).into_owned()).collect(),
                    values: self.values_going_back(&changes, only)?,
                });
                plan.prepared.extend(prepared.map(|prepared| (step.address.clone(), prepared)));
                plan.steps.databases.push(step);
            }
        }
        Ok(())
    }

    /// The changes of the undos that have taken `record` back, in whole or in part, and are not redone.
    fn standing_undos(&self, address: &Path, record: Hash) -> Result<Vec<DatabaseChange>> {
        let mut found = Vec::new();
        for Effect { action, what, .. } in self.store.journal.effects_near(address)? {
            if let What::Database(change) = what
                && change.reverses.contains(&record)
                && self.action(&action)?.undone_by.is_none()
            {
                found.push(change);
            }
        }
        Ok(found)
    }

    /// Stops at the first that fails. Safe to run again after a crash.
    pub(super) fn take_database_steps(
        &self,
        unfinished: &mut Unfinished,
        steps: &[DatabaseStep],
        mut prepared: Held,
    ) -> Result<Option<Problem>> {
        if steps.is_empty() {
            return Ok(None);
        }
        self.resolve_committing(unfinished, steps)?;
        let mut open = self.store.journal.open_actions()?;
        open.retain(|action| action.watch.databases);
        // Classic hooks leave a refused call open, so there it is no cause for a warning.
        for action in &open {
            let gap =
                Gap::new("the database was not watched while an undo ran").note_if(action.via == "hook");
            self.amend(action, |action| {
                action.add_gap(gap);
                Ok(())
            })?;
        }
        self.unwatched(&open, || {
            for (index, step) in steps.iter().enumerate() {
                if unfinished.done.starts_with(&covered_by(&steps[..=index])) {
                    continue;
                }
                if let Err(cause) =
                    self.take_database_step(unfinished, steps, index, prepared.remove(&step.address))
                {
                    // The commit may have gone through just before the connection broke.
                    self.resolve_committing(unfinished, steps)?;
                    if !unfinished.done.starts_with(&covered_by(&steps[..=index])) {
                        return Ok(Some(Problem {
                            path: text(&step.address),
                            reason: redact(&cause.to_string()).into(),
                        }));
                    }
                }
            }
            Ok(None)
        })
    }

    fn take_database_step(
        &self,
        unfinished: &mut Unfinished,
        steps: &[DatabaseStep],
        index: usize,
        prepared: Option<Prepared>,
    ) -> Result<()> {
        let (journal, step) = (&self.store.journal, &steps[index]);
        let address = self.address_of(&step.connection, &self.action(&unfinished.action)?.project)?;
        let changes = self.changes_in(step)?;
        let request =
            postgres::Request { changes: &changes, only: &step.only, on_conflict: step.on_conflict };
        let note = |change: &Change, transaction| -> Result<()> {
            unfinished.committing = Some(Committing {
                step: index,
                transaction,
                change: DatabaseChange {
                    reverses: step.records.iter().map(|(record, _)| *record).collect(),
                    is_whole: step.only.is_empty() && !step.has_conflicts,
                    ..self.database_change(&step.connection, change)?
                },
            });
            Ok(journal.write_durably(|| journal.set_state(UNFINISHED, Some(&*unfinished)))?)
        };
        match prepared {
            Some(prepared) => prepared.commit(&self.store.content, note)?,
            None => postgres::apply(&address, &self.store.content, request, note)?,
        };
        self.note_committed(unfinished, &steps[..=index])
    }

    /// Asks the database what became of a transaction whose commit was not seen.
    pub(super) fn resolve_committing(
        &self,
        unfinished: &mut Unfinished,
        steps: &[DatabaseStep],
    ) -> Result<()> {
        let Some(Committing { step, transaction, change }) = &unfinished.committing else { return Ok(()) };
        let address = self.address_of(&change.connection, &self.action(&unfinished.action)?.project)?;
        match postgres::outcome(&address, *transaction)? {
            Outcome::RolledBack => {
                unfinished.committing = None;
                Ok(())
            }
            Outcome::Running => Err(Error::Refused("the database is still ending the undo's transaction; run `backstep undo --resume` in a moment".into())),
            // Taking it for done never writes anything twice.
            Outcome::Committed | Outcome::Unknown => {
                let through = steps.get(..=*step).unwrap_or_default();
                self.note_committed(unfinished, through)
            }
        }
    }

    fn note_committed(&self, unfinished: &mut Unfinished, through: &[DatabaseStep]) -> Result<()> {
        let what = unfinished.committing.take().map(|committing| What::Database(committing.change));
        unfinished.done = covered_by(through);
        self.amend(&self.action(&unfinished.action)?, |action| {
            if let Some(what) = &what {
                self.store.journal.add_effect(&action.id, what, None)?;
                self.account(action, what, None)?;
            }
            Ok(self.store.journal.set_state(UNFINISHED, Some(&*unfinished))?)
        })?;
        Ok(())
    }

    /// The steps that take back what an unfinished undo has committed.
    pub(super) fn database_steps_back(&self, unfinished: &Unfinished) -> Result<Vec<DatabaseStep>> {
        let mut steps: Vec<DatabaseStep> = Vec::new();
        for effect in self.store.journal.effects(&unfinished.action)?.into_iter().rev() {
            let What::Database(DatabaseChange { address, connection, record, .. }) = effect.what else {
                continue;
            };
            match steps.iter_mut().find(|step| step.address == address) {
                Some(step) => step.records.push((record, Vec::new())),
                None => steps.push(DatabaseStep {
                    address,
                    connection,
                    records: vec![(record, Vec::new())],
                    only: Vec::new(),
                    on_conflict: OnConflict::Stop,
                    has_conflicts: false,
                }),
            }
        }
        Ok(steps)
    }

    /// Each with its effect's `seq`.
    pub(super) fn database_changes<'a>(
        &self,
        effects: impl Iterator<Item = &'a Effect>,
    ) -> Result<Vec<(i64, Change)>> {
        let load = |effect: &Effect| match &effect.what {
            What::Database(change) => Some(self.load(change.record).map(|change| (effect.seq, change))),
            _ => None,
        };
        effects.filter_map(load).collect()
    }

    pub(super) fn any_builds_on(&self, later: &[(i64, Change)], earlier: &[Change]) -> Result<bool> {
        let mut pairs =
            later.iter().flat_map(|(_, later)| earlier.iter().map(move |earlier| (later, earlier)));
        pairs.try_fold(false, |found, (later, earlier)| {
            Ok(found || later.builds_on(earlier, &self.store.content)?)
        })
    }

    pub(super) fn concerns(&self, change: &Change, tables: &[String]) -> Result<bool> {
        Ok(change.concerns(tables, &self.store.content)?)
    }

    fn changes_in(&self, step: &DatabaseStep) -> Result<Vec<Change>> {
        step.records.iter().map(|(record, done)| Ok(self.load::<Change>(*record)?.without(done))).collect()
    }
}

/// The addresses that these steps take back.
fn covered_by(steps: &[DatabaseStep]) -> Vec<RawPath> {
    let of_step = |step: &DatabaseStep| match &step.only[..] {
        [] => vec![step.address.clone()],
        tables => tables.iter().map(|table| table_address(&step.address, table).into()).collect(),
    };
    steps.iter().flat_map(of_step).collect()
}
