//! Planning: one step for each database, rehearsed there.

use std::path::Path;

use backstep_intent::secrets::redact;
use backstep_model::database::{DatabaseChange, DatabaseStep};
use backstep_model::{Conflict, Effect, Gap, Hash, Id, OnConflict, What};
use backstep_postgres::{self as postgres, Change};

use crate::paths::PathSet;
use crate::report::{PlannedDatabase, text};
use crate::undo::plan::Plan;
use crate::{Engine, Error, Result};

fn unreached(address: &Path) -> Gap {
    Gap::at(address, "could not be reached, and was skipped").note_if(true)
}

impl Engine {
    /// `changes` are newest first, each with what earlier undos took back of its action.
    pub(in crate::undo) fn plan_databases(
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
                    plan.notes.push(unreached(&step.address));
                    plan.conflicts.push(Conflict {
                        path: step.address,
                        part: None,
                        reason: format!("{cause}. Undoing this run again, by its id, tries once more"),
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

    /// Whether the undo of `action` had to skip this change, and no later one has taken it back.
    pub(in crate::undo) fn was_unreached(&self, action: &Id, change: &DatabaseChange) -> Result<bool> {
        let Some(undo) = self.action(action)?.undone_by else { return Ok(false) };
        Ok(self.action(&undo)?.gaps.contains(&unreached(&change.address))
            && self.standing_undos(&change.address, change.record)?.is_empty())
    }

    /// The changes of the undos that have taken `record` back, in whole or in part, and are not redone.
    fn standing_undos(&self, address: &Path, record: Hash) -> Result<Vec<DatabaseChange>> {
        let mut found = Vec::new();
        let effects = self.store.journal.effects_near(address)?;
        // An abort that failed in some other part leaves its undo standing, though the database is back as it was.
        let is_aborted = |undo: &Effect, own: Hash| {
            effects.iter().any(|later| {
                later.action == undo.action
                    && matches!(&later.what, What::Database(back) if back.reverses.contains(&own))
            })
        };
        for effect in &effects {
            if let What::Database(change) = &effect.what
                && change.reverses.contains(&record)
                && self.action(&effect.action)?.undone_by.is_none()
                && !is_aborted(effect, change.record)
            {
                found.push(change.clone());
            }
        }
        Ok(found)
    }
}
