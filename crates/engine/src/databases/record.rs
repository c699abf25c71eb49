//! Turning what was seen in a database into effects.

use backstep_intent::secrets::redact;
use backstep_intent::supabase::STORAGE;
use backstep_model::database::DatabaseChange;
use backstep_model::{Coverage, Doubt, Gap, Id, What};
use backstep_postgres::{Caller, Captured, Change, Counts};
use serde::Serialize;

use super::address;
use crate::keeper::Watched;
use crate::report::count;
use crate::{Engine, Result};

const ELSEWHERE: &str =
    "it never logged in to the connected database, and what it did to any other cannot be undone";

const MAX_LINES: usize = 200;

/// An undo names what it took back by the record's hash, so two equal changes must not share one.
#[derive(Serialize)]
struct Record<'a> {
    id: Id,
    #[serde(flatten)]
    change: &'a Change,
}

impl Engine {
    /// `is_last`: nothing more is being watched for the action.
    pub(crate) fn record_captured(
        &self,
        id: &Id,
        seen: Vec<(&Watched, Captured)>,
        is_late: bool,
        is_last: bool,
    ) -> Result<()> {
        let (mut effects, mut gaps) = (Vec::new(), Vec::new());
        if is_last && seen.iter().all(|(_, captured)| captured.is_unvisited && captured.changes.is_empty()) {
            gaps.push(Gap::new(ELSEWHERE));
        }
        for (Watched { connection, caller, .. }, captured) in seen {
            let place = connection.place(&self.env.home);
            gaps.extend(captured.gaps.into_iter().map(|gap| Gap {
                path: place.clone(),
                reason: redact(&gap.reason).into(),
                ..gap
            }));
            for change in captured.changes {
                if connection.supabase.is_some()
                    && change.doubt.is_none()
                    && change.rows().contains_key("storage.objects")
                {
                    gaps.push(Gap { path: place.clone(), ..Gap::new(STORAGE) });
                }
                let doubt = change.doubt.map(|doubt| match doubt {
                    _ if *caller == Caller::Background => Doubt::BackgroundJob,
                    backstep_postgres::Doubt::OtherWriters => Doubt::OtherWriters,
                    backstep_postgres::Doubt::OtherCall => Doubt::OtherSession,
                });
                effects.push((
                    What::Database(self.database_change(&connection.name, &change)?),
                    doubt.or(is_late.then_some(Doubt::LongWait)),
                ));
            }
        }
        self.amend(&self.action(id)?, |action| {
            action.watch.databases &= !is_last;
            gaps.into_iter().for_each(|gap| action.add_gap(gap));
            for (what, doubt) in effects {
                self.store.journal.add_effect(id, &what, doubt)?;
                self.account(action, &what, doubt)?;
            }
            if action.basis.is_some() && action.tally.is_empty() && action.coverage == Coverage::Partial {
                action.coverage = Coverage::None;
            }
            Ok(())
        })?;
        Ok(())
    }

    pub(crate) fn database_change(&self, connection: &str, change: &Change) -> Result<DatabaseChange> {
        let total = |counts: Counts| counts.added + counts.changed + counts.deleted;
        let (rows, objects) = (change.rows(), change.describe(&self.store.content, 0)?.objects);
        let lines = objects.iter().map(|object| object.summary.clone());
        let mut summary: Vec<_> = lines
            .chain(rows.iter().map(|(table, counts)| format!("{table}: {}", in_words(*counts))))
            .collect();
        if summary.len() > MAX_LINES {
            let more = summary.split_off(MAX_LINES).len();
            summary.push(format!("and {more} more"));
        }
        Ok(DatabaseChange {
            address: address(&change.database, connection),
            connection: connection.to_owned(),
            rows: rows.into_values().map(total).sum(),
            // Whatever else it holds, it is a change.
            objects: total(change.objects()).max(u64::from(change.rows().is_empty())),
            summary,
            record: self.keep(&Record { id: self.store.journal.fresh_id()?, change })?,
            reverses: Vec::new(),
            is_whole: false,
        })
    }
}

pub(crate) fn in_words(Counts { added, changed, deleted }: Counts) -> String {
    let parts = [(added, "added"), (changed, "changed"), (deleted, "deleted")]
        .into_iter()
        .filter(|(number, _)| *number > 0);
    parts.map(|(number, verb)| format!("{} {verb}", count(number, "row"))).collect::<Vec<_>>().join(", ")
}
