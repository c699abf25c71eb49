//! Which actions stand and which are undone, and telling an agent when that changes.
//!
//! ```text
//! A           undo U of A      redo R of U      undo V of R
//! A stands    A undone by U    A stands         A undone by U
//!             U stands         U undone by R    U stands, R undone by V
//! ```

use backstep_model::{Action, ActionKind, Id, Status};
use backstep_store::Revert;

use crate::paths::PathSet;
use crate::report::Happened;
use crate::{Engine, Origin, Result};

const NAMED_PATHS: usize = 20;

impl Engine {
    /// Inside a journal transaction.
    pub(super) fn mark_undone(&self, target: &Id, by: &Id) -> Result<()> {
        let mut queue = vec![(target.clone(), Some(by.clone()))];
        while let Some((id, undone_by)) = queue.pop() {
            let mut action = self.action(&id)?;
            for revert in
                self.store.journal.reverts_by(&id)?.into_iter().filter(|revert| revert.paths.is_none())
            {
                let earlier = self.action(&revert.target)?.undone_by;
                match (&undone_by, earlier) {
                    (Some(_), Some(earlier)) if earlier == id => queue.push((revert.target, None)),
                    (None, None) => queue.push((revert.target, Some(id.clone()))),
                    _ => {}
                }
            }
            action.undone_by = undone_by;
            if action.status.is_open() {
                // Whatever changes from here on is not this action's doing.
                action.status = Status::Interrupted;
            }
            self.store.journal.update_action(&action)?;
        }
        Ok(())
    }

    /// The paths of an action that undos with `--only` have taken back.
    pub(crate) fn paths_taken_back(&self, action: &Action) -> Result<PathSet> {
        let mut paths = Vec::new();
        for revert in self.store.journal.reverts_of(&action.id)? {
            if action.undone_by.is_none() && self.action(&revert.action)?.undone_by.is_none() {
                paths.extend(revert.paths.into_iter().flatten());
            }
        }
        Ok(paths.iter().collect())
    }

    /// For the model: what was undone or redone of its work since it was last told. Each is given once.
    pub fn news(&self, origin: &Origin) -> Result<Vec<String>> {
        let journal = &self.store.journal;
        if journal.untold_reverts(&origin.session)?.is_empty() {
            return Ok(Vec::new());
        }
        let reverts = journal.write(|| -> Result<_> {
            let reverts = journal.untold_reverts(&origin.session)?;
            reverts.iter().try_for_each(|revert| journal.mark_told(revert))?;
            Ok(reverts)
        })?;
        self.news_of(&reverts)
    }

    /// The same, for a client that may not pass it on: it is given again by [`Self::news`].
    pub fn pending_news(&self, origin: &Origin) -> Result<Vec<String>> {
        self.news_of(&self.store.journal.untold_reverts(&origin.session)?)
    }

    fn news_of(&self, reverts: &[Revert]) -> Result<Vec<String>> {
        let mut news = Vec::new();
        for group in reverts.chunk_by(|a, b| a.action == b.action) {
            let action = self.action(&group[0].action)?;
            // An agent that asked for the undo itself has had its answer.
            if action.via == "mcp" {
                continue;
            }
            let effects = self.report_effects(&action, None)?;
            let mut lines: Vec<_> = (effects.iter().take(NAMED_PATHS))
                .map(|effect| match (&effect.detail, effect.change) {
                    (Some(detail), Happened::Changed) => format!("{:?} ({detail})", effect.path),
                    (_, Happened::Added) => format!("{:?} is back", effect.path),
                    (_, Happened::Deleted) => format!("{:?} is removed", effect.path),
                    (_, Happened::Changed) => format!("{:?} is changed", effect.path),
                })
                .collect();
            if effects.len() > lines.len() {
                lines.push(format!("and {} more", effects.len() - lines.len()));
            }
            let deed = if action.kind == ActionKind::Redo {
                "redid work of yours that they had undone"
            } else {
                "undid work of yours"
            };
            if !lines.is_empty() {
                news.push(format!(
                    "The user {deed} with Backstep ({:?}): {}. Read these again before you rely on them, and do not repeat that work unless asked.",
                    action.summary.chars().take(200).collect::<String>(),
                    lines.join(", "),
                ));
            }
        }
        Ok(news)
    }
}
