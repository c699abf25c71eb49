//! Backstep's own pushes while they are under way. Each is journaled first, and the remote is asked how it went if
//! the answer is lost, so none is made twice.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use backstep_git::remote::{Sent, Update};
use backstep_model::push::Push;
use backstep_model::{ActionKind, Id, OnConflict, What};
use serde::{Deserialize, Serialize};

use super::plan::{Visit, has_landed};
use super::wording;
use crate::report::{PlanOutcome, PlanReport, PushStep};
use crate::undo::apply::LOCK;
use crate::undo::plan::Plan;
use crate::undo::{Request, Target};
use crate::{Engine, Result};

const SENDING: &str = "sending";

/// The undo or redo that pushes belong to, and the actions that it takes back.
pub struct Owner {
    pub action: Id,
    pub targets: Vec<String>,
}

/// A push of Backstep's, in the journal from before it is sent until it is known how it went.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sending {
    /// The undo or redo whose effect it will be, and the actions that this takes back.
    pub action: Id,
    pub targets: Vec<String>,
    pub push: Push,
}

impl Engine {
    pub(super) fn sending(&self) -> Result<Vec<Sending>> {
        Ok(self.store.journal.state(SENDING)?.unwrap_or_default())
    }

    /// Those that are being sent to other refs than these are.
    fn sending_besides<'a>(&self, pushes: impl Iterator<Item = &'a Push>) -> Result<Vec<Sending>> {
        let addresses = HashSet::<&Path>::from_iter(pushes.map(|push| &*push.address));
        Ok(self.sending()?.into_iter().filter(|sent| !addresses.contains(&*sent.push.address)).collect())
    }

    /// Each push comes with whether it is forced. Those that arrive, or may have, stay in the journal as being sent.
    pub(super) fn transmit(
        &self,
        visit: &Visit,
        owner: &Owner,
        pushes: &[(&Push, bool)],
    ) -> Result<Vec<Sent>> {
        if pushes.is_empty() {
            return Ok(Vec::new());
        }
        let (journal, each) = (&self.store.journal, || pushes.iter().map(|(push, _)| *push));
        journal.write_durably(|| -> Result<_> {
            let mut all = self.sending_besides(each())?;
            all.extend(each().map(|push| Sending {
                action: owner.action.clone(),
                targets: owner.targets.clone(),
                push: push.clone(),
            }));
            Ok(journal.set_state(SENDING, Some(&all))?)
        })?;
        let update = |(push, is_forced): &(&Push, bool)| Update {
            name: push.aside.clone().unwrap_or_else(|| push.name.clone()),
            from: push.before.clone(),
            to: push.after.clone(),
            needs_lease: push.before.is_none() || push.after.is_none() || *is_forced,
        };
        let mut answers = visit.workshop.push(&visit.url, &Vec::from_iter(pushes.iter().map(update)));
        let is_lost = answers.iter().any(|answer| matches!(answer, Sent::Unknown(_)));
        let now = is_lost.then(|| visit.workshop.list(&visit.url, true).ok()).flatten();
        let mut unsent = Vec::new();
        for (push, answer) in each().zip(&mut answers) {
            // One that has not arrived yet still may, if the remote is only slow.
            if let (Sent::Unknown(_), Some(now)) = (&*answer, &now)
                && has_landed(&visit.workshop, now, push)?
            {
                *answer = Sent::Done;
            }
            if !matches!(answer, Sent::Done | Sent::Unknown(_)) {
                unsent.push(push);
            }
        }
        self.close_sending(&owner.action, &unsent, false)?;
        Ok(answers)
    }

    /// Those that have arrived become effects of `action`.
    pub(super) fn close_sending(&self, action: &Id, pushes: &[&Push], have_arrived: bool) -> Result<()> {
        if pushes.is_empty() {
            return Ok(());
        }
        let journal = &self.store.journal;
        self.amend(&self.action(action)?, |undo| {
            let all = self.sending_besides(pushes.iter().copied())?;
            journal.set_state(SENDING, Some(&all).filter(|all| !all.is_empty()))?;
            if have_arrived {
                for push in pushes {
                    let what = What::Push((*push).clone());
                    journal.add_effect(action, &what, None)?;
                    self.account(undo, &what, None)?;
                }
                // Written anew, so that the agent is told anew.
                journal.reverts_by(action)?.iter().try_for_each(|revert| journal.add_revert(revert))?;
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
            "a push to {subject} was cut short; `backstep undo --resume` finds out how it went and finishes it, and `--abort` gives up"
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

    /// Stops asking about such pushes, as for a remote that is gone for good. They cannot be called back.
    pub(in crate::undo) fn give_up_pushes(&self) -> Result<Option<PlanReport>> {
        let _lock = self.lock_for_applying()?;
        let all = self.sending()?;
        let Some(sent) = all.last() else { return Ok(None) };
        let action = self.action(&sent.action)?;
        let mut plan = Plan::new(action.kind, action.project.0, action.summary, &action.id.0);
        let what = "may or may not have got the push, and is left as it is";
        plan.pushes = all.iter().map(|sent| wording::entry(&sent.push, PushStep::Failed, what)).collect();
        self.close_sending(&sent.action, &Vec::from_iter(all.iter().map(|sent| &sent.push)), false)?;
        let report = self.describe(&plan, OnConflict::Stop)?;
        Ok(Some(PlanReport { outcome: PlanOutcome::Partial, id: Some(action.id.0), ..report }))
    }
}
