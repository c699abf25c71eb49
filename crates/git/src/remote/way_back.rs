//! From where a remote's ref is now, the one update that takes some pushes back, or makes them again.

use super::{Workshop, branch_of, count};
use crate::Result;

const COMMITS_NAMED: usize = 50;

/// A ref's value before and after a push.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leg {
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Way {
    /// It is already as it should be.
    Stay,
    /// One new commit, which is not made until it is to be pushed.
    Commit {
        parent: String,
        tree: String,
        message: String,
        commits: usize,
    },
    Point(Option<String>),
    /// Why it cannot be done without losing someone's work.
    Blocked(String),
}

impl Workshop<'_> {
    /// `pushes` are oldest first. `own` are all the recorded pushes to the ref, Backstep's included.
    pub fn way_back(
        &self,
        name: &str,
        tip: Option<&str>,
        pushes: &[Leg],
        own: &[Leg],
        is_redo: bool,
    ) -> Result<Way> {
        let mut legs = joined(pushes);
        if !is_redo {
            legs.reverse();
        }
        let (mut at, mut tree, mut commits) = (tip.map(str::to_owned), None::<String>, Vec::new());
        for Leg { old, new } in legs {
            let (from, to) = if is_redo { (&old, &new) } else { (&new, &old) };
            if tree.is_none() && at == *to {
                continue;
            }
            if let Some(to) = to
                && !self.are_whole([to])?
            {
                return Ok(Way::Blocked(format!("was at {to:.7}, whose commits could not be kept")));
            }
            if let (Some(old), Some(new), Some(now), Some(_)) = (&old, &new, &at, branch_of(name))
                && self.is_ancestor(old, new)?
                && self.is_ancestor(new, now)?
            {
                let (base, wanted) = if is_redo { (old, new) } else { (new, old) };
                let present = tree.take().map_or_else(|| self.tree_of(now), Ok)?;
                match self.merge(base, &present, wanted)? {
                    Ok(merged) => tree = Some(merged),
                    Err(paths) => {
                        return Ok(Way::Blocked(format!(
                            "has newer commits that clash with this, in {paths}"
                        )));
                    }
                }
                let log = self.text(&["log", "--format=%H %s", &format!("{old}..{new}"), "--"], "")?;
                commits.extend(log.lines().map(str::to_owned));
            } else if tree.is_none() && self.stands_for(&at, from, own)? {
                at = to.clone();
            } else {
                return Ok(Way::Blocked(self.what_became(from, &at)?));
            }
        }
        Ok(match (at, tree) {
            (Some(parent), Some(tree)) if tree != self.tree_of(&parent)? => Way::Commit {
                parent,
                tree,
                message: message(name, &commits, is_redo),
                commits: commits.len(),
            },
            (at, _) if at.as_deref() == tip => Way::Stay,
            (at, _) => Way::Point(at),
        })
    }

    /// Whether `now` is `left`, or differs from it only by recorded pushes and their reverts, which cancel out.
    fn stands_for(&self, now: &Option<String>, left: &Option<String>, own: &[Leg]) -> Result<bool> {
        let (Some(now), Some(left)) = (now, left) else { return Ok(now == left) };
        let earlier =
            |commit: &&String| own.iter().find(|leg| leg.new.as_ref() == Some(*commit))?.old.as_ref();
        let mut chain = std::iter::successors(Some(now), earlier).take(own.len() + 1);
        Ok(now == left
            || chain.any(|commit| commit == left)
                && self.is_ancestor(left, now)?
                && self.tree_of(now)? == self.tree_of(left)?)
    }

    fn what_became(&self, left: &Option<String>, now: &Option<String>) -> Result<String> {
        Ok(match (left, now) {
            (_, None) => "has been deleted since".into(),
            (None, Some(now)) => format!("has been created again since, at {now:.7}"),
            (Some(left), Some(now)) if self.is_ancestor(left, now)? => {
                let newer = count(self.commits_beyond(left, now)?, "newer commit", "newer commits");
                format!("has moved since it was left at {left:.7}, and {newer} would be lost")
            }
            (Some(left), Some(now)) => {
                format!("has been rewritten since: it was left at {left:.7}, and is at {now:.7}")
            }
        })
    }
}

/// Pushes with nobody else's in between are one.
fn joined(pushes: &[Leg]) -> Vec<Leg> {
    let mut legs: Vec<Leg> = Vec::new();
    for push in pushes {
        match legs.last_mut() {
            Some(last) if last.new == push.old => last.new = push.new.clone(),
            // Two calls that ran side by side may both have seen it.
            Some(last) if last.new == push.new => {}
            _ => legs.push(push.clone()),
        }
    }
    legs.retain(|leg| leg.old != leg.new);
    legs
}

/// Each of `commits` is a name and a subject.
fn message(name: &str, commits: &[String], is_redo: bool) -> String {
    let (title, verb) = if is_redo { ("Reapply", "reapplies") } else { ("Revert", "reverts") };
    if let [only] = commits {
        let (commit, subject) = only.split_once(' ').unwrap_or((only, ""));
        return format!("{title} \"{subject}\"\n\nThis {verb} commit {commit}.\n");
    }
    let mut list: String = commits.iter().take(COMMITS_NAMED).map(|commit| format!("  {commit}\n")).collect();
    if commits.len() > COMMITS_NAMED {
        list += &format!("  and {} more\n", commits.len() - COMMITS_NAMED);
    }
    let branch = branch_of(name).unwrap_or(name);
    format!("{title} {} commits pushed to {branch}\n\nThis {verb} these commits:\n\n{list}", commits.len())
}
