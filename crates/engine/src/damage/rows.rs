//! Damage in databases: tables that were dropped with their rows, and many rows gone.

use backstep_model::{Action, Change, What};

use crate::report::count;
use crate::{Engine, Result, sqlite};

impl Engine {
    pub(super) fn lost_rows(&self, action: &Action, effects: &[What]) -> Result<Vec<String>> {
        // Each table, how many more rows went than came, and whether it was dropped.
        let mut tables: Vec<(String, u64, bool)> = Vec::new();
        for what in effects {
            match what {
                What::Database(change) if change.rows > 0 => {
                    let change: backstep_postgres::Change = self.load(change.record)?;
                    let dropped: Vec<_> = change.dropped().collect();
                    for (table, counts) in change.rows() {
                        let is_dropped = dropped.contains(&table.as_str());
                        tables.push((table, counts.deleted.saturating_sub(counts.added), is_dropped));
                    }
                }
                What::File(Change { path, before, after, rebuildable: false })
                    if before.is_database() && after.is_database() && !self.is_generated(action, path) =>
                {
                    let (before, after) = (before.as_file(), after.as_file());
                    if before.is_some_and(|file| file.size <= sqlite::QUICK) {
                        tables.extend(
                            self.sqlite().describe(before, after).map(|rows| rows.losses).unwrap_or_default(),
                        );
                    }
                }
                _ => {}
            }
        }
        tables.retain(|(_, rows, _)| *rows > 0);
        tables.sort_by_key(|(_, rows, _)| std::cmp::Reverse(*rows));
        let (dropped, thinned): (Vec<_>, Vec<_>) =
            tables.into_iter().partition(|(.., is_dropped)| *is_dropped);
        let rows = |tables: &[(String, u64, bool)]| tables.iter().map(|(_, rows, _)| rows).sum::<u64>();
        let names = |tables: &[(String, u64, bool)]| match tables {
            [(only, ..)] => only.clone(),
            _ => format!("{} and {}", tables[0].0, count(tables.len() as u64 - 1, "other table")),
        };
        let (limit, mut losses) = (u64::from(self.settings.damage_rows), Vec::new());
        if limit > 0 && !dropped.is_empty() {
            losses.push(format!("dropped {} with {}", names(&dropped), count(rows(&dropped), "row")));
        }
        if limit > 0 && rows(&thinned) >= limit {
            losses.push(format!("deleted {} from {}", count(rows(&thinned), "row"), names(&thinned)));
        }
        Ok(losses)
    }
}
