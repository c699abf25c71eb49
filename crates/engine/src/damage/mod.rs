//! Noticing that an action destroyed much, or something that only Backstep now has, and saying so in one line.

mod files;
mod rows;

use backstep_model::{Action, ActionKind, Coverage, Id, What};

use crate::report::{brief, count};
use crate::{Engine, Result};

const NAMES_SHOWN: usize = 3;

impl Engine {
    /// The action's damage notice, if it has one.
    pub fn damage(&self, id: &str) -> Result<Option<String>> {
        self.damage_by(&self.action(&Id(id.to_owned()))?)
    }

    /// Once for each action.
    pub(crate) fn new_damage(&self, id: &Id) -> Result<Option<String>> {
        let Some(action) = self.store.journal.action(id)?.filter(|action| !action.watch.is_damage_told)
        else {
            return Ok(None);
        };
        let notice = self.damage_by(&action)?;
        if notice.is_some() {
            self.amend(&action, |action| {
                action.watch.is_damage_told = true;
                Ok(())
            })?;
        }
        Ok(notice)
    }

    fn damage_by(&self, action: &Action) -> Result<Option<String>> {
        let tally = action.tally;
        if action.kind != ActionKind::Tool
            || tally.deleted + tally.changed + tally.git + tally.rows + tally.objects == 0
        {
            return Ok(None);
        }
        let effects = self.store.journal.effects(&action.id)?.into_iter();
        let effects: Vec<What> =
            effects.filter(|effect| effect.doubt.is_none()).map(|effect| effect.what).collect();
        let losses = [self.lost_files(action, &effects)?, self.lost_rows(action, &effects)?].concat();
        let Some((last, others)) = losses.split_last() else { return Ok(None) };
        let losses =
            if others.is_empty() { last.clone() } else { format!("{} and {last}", others.join(", ")) };
        let id = &action.id;
        let way_back = match action.coverage {
            Coverage::Full => format!("`backstep undo {id}` takes that back."),
            _ => format!("`backstep undo {id}` takes back what was saved of it."),
        };
        let call = match action.basis.is_some() || action.watch.exact {
            true => action.tool.clone(),
            false => format!("`{}`", brief(&action.summary.split_whitespace().collect::<Vec<_>>().join(" "))),
        };
        Ok(Some(format!("{call} {losses}. {way_back}").replace(crate::report::redraws, "?")))
    }
}

/// `a, b, c, … (7 files)`.
fn some_of(names: &[String]) -> String {
    match names.split_at_checked(NAMES_SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => {
            format!("{}, … ({})", shown.join(", "), count(names.len() as u64, "file"))
        }
        _ => names.join(", "),
    }
}
