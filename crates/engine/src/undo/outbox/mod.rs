//! Filing and withdrawing the opposite calls. Every one goes through the outbox, which one process works at a
//! time, so it is made once, whether its server is there now or starts next week.

mod deliver;

use std::time::Duration;

use backstep_model::remote::{Errand, ErrandState, RemoteChange, RemoteStep};
use backstep_model::{ActionKind, Id, What};
use backstep_remote::Record;
use backstep_store::Lock;

use super::calls::planned_call;
use crate::capture::stored;
use crate::report::{PlannedCall, Problem, brief, text};
use crate::{Engine, Error, Result};

const LOCK: &str = "outbox";
const LOST: &str =
    "the opposite call may or may not have gone through, so look before you repeat it with --force";

impl Engine {
    /// Makes the waiting calls to the server of that name; without one, those that a client can carry.
    /// Gives what went wrong.
    pub fn deliver_waiting(&self, server: Option<&str>) -> Result<Vec<Problem>> {
        self.deliver(&self.lock_outbox()?, &|change| is_for(change, server))
    }

    pub fn has_waiting(&self, server: Option<&str>) -> Result<bool> {
        Ok(self.waiting_calls()?.iter().any(|change| is_for(change, server)))
    }

    pub(crate) fn waiting_calls(&self) -> Result<Vec<RemoteChange>> {
        self.store.journal.waiting_errands()?.iter().map(|errand| self.remote_effect(errand.effect)).collect()
    }

    /// Safe to run twice: an errand that this undo has already filed is left as it is, unless it was refused.
    pub(super) fn take_remote_steps(&self, undo: &Id, steps: &[RemoteStep]) -> Result<Vec<Problem>> {
        if steps.is_empty() {
            return Ok(Vec::new());
        }
        let (journal, lock) = (&self.store.journal, self.lock_outbox()?);
        let mut servers = Vec::new();
        let mut problems = Vec::new();
        journal.write(|| -> Result<()> {
            for step in steps {
                let (RemoteStep::Send { effect, .. } | RemoteStep::Withdraw { effect }) = *step;
                let (change, earlier) = (self.remote_effect(effect)?, journal.errand(effect)?);
                match (step, earlier) {
                    (RemoteStep::Withdraw { .. }, Some(errand)) if errand.state == ErrandState::Waiting => {
                        self.withdraw(undo, errand, &change)?;
                    }
                    (RemoteStep::Withdraw { .. }, Some(errand)) if errand.state != ErrandState::Failed => {
                        let is_done = errand.state == ErrandState::Done;
                        problems.push(problem(
                            &change,
                            if is_done { "its undo went through a moment ago" } else { LOST },
                        ));
                    }
                    (RemoteStep::Withdraw { .. }, _) => {}
                    (_, Some(errand)) if errand.action == *undo && errand.state == ErrandState::Failed => {
                        journal.update_errand(&Errand { state: ErrandState::Waiting, ..errand })?;
                    }
                    (_, Some(errand)) if errand.action == *undo || errand.state == ErrandState::Done => {
                        problems
                            .extend((errand.state == ErrandState::Sending).then(|| problem(&change, LOST)));
                    }
                    (RemoteStep::Send { target, force, .. }, earlier) => {
                        let (sent, products) =
                            earlier.map(|errand| (errand.sent, errand.products)).unwrap_or_default();
                        let (action, target, state) = (undo.clone(), target.clone(), ErrandState::Waiting);
                        journal.add_errand(&Errand {
                            effect,
                            action,
                            target,
                            state,
                            force: *force,
                            sent,
                            products,
                        })?;
                    }
                }
                servers.push(change.address);
            }
            Ok(())
        })?;
        problems.extend(self.deliver(&lock, &|change| servers.contains(&change.address))?);
        Ok(problems)
    }

    /// Inside a journal transaction. An undo that withdraws a redo leaves the first undo's calls standing in place
    /// of its own, so it takes them over, or it could not be redone.
    fn withdraw(&self, by: &Id, errand: Errand, change: &RemoteChange) -> Result<()> {
        let journal = &self.store.journal;
        let makers = [journal.errands_of(&errand.target)?, journal.errands_of(by)?].concat();
        let maker = makers.into_iter().find(|maker| maker.products.contains(&errand.effect));
        let mut action = self.action(by)?;
        if let Some(mut maker) = maker.filter(|_| action.kind == ActionKind::Undo && errand.action != *by) {
            maker.products.retain(|&product| product != errand.effect);
            maker.products.push(self.add_remote_effect(&mut action, change.clone(), None)?);
            if maker.state == ErrandState::Done {
                maker.action = action.id.clone();
            }
            journal.update_action(&action)?;
            journal.add_errand(&maker)?;
        }
        Ok(journal.update_errand(&Errand { state: ErrandState::Failed, ..errand })?)
    }

    /// An undo's own errands, or with `back`, those by which it takes itself back.
    pub(super) fn errands_going(&self, back: bool, undo: &Id) -> Result<Vec<Errand>> {
        let mut errands = self.store.journal.errands_of(undo)?;
        errands.retain(|errand| (errand.target == *undo) == back);
        Ok(errands)
    }

    /// The calls of those errands that have gone through or still wait.
    pub(super) fn calls_of(&self, errands: &[Errand]) -> Result<Vec<PlannedCall>> {
        let mut calls = Vec::new();
        for errand in errands.iter().filter(|it| matches!(it.state, ErrandState::Waiting | ErrandState::Done))
        {
            let (change, waits) = (self.remote_effect(errand.effect)?, errand.state == ErrandState::Waiting);
            let opposite = self.load::<Record>(change.record).map(|record| record.opposite());
            calls.extend(opposite.iter().flatten().map(|call| planned_call(&change, call, waits)));
        }
        Ok(calls)
    }

    /// Takes back what an undo has filed, sent or withdrawn so far, of its `steps`. Safe to run twice.
    pub(super) fn take_back_remote_steps(&self, undo: &Id, steps: &[RemoteStep]) -> Result<Vec<Problem>> {
        let mut problems = self.take_remote_steps(undo, &self.remote_steps_back(undo)?)?;
        let journal = &self.store.journal;
        let own = journal.effects(undo)?;
        for step in steps {
            let RemoteStep::Withdraw { effect } = *step else { continue };
            let (lock, change) = (self.lock_outbox()?, self.remote_effect(effect)?);
            // What it took over is on its way back already.
            if own.iter().any(|taken| matches!(&taken.what, What::Remote(taken) if *taken == change)) {
                continue;
            }
            if let Some(errand) = journal.errand(effect)?.filter(|errand| errand.state == ErrandState::Failed)
            {
                journal.write(|| journal.update_errand(&Errand { state: ErrandState::Waiting, ..errand }))?;
                problems.extend(self.deliver(&lock, &|waiting| waiting.address == change.address)?);
            }
        }
        Ok(problems)
    }

    fn remote_steps_back(&self, undo: &Id) -> Result<Vec<RemoteStep>> {
        let mut steps = Vec::new();
        for errand in self.errands_going(false, undo)?.into_iter().rev() {
            if matches!(errand.state, ErrandState::Waiting | ErrandState::Sending) {
                steps.push(RemoteStep::Withdraw { effect: errand.effect });
            }
            let send = |&effect| RemoteStep::Send { effect, target: undo.clone(), force: false };
            steps.extend(errand.products.iter().rev().map(send));
        }
        Ok(steps)
    }

    fn lock_outbox(&self) -> Result<Lock> {
        let lock = self.store.lock(LOCK, Duration::from_secs(600))?;
        lock.ok_or_else(|| {
            Error::Refused("another process has been making an undo's calls for ten minutes".into())
        })
    }
}

fn problem(change: &RemoteChange, why: &str) -> Problem {
    Problem { path: text(&change.address), reason: stored(&format!("{}: {why}", brief(&change.text))) }
}

fn is_for(change: &RemoteChange, server: Option<&str>) -> bool {
    server.map_or(change.watched, |name| backstep_remote::same_server(name, &change.server))
}
