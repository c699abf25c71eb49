//! Making the calls that wait in the outbox, and recording what came of each.

use backstep_model::remote::{Errand, ErrandState, RemoteChange};
use backstep_model::{Action, Gap, Hash};
use backstep_remote::{Call, Failure, Line, Record};
use backstep_store::{Lock, Revert};

use super::{LOST, problem};
use crate::report::Problem;
use crate::{Engine, Result};

/// What the calls of one errand have come to.
#[derive(Default)]
struct Done {
    calls: Vec<Call>,
    /// What takes each back.
    records: Vec<Record>,
    lacks_rule: bool,
}

impl Done {
    /// Also says whether they take back every call.
    fn for_redo(self, record: &Record) -> (Vec<Record>, bool) {
        if !self.lacks_rule || self.calls.is_empty() {
            return (self.records, true);
        }
        record.repeated(self.calls).map_or((self.records, false), |repeated| (vec![repeated], true))
    }
}

impl Engine {
    pub(super) fn deliver(&self, _: &Lock, is_meant: &dyn Fn(&RemoteChange) -> bool) -> Result<Vec<Problem>> {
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
