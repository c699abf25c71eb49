//! Committing each step exactly once, whenever a crash comes.

use backstep_intent::secrets::redact;
use backstep_model::database::{DatabaseChange, DatabaseStep};
use backstep_model::{Gap, OnConflict, RawPath, What};
use backstep_postgres::{self as postgres, Change, Outcome, Prepared, Transaction};
use serde::{Deserialize, Serialize};

use super::{Held, table_address};
use crate::report::{Problem, text};
use crate::undo::apply::{UNFINISHED, Unfinished};
use crate::{Engine, Error, Result};

/// A transaction that was about to commit when this was journaled.
#[derive(Serialize, Deserialize)]
pub(in crate::undo) struct Committing {
    step: usize,
    transaction: Transaction,
    change: DatabaseChange,
}

impl Engine {
    /// Stops at the first that fails. Safe to run again after a crash.
    pub(in crate::undo) fn take_database_steps(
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
        crate::crash_point("database: committed");
        self.note_committed(unfinished, &steps[..=index])
    }

    /// Asks the database what became of a transaction whose commit was not seen.
    pub(in crate::undo) fn resolve_committing(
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
    pub(in crate::undo) fn database_steps_back(&self, unfinished: &Unfinished) -> Result<Vec<DatabaseStep>> {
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
}

/// The addresses that these steps take back.
fn covered_by(steps: &[DatabaseStep]) -> Vec<RawPath> {
    let of_step = |step: &DatabaseStep| match &step.only[..] {
        [] => vec![step.address.clone()],
        tables => tables.iter().map(|table| table_address(&step.address, table).into()).collect(),
    };
    steps.iter().flat_map(of_step).collect()
}
