//! Planning a restore: the differences between a past moment and now, reversed.

use std::path::PathBuf;

use backstep_files::Strictness;
use backstep_model::{ActionKind, Gap, Node, OnConflict, What};
use backstep_store::tree::{self, Difference, Finder};

use super::Request;
use super::disk::{Reversal, scope};
use super::plan::Plan;
use crate::paths::{self, PathSet};
use crate::{Engine, Progress, Result};

impl Engine {
    pub(super) fn plan_restore(
        &self,
        id: &str,
        staged: bool,
        request: &Request,
        progress: &dyn Progress,
    ) -> Result<Plan> {
        let content = &self.store.content;
        let moment = self.moment(id)?;
        self.included.add(&moment.included);
        let named: Vec<PathBuf> =
            request.only.iter().map(|path| paths::resolve(&request.cwd.join(path))).collect();
        let shown: Vec<_> = named.iter().map(|path| paths::shown(path, &moment.project)).collect();
        let summary =
            format!("{} from {id}", if named.is_empty() { "everything".into() } else { shown.join(", ") });
        let mut plan = Plan::new(ActionKind::Restore, moment.project.clone(), summary.clone(), &summary);
        plan.why_nothing = "everything is already as it was then".into();

        let wanted =
            if staged { self.staged_versions(&moment, &named)? } else { self.versions(&moment, &named)? };
        plan.scopes = wanted.iter().map(|(path, _)| scope(path, false)).collect();
        self.look_at_present(&mut plan, progress)?;

        let present = tree::root(plan.present);
        let mut finder = Finder::new(content);
        let (unseen, named): (PathSet, PathSet) = (moment.unseen.iter().collect(), named.iter().collect());
        let mut reversals = Vec::new();
        for (path, mut then) in wanted {
            let now = finder.find(&present, &path)?;
            match (&mut then, &now) {
                (Node::Absent, Node::Absent) => {
                    plan.why_nothing = format!("{} did not exist then either", path.display())
                }
                (Node::Unknown, _) => plan.gaps.push(Gap::at(path.as_path(), "was not saved then")),
                (Node::File(then), Node::File(now)) if staged => {
                    // Git keeps no more of a file's metadata than whether it is executable.
                    let mode = if (then.meta.mode ^ now.meta.mode) & 0o100 == 0 {
                        now.meta.mode
                    } else {
                        then.meta.mode
                    };
                    let mtime = if then.same_bytes(now) { now.meta.mtime } else { then.meta.mtime };
                    then.meta = backstep_model::Meta { mode, mtime, ..now.meta.clone() };
                }
                _ => {}
            }
            for difference in tree::diff(content, &path, &then, &now, &backstep_git::is_repository)? {
                let what = match difference {
                    Difference::Path(change) => What::File(change),
                    // Going back in the files must not rewind anyone's commits, unless that is asked for.
                    Difference::Unit(change)
                        if !change.after.exists()
                            || named.above(&change.path).any(|(named, ())| **named == *change.path) =>
                    {
                        What::Git(self.git.describe(content, change)?)
                    }
                    Difference::Unit(_) => continue,
                };
                match what.path().parent().and_then(|folder| unseen.above(folder).next()) {
                    Some((folder, ())) => {
                        plan.gaps.push(
                            Gap::at(folder.as_path(), "was not scanned then")
                                .note_if(self.settings.is_rebuildable(folder)),
                        );
                    }
                    None => reversals.push(Reversal { what, strictness: Strictness::Merge, done: None }),
                }
            }
        }
        let on_conflict =
            if request.on_conflict == OnConflict::Force { OnConflict::Force } else { OnConflict::Skip };
        self.plan_steps(&mut plan, reversals, &PathSet::default(), on_conflict, Vec::new())?;
        Ok(plan)
    }
}
