//! Calls that wait for a person. Each is a file in the store's `approvals` folder, so it outlives any process.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use backstep_model::Hash;
use backstep_store::private;
use jiff::Timestamp;

use super::consent;
use super::question::{CHANGED, Question};
use crate::capture::stored;
use crate::report::{ApprovalReport, ApprovalStatus};
use crate::{Engine, Environment, Error, Result, Settings, now, report};

/// How long an approval waits for its call to come back, as after a restart.
const APPROVAL_LASTS: i64 = 10 * 60_000;
const KEPT: i64 = 24 * 3_600_000;
const POLL: Duration = Duration::from_millis(50);

struct Approvals(PathBuf);

/// Waits for a person's answer. `on_held` is given the id to approve, and the wait is given up once the caller has gone.
/// The error is what to tell the model. The store should not be open meanwhile, or collection would wait too.
pub fn hold(
    env: &Environment,
    question: &Question,
    on_held: &dyn Fn(&str),
    is_waiting: &dyn Fn() -> bool,
) -> Result<(), String> {
    let (approvals, seconds) = (Approvals::of(env), Settings::load(env).0.approval_seconds);
    let refusal = |why: String| {
        format!("Backstep did not run this call, and nothing was changed: {why}. {}", question.reason())
    };
    let failed = |cause: Error| refusal(format!("it needs the user's yes, and could not be held ({cause})"));
    loop {
        let held = approvals.join(question, (seconds * 1000.0) as i64).map_err(failed)?;
        let (id, mut status) = (held.report.id, held.report.status);
        if status == ApprovalStatus::Waiting {
            on_held(&id);
        }
        let mut note = None;
        while status == ApprovalStatus::Waiting && is_waiting() {
            std::thread::sleep(POLL);
            ApprovalReport { status, note, .. } = approvals.read(&id).map_err(failed)?.report;
        }
        return Err(match status {
            // It stays as it is, for the same call to take up when it is made again.
            _ if !is_waiting() => {
                refusal(format!("it was given up while it waited for `backstep approve {id}`"))
            }
            ApprovalStatus::Approved if approvals.take_up(&id).map_err(failed)? => return Ok(()),
            // One yes is for one call, and another like this one got it.
            ApprovalStatus::Approved | ApprovalStatus::Used | ApprovalStatus::Waiting => continue,
            ApprovalStatus::Denied => {
                let note = note.map(|note| format!(" The user says: {note}")).unwrap_or_default();
                question.refusal() + &note
            }
            ApprovalStatus::Changed => refusal(CHANGED.into()),
            ApprovalStatus::Expired => refusal(format!(
                "it needs the user's yes, and none came within {seconds} seconds. Tell the user; if you repeat it, they can \
                 answer with `backstep approvals` in a terminal of their own"
            )),
        });
    }
}

/// Part of erasing history. A call that still waits keeps its record.
pub(crate) fn forget_settled(env: &Environment) {
    Approvals::of(env).forget_settled();
}

fn is_open(held: &Question) -> bool {
    matches!(held.report.status, ApprovalStatus::Waiting | ApprovalStatus::Approved)
}

impl Approvals {
    fn of(env: &Environment) -> Self {
        Self(env.store.join("approvals"))
    }

    fn path(&self, id: &str) -> PathBuf {
        self.0.join(format!("{id}.json"))
    }

    /// Held while a record is read in order to be changed. It is released when the file is closed.
    fn lock(&self) -> Result<File> {
        private::create_dir(&self.0)?;
        let path = self.0.with_extension("lock");
        let file = private::file().create(true).truncate(false).open(&path);
        Ok(file.and_then(|file| file.lock().map(|()| file)).map_err(backstep_store::Error::io(&path))?)
    }

    fn read(&self, id: &str) -> Result<Question> {
        let bytes =
            id.bytes().all(|byte| byte.is_ascii_alphanumeric()).then(|| std::fs::read(self.path(id)).ok());
        let found = bytes.flatten().and_then(|bytes| serde_json::from_slice::<Question>(&bytes).ok());
        let mut held = found.ok_or_else(|| {
            Error::Refused(format!("no held call has the id {id:?}; `backstep approvals` lists them"))
        })?;
        let report = &mut held.report;
        if matches!(report.status, ApprovalStatus::Waiting | ApprovalStatus::Approved)
            && report.expires <= Timestamp::now()
        {
            report.status = ApprovalStatus::Expired;
        }
        Ok(held)
    }

    fn write(&self, held: &Question) -> Result<()> {
        let json = serde_json::to_vec(held).map_err(|cause| Error::Refused(cause.to_string()))?;
        Ok(private::replace(&self.path(&held.report.id), &json)?)
    }

    fn forget_settled(&self) {
        for held in self.all().iter().filter(|held| !is_open(held)) {
            let _ = std::fs::remove_file(self.path(&held.report.id));
        }
    }

    /// Oldest first. Removes what has been over for a day.
    fn all(&self) -> Vec<Question> {
        let entries = self.0.read_dir().into_iter().flatten().flatten();
        let read =
            |entry: std::fs::DirEntry| self.read(entry.file_name().to_str()?.strip_suffix(".json")?).ok();
        let (mut all, old): (Vec<_>, Vec<_>) =
            entries.filter_map(read).partition(|held| held.report.expires.as_millisecond() + KEPT > now());
        old.iter().for_each(|held| drop(std::fs::remove_file(self.path(&held.report.id))));
        all.sort_by_key(|held| held.report.time);
        all
    }

    /// The open record of the same call on the same targets, or a new one.
    fn join(&self, question: &Question, patience: i64) -> Result<Question> {
        let _lock = self.lock()?;
        let mut held = self
            .all()
            .into_iter()
            .find(|held| held.token() == question.token() && is_open(held))
            .unwrap_or_else(|| {
                let seed = format!("{} {} {}", question.token(), Timestamp::now(), std::process::id());
                let id = Hash::of(seed.as_bytes()).to_string()[..8].to_owned();
                Question { report: ApprovalReport { id, ..question.report.clone() }, ..question.clone() }
            });
        if held.report.status == ApprovalStatus::Waiting {
            held.report.expires = report::time(now() + patience);
            self.write(&held)?;
        }
        Ok(held)
    }

    fn take_up(&self, id: &str) -> Result<bool> {
        let _lock = self.lock()?;
        let mut held = self.read(id)?;
        if held.report.status != ApprovalStatus::Approved {
            return Ok(false);
        }
        held.report.status = ApprovalStatus::Used;
        self.write(&held).map(|()| true)
    }

    fn answer(&self, id: &str, via: &str, answer: impl FnOnce(&mut Question)) -> Result<ApprovalReport> {
        let _lock = self.lock()?;
        let mut held = self.read(id)?;
        let before = held.report.status;
        answer(&mut held);
        let over = match before {
            ApprovalStatus::Waiting => None,
            // A yes can be taken back for as long as it is not used.
            ApprovalStatus::Approved if held.report.status == ApprovalStatus::Denied => None,
            ApprovalStatus::Approved | ApprovalStatus::Used => Some("has already been approved".into()),
            ApprovalStatus::Denied => Some("has already been denied".into()),
            ApprovalStatus::Expired => Some("was denied, since no answer came in time".into()),
            ApprovalStatus::Changed => Some(format!("was denied, since {CHANGED}")),
        };
        if let Some(over) = over {
            return Err(Error::Refused(format!("the call {id} {over}")));
        }
        held.report.answered_via = Some(via.into());
        self.write(&held).map(|()| held.report)
    }
}

impl Engine {
    /// Oldest first. `all` adds those that were answered or expired in the last day.
    pub fn approvals(&self, all: bool) -> Result<Vec<ApprovalReport>> {
        let reports = Approvals::of(&self.env).all().into_iter().map(|held| held.report);
        Ok(reports.filter(|report| all || report.status == ApprovalStatus::Waiting).collect())
    }

    pub fn approve(&self, id: &str, via: &str) -> Result<ApprovalReport> {
        self.ensure_outside_agent("approve a held call")?;
        let report = Approvals::of(&self.env).answer(id, via, |held| {
            if held.stamp.files_have_changed(&self.env, &self.settings) {
                held.report.status = ApprovalStatus::Changed;
            } else {
                (held.report.status, held.report.expires) =
                    (ApprovalStatus::Approved, report::time(now() + APPROVAL_LASTS));
            }
        })?;
        match report.status {
            ApprovalStatus::Changed => Err(Error::Refused(format!(
                "the call {id} was denied: its target has changed since it was held. The agent can make it again"
            ))),
            _ => Ok(report),
        }
    }

    /// `note` is passed on to the model.
    pub fn deny(&self, id: &str, via: &str, note: Option<&str>) -> Result<ApprovalReport> {
        Approvals::of(&self.env).answer(id, via, |held| {
            (held.report.status, held.report.note) = (ApprovalStatus::Denied, note.map(stored));
        })
    }

    /// For what reading the agent's command may have missed, such as a script that uses the JS API.
    pub fn ensure_outside_agent(&self, deed: &str) -> Result<()> {
        match consent::agents_sign(&self.env) {
            Some(sign) => Err(Error::Refused(format!(
                "only a person can {deed}, and this seems to run inside an agent ({sign} is set). Use a terminal of your own"
            ))),
            None => Ok(()),
        }
    }
}
