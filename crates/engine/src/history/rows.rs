//! What changed in a database, as diffs: one for each schema object and table.

use std::path::PathBuf;

use backstep_intent::secrets::{HIDDEN, names_secret, redact};
use backstep_model::database::DatabaseChange;
use backstep_postgres::{Cell, Change, ObjectNews, RowNews, TableNews};

use crate::databases::in_words;
use crate::report::{ChangeReport, FileDiff, Happened, RowDiff, Thing, text};
use crate::{Engine, Result};

const ROWS_IN_DIFF: usize = 50;
const ROWS_IN_PLAN: usize = 3;

impl Engine {
    pub(super) fn database_diffs(&self, change: &DatabaseChange, reveal: bool) -> Result<Vec<ChangeReport>> {
        let description = self.load::<Change>(change.record)?.describe(&self.store.content, ROWS_IN_DIFF)?;
        let diff = |change_kind, notes, lines: Vec<String>| FileDiff {
            path: text(&change.address),
            kind: Thing::Database,
            change: change_kind,
            masked: !reveal && lines.iter().any(|line| line.contains(HIDDEN)),
            patch: (!lines.is_empty()).then(|| lines.join("\n") + "\n"),
            notes,
        };
        let objects = description.objects.into_iter().map(|ObjectNews { summary, before, after }| {
            let happened = match (&before, &after) {
                (None, Some(_)) => Happened::Added,
                (Some(_), None) => Happened::Deleted,
                _ => Happened::Changed,
            };
            let side = |sign: char, sql: Option<String>| {
                let sql =
                    sql.map(|sql| if reveal { sql } else { redact(&sql).into_owned() }).unwrap_or_default();
                sql.lines().map(|line| format!("{sign}{line}")).collect::<Vec<_>>()
            };
            ChangeReport::from(diff(happened, vec![summary], [side('-', before), side('+', after)].concat()))
        });
        let tables = description.tables.into_iter().map(|TableNews { table, counts, unsaved, sample }| {
            let mut notes = vec![format!("{table}: {}", in_words(counts))];
            notes.extend(unsaved);
            if counts.added + counts.changed + counts.deleted > sample.len() as u64 && !sample.is_empty() {
                notes.push(format!("{} of them are shown", sample.len()));
            }
            let patch = sample.iter().flat_map(|row| lines(&row.before, &row.after, reveal)).collect();
            let side =
                |cells: Option<Vec<Cell>>| Some(cells?.iter().map(|cell| shown(cell, reveal)).collect());
            let rows =
                sample.into_iter().map(|row| RowDiff { before: side(row.before), after: side(row.after) });
            ChangeReport {
                only: Some(PathBuf::from(table).into()),
                rows: Some(rows.collect()),
                ..diff(Happened::Changed, notes, patch).into()
            }
        });
        Ok(objects.chain(tables).collect())
    }

    /// A few rows of each table, from their values now to the ones that they get back.
    pub(crate) fn values_going_back(&self, changes: &[Change], only: &[String]) -> Result<Vec<String>> {
        let mut values = Vec::new();
        for change in changes {
            for TableNews { table, sample, .. } in change.describe(&self.store.content, ROWS_IN_PLAN)?.tables
            {
                let is_named = |name: &String| table == *name || table.ends_with(&format!(".{name}"));
                if only.is_empty() || only.iter().any(is_named) {
                    let rows =
                        sample.iter().flat_map(|RowNews { before, after }| lines(after, before, false));
                    values.extend(rows.map(|line| format!("{table} {line}")));
                }
            }
        }
        Ok(values)
    }
}

fn holds_secrets(column: &str) -> bool {
    names_secret(column.trim_end_matches("_hash").trim_end_matches("_digest"))
}

fn shown(Cell { column, value }: &Cell, reveal: bool) -> Cell {
    let hide = |value: &String| match () {
        () if reveal => value.clone(),
        () if holds_secrets(column) => HIDDEN.to_owned(),
        () => redact(value).into_owned(),
    };
    Cell { column: column.clone(), value: value.as_ref().map(hide) }
}

fn lines(from: &Option<Vec<Cell>>, to: &Option<Vec<Cell>>, reveal: bool) -> Vec<String> {
    let cell = |cell: &Cell| match shown(cell, reveal) {
        Cell { column, value: None } => format!("{column}=NULL"),
        Cell { column, .. } if !reveal && holds_secrets(&column) => format!("{column}={HIDDEN}"),
        Cell { column, value: Some(value) } => format!("{column}={value:?}"),
    };
    let line = |sign: char, cells: &Option<Vec<Cell>>| {
        Some(format!("{sign}{}", cells.as_ref()?.iter().map(cell).collect::<Vec<_>>().join(" ")))
    };
    line('-', from).into_iter().chain(line('+', to)).collect()
}
