//! Verifying the store: that all which history names is there and, on request, that its bytes are right.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use backstep_model::{Action, File, Hash, Node, What};
use backstep_store::ActionFilter;
use backstep_store::tree::{self, Edit};

use super::search::{Purpose, Search};
use crate::report::{CheckReport, Damage, text};
use crate::{Engine, Result};

const PATHS_LISTED: usize = 10;

impl Engine {
    pub fn check(&self, reads_content: bool) -> Result<CheckReport> {
        let _turn = self.lock_for_tidying()?;
        let (journal, content) = (&self.store.journal, &self.store.content);
        let mut report =
            CheckReport { faults: journal.faults()?, read_content: reads_content, ..CheckReport::default() };
        if reads_content {
            // What fails is taken out of the index, so the search below finds whose it was.
            content.verify()?;
        }
        let held = content.held()?.into_iter().filter(|file| !content.is_back_in_use(file));
        let held: HashSet<_> = held.map(|file| file.name).collect();
        let is_missing = |hash: Hash, file: &File| match hash.is_provisional() {
            // One that is not listed any more was let go on purpose.
            true => Ok(held.contains(&hash) && !content.is_held(hash)?),
            false => Ok(!content.is_indexed(hash, file.size)?),
        };
        let mut search = Search::new(self, Purpose::Damage, &is_missing);
        for action in journal.actions(&ActionFilter::default()) {
            let action = action?;
            let paths = self.damage_in(&action, &mut search)?;
            report.actions += 1;
            if !paths.is_empty() {
                let (count, paths) =
                    (paths.len(), paths.iter().take(PATHS_LISTED).map(|path| text(path)).collect());
                report.damaged.push(Damage { action: action.id.0, count, paths });
            }
        }
        self.mend_known(&mut search)?;
        report.ok = report.faults.is_empty() && report.damaged.is_empty();
        Ok(report)
    }

    fn damage_in(&self, action: &Action, search: &mut Search) -> Result<Vec<PathBuf>> {
        let effects: Vec<_> =
            self.store.journal.effects(&action.id)?.into_iter().map(|effect| effect.what).collect();
        let mut paths = search.in_action(action, &effects)?;
        for what in &effects {
            let blobs = match what {
                What::Database(change) => self
                    .load::<backstep_postgres::Change>(change.record)
                    .map_or(vec![change.record], |change| change.blobs()),
                What::Remote(change) => vec![change.record],
                _ => continue,
            };
            for hash in blobs {
                paths.extend(
                    (!self.store.content.is_indexed(hash, u64::MAX)?).then(|| what.path().to_owned()),
                );
            }
        }
        paths.dedup();
        Ok(paths)
    }

    /// Forgets what is damaged, so that the next scan saves it again where it is still on disk.
    fn mend_known(&self, search: &mut Search) -> Result<()> {
        let content = &self.store.content;
        search.at("/".as_ref(), &tree::root(self.known()?))?;
        let Some(_turn) = self.store.lock("observe", Duration::from_secs(30))? else { return Ok(()) };
        let known = tree::root(self.known()?);
        let damaged = search.at("/".as_ref(), &known)?;
        let mended =
            tree::graft(content, &known, damaged.into_iter().map(|path| (path, Edit::Set(Node::Unknown))))?;
        content.commit()?;
        if mended == known {
            return Ok(());
        }
        self.store.journal.write(|| self.set_known(&mended).and_then(|()| self.drop_marks(|_| true)))
    }
}
