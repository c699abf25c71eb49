//! Planning the opposite calls for what was changed on MCP servers.

use backstep_model::remote::{ErrandState, RemoteChange, RemoteStep};
use backstep_model::{Action, ActionKind, Conflict, Effect, Gap, Id, OnConflict, What};
use backstep_remote::{Call, Failure, Record, Reversal};

use super::plan::Plan;
use crate::capture::stored;
use crate::report::PlannedCall;
use crate::tools::call_text;
use crate::{Engine, Result};

impl Engine {
    /// `effects` are newest first, each with whether it was undone once already.
    pub(super) fn plan_calls(
        &self,
        plan: &mut Plan,
        effects: Vec<(Effect, bool)>,
        on_conflict: OnConflict,
    ) -> Result<()> {
        self.plan_withdrawals(plan)?;
        self.note_running_calls(plan)?;
        let waiting =
            self.store.journal.waiting_errands()?.into_iter().map(|errand| self.remote_effect(errand.effect));
        let mut ahead = waiting.collect::<Result<Vec<_>>>()?;
        for (Effect { seq, action: target, .. }, again) in effects {
            for seq in self.standing_in_for(plan, seq)? {
                let change = self.remote_effect(seq)?;
                if self.plan_call(
                    plan,
                    seq,
                    &change,
                    &target,
                    &ahead,
                    if again { None } else { Some(on_conflict) },
                )? {
                    ahead.push(change);
                }
            }
        }
        Ok(())
    }

    /// Says whether a step was added. Without `on_conflict`, a conflict is passed over in silence.
    fn plan_call(
        &self,
        plan: &mut Plan,
        effect: i64,
        change: &RemoteChange,
        target: &Id,
        ahead: &[RemoteChange],
        on_conflict: Option<OnConflict>,
    ) -> Result<bool> {
        let record: Record = match self.load(change.record) {
            Ok(record) => record,
            Err(cause) => {
                plan.gaps.push(Gap::at(
                    change.address.clone(),
                    format!("{} cannot be taken back: {cause}", change.text),
                ));
                return Ok(false);
            }
        };
        let earlier = self.store.journal.errand(effect)?;
        let line = self.line_for(change, &record, &plan.project);
        let unchecked = || Reversal::unchecked(&record);
        let (mut reversal, waits) = match &line {
            None => (unchecked(), true),
            // The present is not yet what this step will meet. It is checked when its turn comes.
            Some(_) if ahead.iter().any(|newer| are_related(newer, change)) => (unchecked(), false),
            Some(line) => {
                match record.reversal(line, earlier.as_ref().is_some_and(|errand| !errand.sent.is_empty())) {
                    Ok(reversal) => (reversal, false),
                    Err(failure) => (unchecked(), matches!(failure, Failure::NotSent(_))),
                }
            }
        };
        if reversal.calls.is_empty() {
            return Ok(false);
        }
        if !reversal.is_barred && earlier.is_some_and(|errand| errand.state == ErrandState::Sending) {
            reversal.conflict =
                Some("may have been taken back already: the answer to the last try was lost".into());
        }
        let force = on_conflict == Some(OnConflict::Force);
        if force && reversal.is_barred {
            // Nothing will give way. The step fails when its turn comes, and so stays open to another try.
            reversal.calls.clear();
        } else if let Some(mut reason) = reversal.conflict {
            if reversal.is_barred {
                reason += " (--force does not get past this)";
            }
            let part = Some(format!("what {} touched", crate::report::brief(&change.text)));
            plan.conflicts.extend(on_conflict.map(|_| Conflict {
                path: change.address.clone(),
                part,
                reason: stored(&reason),
            }));
            if !force {
                return Ok(false);
            }
        }
        plan.calls.extend(reversal.calls.iter().map(|call| planned_call(change, call, waits)));
        plan.steps.remote.push(RemoteStep::Send { effect, target: target.clone(), force });
        Ok(true)
    }

    /// Taking back an undo includes the calls that it has not got to make yet.
    fn plan_withdrawals(&self, plan: &mut Plan) -> Result<()> {
        for undo in Vec::from_iter(plan.actions.iter().map(|(undo, _)| undo.id.clone())) {
            // Oldest effect first, the order in which they may be taken over.
            for errand in self.store.journal.errands_of(&undo)?.into_iter().rev() {
                if errand.state == ErrandState::Waiting {
                    self.plan_withdrawal(plan, errand.effect)?;
                }
            }
        }
        Ok(())
    }

    fn plan_withdrawal(&self, plan: &mut Plan, effect: i64) -> Result<()> {
        let (change, step) = (self.remote_effect(effect)?, RemoteStep::Withdraw { effect });
        if !plan.steps.remote.contains(&step) {
            plan.withdrawn.push(format!("the waiting undo of {} on {}", change.text, change.server));
            plan.steps.remote.push(step);
        }
        Ok(())
    }

    /// A call that has no result yet, such as a task, has no effects either, and would be passed over in silence.
    fn note_running_calls(&self, plan: &mut Plan) -> Result<()> {
        let is_relayed = |call: &Action| call.basis.is_some() && call.watch.pid.is_some();
        let is_near = |call: &Action| match &plan.actions[..] {
            [] => *call.project == *plan.project,
            actions => actions.iter().any(|(action, _)| action.session == call.session),
        };
        let mut running = self.store.journal.open_actions()?;
        running.retain(|call| plan.kind == ActionKind::Undo && is_relayed(call) && is_near(call));
        plan.gaps.extend(running.iter().map(|call| {
            Gap::new(format!("{} ({}) is still running; undo it when it has ended", call.tool, call.id))
        }));
        Ok(())
    }

    /// The effects that must be taken back for this one to be gone, newest first. After an undo and a redo
    /// they are the redo's, which may have made a new thing with a new id. A redo that still waits is withdrawn.
    fn standing_in_for(&self, plan: &mut Plan, effect: i64) -> Result<Vec<i64>> {
        let journal = &self.store.journal;
        let (mut standing, mut pending) = (Vec::new(), vec![effect]);
        while let Some(effect) = pending.pop() {
            let undo = journal.errand(effect)?;
            if undo
                .as_ref()
                .is_none_or(|undo| matches!(undo.state, ErrandState::Failed | ErrandState::Sending))
            {
                standing.push(effect);
            }
            // Even an undo that failed may have made some of its calls, and those may have been redone.
            for product in undo.into_iter().flat_map(|undo| undo.products) {
                let Some(redo) = journal.errand(product)? else { continue };
                match redo.state {
                    ErrandState::Waiting => self.plan_withdrawal(plan, product)?,
                    ErrandState::Sending => plan.gaps.push(Gap::at(
                        self.remote_effect(product)?.address,
                        "the answer to a redo's call was lost, so what that call may have changed stays",
                    )),
                    ErrandState::Failed | ErrandState::Done => {}
                }
                pending.extend(redo.products);
            }
        }
        standing.sort_by_key(|seq| -seq);
        Ok(standing)
    }

    pub(crate) fn remote_effect(&self, seq: i64) -> Result<RemoteChange> {
        match self.store.journal.effect(seq)?.map(|effect| effect.what) {
            Some(What::Remote(change)) => Ok(change),
            _ => Err(crate::Error::Refused(format!("the journal has lost effect {seq}"))),
        }
    }
}

/// Two servers may reach one thing, as Firebase's and Google's do a Firestore document.
fn are_related(a: &RemoteChange, b: &RemoteChange) -> bool {
    let is_unknown = a.subjects.is_empty() || b.subjects.is_empty();
    is_unknown && backstep_remote::same_server(&a.server, &b.server)
        || a.subjects.iter().any(|a| b.subjects.iter().any(|b| a.starts_with(b) || b.starts_with(a)))
}

pub(super) fn planned_call(change: &RemoteChange, call: &Call, waits: bool) -> PlannedCall {
    PlannedCall {
        server: change.server.clone(),
        tool: call.tool.clone(),
        text: call_text(call),
        waits_for: waits.then(|| what_to_start(change)),
    }
}

pub(crate) fn what_to_start(change: &RemoteChange) -> String {
    let server = &change.server;
    if change.watched {
        format!("start Claude Code with {server} connected, in this project")
    } else {
        format!("start the agent that uses {server}, or `backstep wrap --name {server} …`, in this project")
    }
}
