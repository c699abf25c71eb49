//! Making the opposite calls. Every one goes through the outbox, which one process works at a time, so it is
//! made once, whether its server is there now or starts next week.

use std::time::Duration;

use backstep_model::remote::{Errand, ErrandState, RemoteChange, RemoteStep};
use backstep_model::{Action, ActionKind, Gap, Hash, Id, What};
use backstep_remote::{Call, Failure, Line, Record};
use backstep_store::{Lock, Revert};

use super::calls::planned_call;
use crate::capture::stored;
use crate::report::{PlannedCall, Problem, brief, text};
use crate::{Engine, Error, Result};

const LOCK: &str = "outbox";

/// What the calls of one errand have come to.
#[derive(Default)]
struct Done {
    calls: Vec<Call>,
    /// What takes each back.
    records: Vec<Record>,
    lacks_rule: bool,
}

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

    fn deliver(&self, _: &Lock, is_meant: &dyn Fn(&RemoteChange) -> bool) -> Result<Vec<Problem>> {
        let (mut problems, mut unreachable) = (Vec::new(), Vec::new());
        for mut errand in self.store.journal.waiting_errands()? {
            let (change, undo) = (self.remote_effect(errand.effect)?, self.action(&errand.action)?);
            if !is_meant(&change) {
                continue;
            }
            let record: Record = match self.load(change.record) {
                Ok(record) => record,
                // It must not block the queue for ever.
                Err(cause) => {
                    let complaint = problem(&change, &format!("it cannot be taken back: {cause}"));
                    errand.state = ErrandState::Failed;
                    self.file_outcome(&undo, errand, &change, Vec::new(), Some(&complaint))?;
                    problems.push(complaint);
                    continue;
                }
            };
            // Once one has to wait, those behind it must not overtake it.
            let server = (change.address.clone(), record.scope().map(String::from));
            if unreachable.contains(&server) {
                continue;
            }
            let Some(line) = self.line_for(&change, &record, &undo.project) else {
                unreachable.push(server);
                continue;
            };
            let mut done = Done::default();
            let failure = self.run_errand(&mut errand, &record, &line, &mut done)?.err();
            let complaint = match &failure {
                None | Some(Failure::NotSent(_)) => None,
                Some(Failure::Refused(why)) => Some(problem(&change, why)),
                Some(Failure::Unknown(why)) => Some(problem(&change, &format!("{why}; {LOST}"))),
            };
            errand.state = match failure {
                None => ErrandState::Done,
                Some(Failure::NotSent(_)) => ErrandState::Waiting,
                Some(Failure::Refused(_)) => ErrandState::Failed,
                Some(Failure::Unknown(_)) => errand.state,
            };
            unreachable.extend((errand.state == ErrandState::Waiting).then_some(server));
            let (records, is_whole) = done.for_redo(&record);
            self.file_outcome(&undo, errand, &change, records, complaint.as_ref())?;
            if !is_whole {
                let reason = problem(&change, "what was called for it cannot be taken back in turn").reason;
                self.amend(&undo, |undo| {
                    undo.add_gap(Gap::at(change.address.clone(), reason));
                    Ok(())
                })?;
            }
            problems.extend(complaint);
        }
        Ok(problems)
    }

    /// Leaves the errand `Sending` if the last call's answer was lost.
    fn run_errand(
        &self,
        errand: &mut Errand,
        record: &Record,
        line: &Line,
        done: &mut Done,
    ) -> Result<Result<(), Failure>> {
        let journal = &self.store.journal;
        let reversal = match record.reversal(line, !errand.sent.is_empty()) {
            Ok(reversal) => reversal,
            // Only a read was made.
            Err(Failure::Unknown(why)) => return Ok(Err(Failure::Refused(why))),
            Err(failure) => return Ok(Err(failure)),
        };
        if let Some(conflict) = reversal.conflict.filter(|_| reversal.is_barred || !errand.force) {
            let advice = if reversal.is_barred { "" } else { "; --force overwrites that" };
            return Ok(Err(Failure::Refused(format!("what it touched {conflict}{advice}"))));
        }
        let mut earlier = errand.sent.clone();
        // A try that was killed left no record of how to take its calls back.
        done.lacks_rule = !earlier.is_empty() && errand.products.is_empty();
        for call in reversal.calls {
            let identity = Hash::of(format!("{} {}", call.tool, call.args).as_bytes());
            if let Some(at) = earlier.iter().position(|sent| *sent == identity) {
                earlier.swap_remove(at);
                continue;
            }
            errand.state = ErrandState::Sending;
            journal.write_durably(|| journal.update_errand(errand))?;
            let sent = record.send(&call, line);
            crate::crash_point("remote call: answered");
            match (sent.record, &sent.failure) {
                (Ok(record), _) => done.records.extend(record),
                (Err(_), failure) => done.lacks_rule |= failure.is_none(),
            }
            match sent.failure {
                Some(failure) => return Ok(Err(failure)),
                None => errand.sent.push(identity),
            }
            done.calls.push(call);
        }
        Ok(Ok(()))
    }

    fn file_outcome(
        &self,
        undo: &Action,
        mut errand: Errand,
        change: &RemoteChange,
        records: Vec<Record>,
        complaint: Option<&Problem>,
    ) -> Result<()> {
        let journal = &self.store.journal;
        let changes = records.iter().map(|record| self.remote_change(&change.server, change.watched, record));
        let changes = changes.collect::<Result<Vec<_>>>()?;
        self.amend(undo, |undo| {
            for change in changes {
                errand.products.push(self.add_remote_effect(undo, change, None)?);
            }
            let mut target = self.action(&errand.target)?;
            // The undo ended long ago and counted on this. Its target is open to another try again.
            if let Some(complaint) = complaint.filter(|_| target.undone_by.as_ref() == Some(&undo.id)) {
                undo.add_gap(Gap::at(change.address.clone(), &complaint.reason));
                target.undone_by = None;
                journal.update_action(&target)?;
                journal.add_revert(&Revert {
                    action: undo.id.clone(),
                    target: target.id,
                    paths: Some(Vec::new()),
                })?;
            }
            Ok(journal.update_errand(&errand)?)
        })?;
        Ok(())
    }
}

const LOST: &str =
    "the opposite call may or may not have gone through, so look before you repeat it with --force";

impl Done {
    /// Also says whether they take back every call.
    fn for_redo(self, record: &Record) -> (Vec<Record>, bool) {
        if !self.lacks_rule || self.calls.is_empty() {
            return (self.records, true);
        }
        record.repeated(self.calls).map_or((self.records, false), |repeated| (vec![repeated], true))
    }
}

fn problem(change: &RemoteChange, why: &str) -> Problem {
    Problem { path: text(&change.address), reason: stored(&format!("{}: {why}", brief(&change.text))) }
}

fn is_for(change: &RemoteChange, server: Option<&str>) -> bool {
    server.map_or(change.watched, |name| backstep_remote::same_server(name, &change.server))
}
