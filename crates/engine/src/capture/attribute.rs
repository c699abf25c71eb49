//! Deciding whose a change is, when all that is known is which calls were open as it happened.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use backstep_files::servers;
use backstep_model::{Action, ActionKind, Claim, Doubt, Id, Millis, Node, Status, What};

use super::is_typed;
use crate::paths::{PathMap, PathSet};
use crate::{Engine, Result, now};

/// A file tool or a simple command that is open for longer is waiting for permission.
const PROMPTLY: Millis = 10_000;

/// Why the disk is being looked at.
#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    /// This action has reported its end.
    End(&'a Id),
    /// A person is back at the keyboard, and may have been editing.
    Prompt,
    /// A call is about to run, which only removes and moves names, or may do more.
    Begin {
        only_unlinks: bool,
    },
    /// Nobody is waiting, and the scan may take this long.
    Ahead(std::time::Duration),
    Snapshot,
    Other,
}

impl<'a> Occasion<'a> {
    pub fn ending(self) -> Option<&'a Id> {
        if let Self::End(id) = self { Some(id) } else { None }
    }

    /// Whether what it finds is the state that new work starts from. Looking at a plan adds nothing to history.
    pub fn lists_external_edits(self) -> bool {
        !matches!(self, Self::End(_) | Self::Other)
    }
}

/// How firmly an action names a path, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Naming {
    /// As part of the whole project, as `git checkout .` does.
    Broadly,
    Mention,
    /// The longer the named path, the firmer.
    Write(usize),
    Exact,
}

struct Suspect<'a> {
    index: usize,
    action: &'a Action,
    claims: PathMap<&'a Claim>,
    roots: PathSet,
    unseen: PathSet,
    is_ending: bool,
    in_background: bool,
    /// Open for so long, or with so little sign of having run, that a person may be the author.
    is_waiting: bool,
    /// A job left behind by `&` has no reported end, so after its run it answers only for what it names.
    names_only: bool,
}

type Verdict = Vec<(usize, Option<Doubt>)>;

impl Engine {
    /// Records each change as an effect of the open actions that may have made it. Changes that
    /// nobody was watching are a person's, and are given back.
    pub(super) fn attribute(
        &self,
        changes: Vec<What>,
        open: &mut [Action],
        occasion: Occasion,
    ) -> Result<Vec<What>> {
        if changes.is_empty()
            || open.iter().all(|action| action.before.is_none()) && occasion.ending().is_none()
        {
            return Ok(changes);
        }
        let mut unclaimed = Vec::new();
        let suspects = open.iter().enumerate().map(|(index, action)| self.suspect(index, action, occasion));
        let suspects = suspects.collect::<Result<Vec<_>>>()?;
        let mut found: Vec<(usize, What, Option<Doubt>)> = Vec::new();
        let mut by_folder: HashMap<PathBuf, HashMap<usize, Option<Doubt>>> = HashMap::new();
        let linked = hard_links_named(&changes, &suspects);
        let served = folders_in_service(&changes);
        for what in &changes {
            let is_written = |suspect: &Suspect| suspect.naming(what.path(), what) > Some(Naming::Mention);
            let has_lost_files =
                (served.above(what.path()).next().map(|(_, has_lost_files)| *has_lost_files))
                    .filter(|_| !servers::is_settings(what.path()) && !suspects.iter().any(is_written));
            let verdict: Verdict = if has_lost_files == Some(false) {
                Vec::new()
            } else if what.is_quiet() {
                // A folder's time goes with whoever added or removed its entries.
                by_folder.remove(what.path()).into_iter().flatten().collect()
            } else {
                let other_name = inode(what).and_then(|inode| linked.get(&inode));
                judge(&suspects, other_name.copied().unwrap_or(what.path()), what)
            };
            unclaimed.extend(verdict.is_empty().then(|| what.clone()));
            for (index, doubt) in verdict {
                let mut what = what.clone();
                let is_named = || suspects[index].naming(what.path(), &what) > Some(Naming::Broadly);
                let doubt = doubt.or(has_lost_files.map(|_| Doubt::OpenElsewhere));
                let doubt =
                    doubt.or_else(|| self.doubt_about_database(suspects[index].action, &what, &is_named));
                self.keep_to_own_rows(suspects[index].action, &mut what);
                if let Some(folder) = what.path().parent().filter(|_| !what.is_quiet()) {
                    let least = by_folder.entry(folder.to_owned()).or_default().entry(index).or_insert(doubt);
                    *least = least.and(doubt);
                }
                if let What::File(change) = &mut what {
                    let claims = &suspects[index].claims;
                    let mut near = claims.above(&change.path).chain(claims.beneath(&change.path));
                    change.rebuildable = change.rebuildable
                        && !near.any(|(path, claim)| claim.thorough || self.settings.is_rebuildable(path));
                }
                found.push((index, what, doubt));
            }
        }
        for (index, what, doubt) in found {
            self.store.journal.add_effect(&open[index].id, &what, doubt)?;
            self.account(&mut open[index], &what, doubt)?;
        }
        Ok(unclaimed)
    }

    fn suspect<'a>(&self, index: usize, action: &'a Action, occasion: Occasion) -> Result<Suspect<'a>> {
        let mut claims = PathMap::default();
        // Of two claims on one path, the one that reaches inside it must stand.
        let (shallow, deep): (Vec<_>, Vec<_>) = action.watch.claims.iter().partition(|claim| claim.shallow);
        shallow.into_iter().chain(deep).for_each(|claim| claims.insert(claim.path.to_path_buf(), claim));
        let is_ending = occasion.ending() == Some(&action.id);
        let in_background = action.status == Status::Background;
        let names_only = in_background
            && action.watch.task.is_none()
            && self.store.journal.current_run(&action.session)?.is_some_and(|run| run.id != action.run);
        let is_waiting = action.kind == ActionKind::Tool
            && !in_background
            && (now() - action.time > PROMPTLY || matches!(occasion, Occasion::Prompt));
        Ok(Suspect {
            index,
            action,
            claims,
            roots: action.watch.roots.iter().collect(),
            unseen: action.watch.unseen.iter().collect(),
            is_ending,
            in_background,
            is_waiting,
            names_only,
        })
    }
}

impl Suspect<'_> {
    fn naming(&self, path: &Path, what: &What) -> Option<Naming> {
        // A change to a folder's own metadata is not explained by naming something inside it.
        let holds_more = !matches!(what, What::File(change) if change.is_folder_metadata());
        let above = self.claims.above(path).filter(|(named, claim)| !claim.shallow || *named == path);
        let near = above.chain(self.claims.beneath(path).filter(|_| holds_more).take(64));
        near.filter_map(|(named, claim)| match claim.writes {
            _ if self.action.watch.exact => {
                Some(if self.is_waiting && !self.is_ending { Naming::Mention } else { Naming::Exact })
            }
            writes if self.action.watch.roots.iter().any(|root| root.starts_with(named)) => {
                writes.then_some(Naming::Broadly)
            }
            true => Some(Naming::Write(named.as_os_str().len())),
            // A server that was handed `src` runs on while a person edits it.
            false => (!self.in_background).then_some(Naming::Mention),
        })
        .max()
    }

    fn watches(&self, path: &Path) -> bool {
        !self.names_only
            && !self.action.watch.exact
            && (self.roots.overlaps(path) || self.claims.overlaps(path))
    }

    /// A path that the call writes is scanned on its own, even if time runs out for the folders above it.
    fn had_not_seen(&self, path: &Path) -> bool {
        let Some((folder, ())) = self.unseen.above(path.parent().unwrap_or(path)).next() else {
            return false;
        };
        !self.claims.above(path).any(|(named, claim)| claim.writes && !folder.starts_with(named))
    }

    /// Whether the change came after the call, whose end nobody reported, must have been over. A person's command
    /// counts as over by then in any case: it is an editor or a server, and they have been working beside it.
    fn was_over(&self, changed_at: &dyn Fn() -> Millis) -> bool {
        (!self.is_ending || is_typed(self.action))
            && self.action.kind == ActionKind::Tool
            && super::settle::is_overdue(self.action)
            && self.action.watch.until.is_some_and(|until| changed_at() > until)
    }
}

fn judge(suspects: &[Suspect], path: &Path, what: &What) -> Verdict {
    let changed_at = || changed_at(what);
    let (over, mut live): (Vec<_>, Vec<_>) =
        suspects.iter().partition(|suspect| suspect.was_over(&changed_at));
    // A person's command may be what started the agent, so against a call it keeps only what it writes by name.
    let may_be_author = |suspect: &Suspect| {
        suspect.naming(path, what).is_some() || suspect.watches(path) && !suspect.in_background
    };
    if live.iter().any(|suspect| is_typed(suspect.action))
        && live.iter().any(|suspect| !is_typed(suspect.action) && may_be_author(suspect))
    {
        live.retain(|suspect| {
            !is_typed(suspect.action) || suspect.naming(path, what) > Some(Naming::Mention)
        });
    }
    let watchers: Vec<_> = live.iter().copied().filter(|suspect| suspect.watches(path)).collect();
    let unpredictable: Vec<_> =
        watchers.iter().copied().filter(|suspect| !suspect.action.watch.closed).collect();
    let sure = |suspect: &Suspect, doubt: Option<Doubt>| {
        vec![(suspect.index, doubt.or(suspect.had_not_seen(path).then_some(Doubt::NotScanned)))]
    };
    let shared = |among: &[&Suspect]| {
        let background = among.iter().any(|suspect| suspect.in_background);
        let doubt = if background { Doubt::BackgroundJob } else { Doubt::OtherSession };
        among.iter().map(|suspect| (suspect.index, Some(doubt))).collect()
    };

    let named = live.iter().filter_map(|suspect| Some((suspect.naming(path, what)?, *suspect)));
    if let Some((naming, author)) =
        named.max_by_key(|(naming, suspect)| (*naming, suspect.is_ending, suspect.index))
    {
        let rival =
            unpredictable.iter().find(|rival| rival.is_ending && rival.action.run != author.action.run);
        let never_ran = author.action.watch.exact && naming != Naming::Exact;
        return match rival {
            Some(rival) if naming <= Naming::Mention => shared(&[author, rival]),
            _ if author.action.watch.may_not_run && !author.is_ending => sure(author, Some(Doubt::LongWait)),
            _ if naming == Naming::Broadly && author.in_background => {
                sure(author, Some(Doubt::BackgroundJob))
            }
            _ => sure(author, never_ran.then_some(Doubt::LongWait)),
        };
    }
    let among = if unpredictable.is_empty() { watchers } else { unpredictable };
    let runs: HashSet<_> = among.iter().map(|suspect| &suspect.action.run).collect();
    let foreground = among.iter().filter(|suspect| !suspect.in_background);
    match foreground.max_by_key(|suspect| (suspect.is_ending, suspect.index)) {
        Some(author) if runs.len() == 1 => {
            sure(author, (author.action.watch.closed && author.is_waiting).then_some(Doubt::LongWait))
        }
        _ if !among.is_empty() => shared(&among),
        _ => {
            let late =
                over.iter().filter(|suspect| suspect.watches(path) || suspect.naming(path, what).is_some());
            late.map(|suspect| (suspect.index, Some(Doubt::LongWait))).collect()
        }
    }
}

/// Data folders whose server ran meanwhile. It writes there for all its clients, so that is no one call's doing.
/// Each comes with whether it has lost files, which may well be.
fn folders_in_service(changes: &[What]) -> PathMap<bool> {
    let changed = |path: PathBuf| {
        changes.iter().find_map(|what| match what {
            What::File(change) if *change.path == *path && !change.is_folder_metadata() => Some(change),
            _ => None,
        })
    };
    let mut folders = servers::folders_above(changes.iter().map(What::path));
    folders.retain(|(folder, server)| {
        let is_made_anew = changed(folder.join(server.mark)).is_some();
        !is_made_anew && (server.runs_in(folder) || changed(folder.join(server.sign)).is_some())
    });
    let mut served = PathMap::default();
    for (folder, _) in folders {
        let is_loss = |what: &What| {
            let What::File(change) = what else { return false };
            // Single files come and go all the time further down.
            let is_structure = change.before.as_dir().is_some() || change.path.parent() == Some(&folder);
            !change.after.exists() && change.path.starts_with(&folder) && is_structure
        };
        let has_lost_files = changes.iter().any(is_loss);
        served.insert(folder, has_lost_files);
    }
    served
}

/// For a deletion, the time of the folder that lost the entry is the best there is.
fn changed_at(what: &What) -> Millis {
    if let What::File(change) = what
        && let Node::File(file) = &change.after
    {
        return file.stamp.ctime.millis();
    }
    let modified = what.path().ancestors().find_map(|path| path.symlink_metadata().ok()?.modified().ok());
    modified
        .and_then(|time| jiff::Timestamp::try_from(time).ok())
        .map_or_else(now, jiff::Timestamp::as_millisecond)
}

fn inode(what: &What) -> Option<(u64, u64)> {
    let What::File(change) = what else { return None };
    let (before, after) = (change.before.as_file()?.stamp, change.after.as_file()?.stamp);
    (after.links > 1 && before.inode == after.inode).then_some((after.device, after.inode))
}

/// Writing to a file changes it under all its names, so naming one of them names them all.
fn hard_links_named<'a>(changes: &'a [What], suspects: &[Suspect]) -> HashMap<(u64, u64), &'a Path> {
    let is_named = |what: &What| suspects.iter().any(|suspect| suspect.naming(what.path(), what).is_some());
    changes.iter().filter_map(|what| Some((inode(what).filter(|_| is_named(what))?, what.path()))).collect()
}
