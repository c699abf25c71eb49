//! Where SQLite files need more than other files do: who wrote them, and showing their rows.

use backstep_files::{Priority, Scope};
use backstep_intent::secrets::redact;
use backstep_model::{Action, ActionKind, Change, Doubt, Millis, Node, What};
use backstep_sqlite::{Sqlite, Written};

use crate::{Engine, now};

/// A hook compares the rows of a database up to this size.
pub(crate) const QUICK: u64 = 16 << 20;

/// The journal's name for the newest count of what each process had written, with its time.
const WRITTEN: &str = "written";
/// An older count was taken for some other call.
const FRESH: Millis = 5_000;

/// A change of the data in a database that is there before and after.
fn rewritten(what: &What) -> Option<&Change> {
    let What::File(change @ Change { before, after, .. }) = what else { return None };
    (before.is_database() && after.is_database() && !before.same_body(after)).then_some(change)
}

impl Engine {
    pub(crate) fn sqlite(&self) -> Sqlite<'_> {
        Sqlite::new(&self.store.content, backstep_store::layout::scratch(self.store.dir()))
    }

    pub(crate) fn leftover_logs(&self, what: &What) -> Vec<Scope> {
        let What::File(change) = what else { return Vec::new() };
        if !change.before.is_database() {
            return Vec::new();
        }
        let scope = |path| Scope { path, priority: Priority::Doomed, thorough: true, shallow: false };
        backstep_files::left_behind(&self.sqlite(), change).into_iter().map(scope).collect()
    }

    /// Before a call that may write a database, so that a program which stays idle can be ruled out.
    pub(crate) fn note_writers(&self) {
        let (written, journal) = (backstep_sqlite::written_so_far(), &self.store.journal);
        // Without it, a change is merely uncertain.
        let _ = journal.write(|| journal.set_state(WRITTEN, Some(&(now(), &written))));
    }

    /// SQLite does not record who wrote. While a program that is not idle has a database open, a change is the
    /// call's only if the call names the file, and any SQL that it spells out accounts for the rows.
    pub(crate) fn doubt_about_database(
        &self,
        action: &Action,
        what: &What,
        is_named: &dyn Fn() -> bool,
    ) -> Option<Doubt> {
        let change = rewritten(what).filter(|_| action.kind == ActionKind::Tool)?;
        let (before, after) = (change.before.as_file()?, change.after.as_file()?);
        let goes_beyond = || {
            before.size.max(after.size) <= QUICK
                && !action.summary.ends_with('…')
                && (self.sqlite().describe(Some(before), Some(after)))
                    .is_ok_and(|rows| rows.goes_beyond(&action.summary))
        };
        if !backstep_sqlite::is_open(&change.path) {
            return None;
        }
        let noted = self.store.journal.state::<(Millis, Written)>(WRITTEN).ok().flatten();
        let noted = noted.filter(|(time, _)| (0..FRESH).contains(&(action.time - time)));
        match noted.and_then(|(_, written)| backstep_sqlite::has_holder_written(&change.path, &written)) {
            Some(false) => None,
            Some(true) if !backstep_sqlite::spells_out_sql(&action.summary) => Some(Doubt::OpenElsewhere),
            _ => (!is_named() || goes_beyond()).then_some(Doubt::OpenElsewhere),
        }
    }

    /// An undo knows what it wrote. Rows that a program wrote meanwhile are not for a redo to take back.
    pub(crate) fn keep_to_own_rows(&self, action: &Action, what: &mut What) {
        if action.kind == ActionKind::Tool || rewritten(what).is_none() {
            return;
        }
        let steps = self.steps_in_hand(&action.id).unwrap_or_default();
        if let What::File(change) = what
            && let Some(step) = steps.files.into_iter().find(|step| step.path == change.path)
        {
            (change.before, change.after) = (step.from, step.to);
        }
    }

    /// The old and new rows of a database, with a note for each table. `None` for any other file.
    pub(crate) fn row_patch(&self, change: &Change, reveal: bool, notes: &mut Vec<String>) -> Option<String> {
        let Change { before, after, .. } = change;
        let suits = |node: &Node| node.as_file().is_none_or(|file| file.is_database() || file.size == 0);
        let is_database = (before.is_database() || after.is_database()) && suits(before) && suits(after);
        if !is_database || before.same_body(after) {
            return None;
        }
        match self.sqlite().describe(before.as_file(), after.as_file()) {
            Ok(rows) => {
                notes.extend(rows.summary.is_empty().then(|| "no rows or definitions changed".to_owned()));
                notes.extend(rows.summary);
                Some(if reveal { rows.patch } else { redact(&rows.patch).into_owned() })
            }
            Err(cause) => {
                notes.push(cause.to_string());
                Some(String::new())
            }
        }
    }
}
