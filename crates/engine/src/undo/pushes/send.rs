//! Carrying the remote part out. Each push is journaled first, and the remote is asked how it went if the
//! answer is lost, so none is made twice.

use std::time::Duration;

use backstep_git::remote::{Followed, Leg, Sent, Update, Way, address, branch_of};
use backstep_intent::secrets::redact;
use backstep_model::push::{Push, StandIn};
use backstep_model::{ActionKind, Id, What};
use backstep_store::{Lock, Revert};

use super::plan::{Step, Visit, by_ref, by_remote, has_landed, leg};
use super::wanted::{SENDING, Sending, Wanted};
use super::{STAND_INS, wording};
use crate::pushes::in_words;
use crate::report::{PlanOutcome, PlanReport, PlannedPush, Problem, PushStep};
use crate::undo::apply::LOCK;
use crate::undo::{Request, Target};
use crate::{Engine, Error, Result};

const MAX_STAND_INS: usize = 1000;

/// The undo or redo that the pushes belong to, and the actions that it takes back.
struct Owner {
    action: Id,
    targets: Vec<String>,
}

impl Engine {
    /// After the local part: says how each local branch now differs from a remote that is left as it is.
    pub(in crate::undo) fn note_differences(&self, wanted: &[Wanted], report: &mut PlanReport) {
        for (wanted, entry) in by_ref(wanted).iter().zip(&mut report.pushes) {
            let Push { remote, name, tracking, after, .. } = &wanted[wanted.len() - 1].push;
            let Some(tip) = tracking.as_ref().or(after.as_ref()).filter(|_| branch_of(name).is_some()) else {
                continue;
            };
            let workshop = self.git.workshop(&remote.dir, None, self.patience(None));
            entry.notes.extend(
                workshop
                    .and_then(|workshop| workshop.difference(name, tracking.as_deref(), tip))
                    .ok()
                    .flatten(),
            );
        }
    }

    /// Plans afresh, since the local part may have brought the repository back or taken it away.
    pub(in crate::undo) fn send_pushes(
        &self,
        _: &Lock,
        wanted: &[Wanted],
        report: &mut PlanReport,
    ) -> Result<()> {
        let targets: Vec<_> = report.actions.iter().map(|action| action.id.clone()).collect();
        // A remote part that comes later completes the undo that took the local part back.
        let earlier = targets.iter().find_map(|id| self.action(&Id(id.clone())).ok()?.undone_by);
        let Some(action) = report.id.clone().map(Id).or(earlier) else {
            return Err(Error::Refused("the local part has not been taken back; undo that first".into()));
        };
        report.id = Some(action.0.clone());
        let owner = Owner { action, targets };
        let skipped: Vec<_> =
            report.pushes.drain(..).filter(|entry| entry.step == PushStep::Blocked).collect();
        let is_skipped = |one: &Wanted| skipped.iter().any(|entry| *one.push.address == *entry.address);
        for wanted in by_remote(&Vec::from_iter(wanted.iter().filter(|one| !is_skipped(one)).cloned())) {
            match self.visit(&wanted).and_then(|visit| self.send_to(&visit, &owner)) {
                Ok(entries) => report.pushes.extend(entries),
                Err(cause) => report
                    .pushes
                    .extend(by_ref(&wanted).iter().map(|one| failed(&one[0].push, &cause.to_string()))),
            }
        }
        let failures =
            report.pushes.iter().filter(|entry| matches!(entry.step, PushStep::Failed | PushStep::Blocked));
        report.failures.extend(
            failures.map(|entry| Problem { path: entry.address.clone(), reason: entry.text.clone() }),
        );
        report.pushes.extend(skipped);
        let is_whole = report.outcome != PlanOutcome::Partial
            && report.uncertain.is_empty()
            && report.pushes.iter().all(|entry| entry.step.is_direct());
        report.outcome = if is_whole { PlanOutcome::Done } else { PlanOutcome::Partial };
        Ok(())
    }

    fn send_to(&self, visit: &Visit, owner: &Owner) -> Result<Vec<PlannedPush>> {
        // Every commit is made, and signed, before the first is sent.
        let pushes = visit.steps.iter().map(|step| self.prepare(visit, step)).collect::<Result<Vec<_>>>()?;
        for step in &visit.steps {
            if let Some(Sending { action, push, .. }) = &step.landed {
                self.bring_in_step(visit, step, push);
                self.close_sending(action, push, true)?;
            }
        }
        let moving = Vec::from_iter(pushes.iter().flatten().filter(|push| push.before != push.after));
        let is_forced =
            |push: &Push| visit.steps.iter().any(|step| step.push.name == push.name && step.is_forced);
        let mut answers = self.transmit(visit, owner, &moving, &is_forced)?.into_iter();

        let mut entries = Vec::new();
        for (step, push) in visit.steps.iter().zip(&pushes) {
            let mut entry = wording::planned(step);
            if let Some(push) = push {
                let answer = if push.before == push.after { None } else { answers.next() };
                match answer.unwrap_or(Sent::Done) {
                    Sent::Done => {
                        entry.notes.extend(self.bring_in_step(visit, step, push));
                        self.close_sending(&owner.action, push, true)?;
                        entry.notes.extend(self.withdraw_aside(visit, step));
                    }
                    Sent::Refused(why) => entry = self.set_aside(visit, owner, step, push, &why)?,
                    Sent::Moved => entry = failed(push, "somebody pushed to it just now"),
                    Sent::Failed(why) => entry = failed(push, &why),
                    Sent::Unknown(why) => entry = unknown(push, &why),
                }
            }
            entries.push(entry);
        }
        Ok(entries)
    }

    /// The push for a step, as it will be recorded.
    fn prepare(&self, visit: &Visit, step: &Step) -> Result<Option<Push>> {
        let after = match &step.way {
            Way::Blocked(_) => return Ok(None),
            Way::Stay if step.seqs.is_empty() => return Ok(None),
            Way::Stay => step.tip.clone(),
            Way::Point(to) => to.clone(),
            Way::Commit { parent, tree, message, .. } => {
                Some(visit.workshop.commit(tree, &[parent], message)?)
            }
        };
        let mut kept = Vec::new();
        if let Some(tip) = step.tip.as_ref().filter(|_| step.is_forced || after.is_none()) {
            // Other refs of the same push may be about to go too.
            let others = visit
                .listing
                .iter()
                .filter(|(name, _)| visit.steps.iter().all(|step| step.push.name != **name));
            let pack =
                self.keep_dropped(&visit.workshop, tip, others.map(|(_, object)| object).chain(&after));
            kept.push(pack.ok_or_else(|| {
                Error::Refused(format!("the commits at {tip:.7} could not be saved first"))
            })?);
        }
        let (undoes, redoes) =
            if step.is_redo { (Vec::new(), step.seqs.clone()) } else { (step.seqs.clone(), Vec::new()) };
        let leg = Leg { old: step.tip.clone(), new: after };
        let text = in_words(&step.push.remote, &step.push.name, &leg, step.is_forced);
        Ok(Some(Push { before: leg.old, after: leg.new, text, kept, undoes, redoes, ..step.push.clone() }))
    }

    /// Those that arrive, or may have, stay in the journal as being sent.
    fn transmit(
        &self,
        visit: &Visit,
        owner: &Owner,
        pushes: &[&Push],
        is_forced: &dyn Fn(&Push) -> bool,
    ) -> Result<Vec<Sent>> {
        if pushes.is_empty() {
            return Ok(Vec::new());
        }
        let journal = &self.store.journal;
        journal.write_durably(|| -> Result<_> {
            let mut all = self.sending()?;
            all.retain(|sent| pushes.iter().all(|push| push.address != sent.push.address));
            all.extend(pushes.iter().map(|push| Sending {
                action: owner.action.clone(),
                targets: owner.targets.clone(),
                push: (*push).clone(),
            }));
            Ok(journal.set_state(SENDING, Some(&all))?)
        })?;
        let update = |push: &&Push| Update {
            name: push.aside.clone().unwrap_or_else(|| push.name.clone()),
            from: push.before.clone(),
            to: push.after.clone(),
            needs_lease: push.before.is_none() || push.after.is_none() || is_forced(push),
        };
        let mut answers = visit.workshop.push(&visit.url, &Vec::from_iter(pushes.iter().map(update)));
        let is_lost = answers.iter().any(|answer| matches!(answer, Sent::Unknown(_)));
        let now = is_lost.then(|| visit.workshop.list(&visit.url, true).ok()).flatten();
        for (push, answer) in pushes.iter().zip(&mut answers) {
            // One that has not arrived yet still may, if the remote is only slow.
            if let (Sent::Unknown(_), Some(now)) = (&*answer, &now)
                && has_landed(&visit.workshop, now, push)?
            {
                *answer = Sent::Done;
            }
            if !matches!(answer, Sent::Done | Sent::Unknown(_)) {
                self.close_sending(&owner.action, push, false)?;
            }
        }
        Ok(answers)
    }

    /// For a remote that takes no direct push to the branch.
    fn set_aside(
        &self,
        visit: &Visit,
        owner: &Owner,
        step: &Step,
        push: &Push,
        why: &str,
    ) -> Result<PlannedPush> {
        let (Some(branch), Some(_), Some(commit)) = (branch_of(&push.name), &push.before, &push.after) else {
            return Ok(failed(push, &format!("the remote refused ({why})")));
        };
        let earlier = step.aside.as_ref().filter(|aside| aside.redoes.is_empty() != step.is_redo);
        let name = match earlier.and_then(|aside| aside.aside.clone()) {
            Some(name) => name,
            None => {
                let verb = if step.is_redo { "redo" } else { "undo" };
                let name = format!("refs/heads/backstep/{verb}-{}-{commit:.7}", branch.replace('/', "-"));
                let mut aside =
                    Push { before: None, aside: Some(name.clone()), kept: Vec::new(), ..push.clone() };
                aside.text = in_words(&push.remote, &name, &leg(&aside), false);
                match self.transmit(visit, owner, &[&aside], &|_| false)?.pop() {
                    Some(Sent::Done) => self.close_sending(&owner.action, &aside, true)?,
                    Some(Sent::Unknown(lost)) => return Ok(unknown(push, &lost)),
                    _ => {
                        return Ok(failed(
                            push,
                            &format!("the remote refused it, and a new branch too ({why})"),
                        ));
                    }
                }
                name
            }
        };
        let new = branch_of(&name).unwrap_or(&name);
        let what = if step.is_forced { "the commits to bring back are" } else { "the commit is" };
        let mut entry = wording::entry(
            push,
            PushStep::Aside,
            &format!(
                "is unchanged, since the remote refused ({}); {what} on the new branch {new}",
                redact(why)
            ),
        );
        entry.notes.push(address::pull_request(&push.remote.url, branch, new));
        Ok(entry)
    }

    /// A branch that was set aside for the opposite purpose has none left.
    fn withdraw_aside(&self, visit: &Visit, step: &Step) -> Option<String> {
        let aside = step.aside.as_ref().filter(|aside| aside.redoes.is_empty() == step.is_redo)?;
        let update =
            Update { name: aside.aside.clone()?, from: aside.after.clone(), to: None, needs_lease: true };
        let how = match visit.workshop.push(&visit.url, std::slice::from_ref(&update)).pop() {
            Some(Sent::Done) => "has been removed",
            _ => "could not be removed",
        };
        Some(format!("The branch {}, which is no longer needed, {how}.", branch_of(&update.name)?))
    }

    /// Moves the remote-tracking ref and the local branch after `push`, and gives what a person should know of it.
    fn bring_in_step(&self, visit: &Visit, step: &Step, push: &Push) -> Option<String> {
        let journal = &self.store.journal;
        // Somebody may have pushed on top of one that was cut short.
        let is_earlier = step.landed.as_ref().is_some_and(|landed| landed.push == *push);
        let tip = if is_earlier { step.tip.as_deref() } else { push.after.as_deref() };
        let follow = || -> backstep_git::Result<_> {
            let tracking = push.tracking.as_deref();
            tracking.map_or(Ok(()), |tracking| visit.workshop.track(tracking, tip))?;
            let (Some(from), Some(to), Some(_)) = (push.before.as_deref(), tip, branch_of(&push.name)) else {
                return Ok(None);
            };
            let stand_ins: Vec<StandIn> = journal.state(STAND_INS)?.unwrap_or_default();
            let is_revert =
                !step.is_redo && visit.workshop.is_ancestor(from, to)? && !matches!(step.way, Way::Point(_));
            let reverted_to = step.start.as_deref().filter(|_| is_revert);
            let moved = Followed { name: &push.name, tracking, from, to, reverted_to, stand_ins: &stand_ins };
            visit.workshop.follow(&moved, &mut |new| {
                let all = [&stand_ins[stand_ins.len().saturating_sub(MAX_STAND_INS)..], &[new]].concat();
                journal.write(|| Ok(journal.set_state(STAND_INS, Some(&all))?))
            })
        };
        push.aside.is_none().then(follow)?.unwrap_or_else(|cause| {
            Some(format!("Your branch could not be moved to match ({cause}); `git pull` does that."))
        })
    }

    fn close_sending(&self, action: &Id, push: &Push, has_arrived: bool) -> Result<()> {
        let journal = &self.store.journal;
        self.amend(&self.action(action)?, |undo| {
            let mut all = self.sending()?;
            all.retain(|sent| sent.push.address != push.address);
            journal.set_state(SENDING, Some(&all).filter(|all| !all.is_empty()))?;
            if has_arrived {
                let what = What::Push(push.clone());
                journal.add_effect(action, &what, None)?;
                self.account(undo, &what, None)?;
                // Written anew, so that the agent is told anew.
                journal
                    .reverts_by(action)?
                    .iter()
                    .try_for_each(|revert: &Revert| journal.add_revert(revert))?;
            }
            Ok(())
        })
        .map(drop)
    }

    /// For the user, if it is not known how one of Backstep's pushes went.
    pub fn cut_short_push(&self) -> Result<Option<String>> {
        let Some(sent) = self.sending()?.pop() else { return Ok(None) };
        let subject = crate::pushes::subject(&sent.push.remote, &sent.push.name);
        let notice = format!(
            "a push to {subject} was cut short; `backstep undo --resume` finds out how it went, and finishes it"
        );
        Ok(self.store.lock(LOCK, Duration::ZERO)?.map(|_nobody_is_sending| notice))
    }

    /// The request that finishes such a push.
    pub(in crate::undo) fn request_to_finish_push(&self) -> Result<Option<Request>> {
        let Some(Sending { action, targets, .. }) = self.sending()?.pop() else { return Ok(None) };
        let action = self.action(&action)?;
        let target = Target::RemotePart { actions: targets, is_redo: action.kind == ActionKind::Redo };
        Ok(Some(Request { remote: true, ..Request::new(target, action.project.0, "cli") }))
    }
}

fn failed(push: &Push, why: &str) -> PlannedPush {
    wording::entry(push, PushStep::Failed, &format!("is unchanged: {}", redact(why)))
}

fn unknown(push: &Push, why: &str) -> PlannedPush {
    let what = format!(
        "may or may not have got the push: {}. `backstep undo --resume` finds out, and finishes it",
        redact(why)
    );
    wording::entry(push, PushStep::Failed, &what)
}
