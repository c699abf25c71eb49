//! The life of an action, as agents report it: a prompt, then each call's beginning and end.

mod attribute;
mod disk_world;
mod external;
mod filter;
mod footprint;
mod gaps;
mod marks;
mod missed;
mod observe;
mod open_flag;
mod own;
mod plain_read;
mod reading;
mod settle;
mod terminal;
mod turns;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use backstep_intent::secrets::redact;
use backstep_model::{Action, ActionKind, Coverage, Gap, RawPath, Run, RunKind, Status, Watch};

pub(crate) use self::attribute::Occasion;
pub(crate) use self::disk_world::DiskWorld;
pub(crate) use self::external::EXTERNAL;
pub(crate) use self::filter::Included;
pub use self::footprint::command_line;
pub(crate) use self::gaps::{condense, reason, warning};
pub use self::missed::mark_missed;
pub(crate) use self::observe::Look;
pub use self::open_flag::may_have_open_calls;
pub use self::own::Guard;
pub use self::plain_read::is_plain_read;
pub(crate) use self::reading::read_call;
pub use self::terminal::Typed;
pub(crate) use self::terminal::{TERMINAL, is_typed};
use crate::policy::{Consent, Judge, Objection, Saved};
use crate::{Engine, Progress, Result, Silent, now};

/// Commands and prompts are cut to this many bytes.
const MAX_TEXT: usize = 8 << 10;

/// In the journal, these agents stand for a person or for Backstep.
pub const RESERVED_AGENTS: [&str; 4] = ["backstep", "exec", EXTERNAL, TERMINAL];

/// Who is calling, and from where.
#[derive(Clone, Debug)]
pub struct Origin {
    pub agent: String,
    pub via: String,
    pub session: String,
    pub cwd: PathBuf,
    /// The folder that the client calls its project, if it says.
    pub root: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Call {
    /// The client's id for the call.
    pub key: String,
    /// The subagent that makes it.
    pub lane: Option<String>,
    pub tool: String,
    pub work: Work,
    /// `None` for a person's own command, which the policy does not judge.
    pub consent: Option<Consent>,
}

#[derive(Clone, Debug)]
pub enum Work {
    Shell {
        command: String,
        dialect: backstep_intent::shell::Dialect,
        background: bool,
        timeout: Option<Duration>,
    },
    /// A file tool, which writes these paths and no others.
    Paths(Vec<PathBuf>),
    /// A program started without a shell.
    Program(Vec<OsString>),
    /// Code that cannot be read: the project is watched, and `paths` besides.
    Opaque { label: String, paths: Vec<PathBuf> },
    /// A call to an MCP server, as [`Engine::begin_tool`] has judged it.
    Tool(Box<crate::tools::ToolWork>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Done,
    Failed,
    Interrupted,
    Background { task: Option<String> },
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// For the user: what is not protected, and why.
    pub notices: Vec<String>,
    /// For the user and the model: what a call has destroyed, and the way back.
    pub damage: Vec<String>,
    /// The call must not simply run. Nothing is recorded of it, unless its client is the one to ask.
    pub objection: Option<Objection>,
    /// To be sent in place of the call's own SQL: the same, behind the commit gate.
    pub sql: Option<String>,
}

impl Outcome {
    pub fn damage_for_model(&self) -> Option<String> {
        let advice =
            "If that was not meant, tell the user and offer that undo; do not rebuild it from memory.";
        (!self.damage.is_empty()).then(|| format!("Backstep: {} {advice}", self.damage.join(" ")))
    }
}

impl Engine {
    /// A person's prompt: what came before it is over, and a run begins.
    pub fn prompt(&self, origin: &Origin, text: &str) -> Result<Outcome> {
        let run = self.store.journal.write(|| self.add_run(origin, RunKind::Agent, text))?;
        self.start_run(&run, |action| action.status == Status::Running && action.watch.lane.is_none())
    }

    /// `has_ended` picks the session's calls that a prompt shows to be over.
    fn start_run(&self, run: &Run, has_ended: impl Fn(&Action) -> bool) -> Result<Outcome> {
        let ended = |action: &Action| action.session == run.session && has_ended(action);
        let mut outcome = self.settle(std::slice::from_ref(&run.project), Occasion::Prompt, ended)?;
        let _ = self.scan_if_due(&run.project);
        outcome
            .notices
            .extend(self.settings_problems.iter().map(|problem| format!("A setting is ignored. {problem}")));
        outcome.notices.extend(self.unfinished()?.map(|id| crate::Error::Unfinished(id).to_string()));
        outcome.notices.extend(self.cut_short_push()?);
        Ok(outcome)
    }

    /// Judges the call, and saves what it may change. The call must wait until this returns.
    pub fn begin(&self, origin: &Origin, call: Call, progress: &dyn Progress) -> Result<Outcome> {
        let start = Instant::now();
        let journal = &self.store.journal;
        let run = journal.current_run(&origin.session)?;
        let session_project = self.session_project(origin, run.as_ref());
        let project = self.project_within(&origin.cwd, session_project.as_deref());
        let mut footprint = self.footprint(&call, &origin.cwd, &project, start);
        if origin.agent == TERMINAL {
            self.narrow_for_terminal(&mut footprint, &project);
        }
        let (is_read, proposal) = (footprint.proposal.is_read, std::mem::take(&mut footprint.proposal));
        let judge = (call.consent.as_ref())
            .map(|consent| Judge::new((&self.env, &self.settings), (origin, &project), consent, proposal));
        let objection = judge.as_ref().and_then(Judge::before_saving);
        if is_read || objection.is_some() {
            return Ok(Outcome { objection, ..Outcome::default() });
        }
        let judged = |saved| judge.as_ref()?.after_saving(&saved);
        let mut outcome = Outcome { notices: footprint.problems.clone(), ..Outcome::default() };
        let is_wrapped = matches!(&call.work, Work::Tool(work) if work.is_wrapped);
        // One hook may know the name of a tool's server where another does not.
        let is_tool = matches!(&call.work, Work::Tool(_));
        let is_repeat = |twin: &Action| {
            twin.status == Status::Running && (is_tool || twin.summary == stored(&footprint.summary))
        };
        // A wrapper knows more than the hook that saw the call first, and sees each retry of it.
        let is_same_call = |twin: &Action| match twin.status {
            Status::Interrupted => run.as_ref().is_some_and(|run| run.id == twin.run),
            status => status.is_open(),
        };
        let twin = if is_wrapped { journal.action_by_key(&origin.session, &call.key)? } else { None };
        let twin =
            twin.filter(|twin| is_same_call(twin) && twin.tally.is_empty() && twin.undone_by.is_none());

        // Journaled first, so that a hook that is killed while saving leaves a mark and not a silence.
        let action = journal.write(|| -> Result<_> {
            // In here, since the same event can reach two hooks at once.
            if !is_wrapped
                && journal.action_by_key(&origin.session, &call.key)?.as_ref().is_some_and(is_repeat)
            {
                return Ok(None);
            }
            let run = match journal.current_run(&origin.session)? {
                _ if origin.agent == TERMINAL => self.add_run(origin, RunKind::Exec, &footprint.summary)?,
                Some(run) => run,
                None => self.add_run(origin, RunKind::Agent, "")?,
            };
            let mut action = match &twin {
                Some(twin) => Action { status: Status::Running, via: origin.via.clone(), ..twin.clone() },
                None => {
                    self.new_action(&run, ActionKind::Tool, &origin.via, &call.tool, &footprint.summary)?
                }
            };
            action.basis = footprint.basis.clone();
            (action.key, action.project) = (Some(call.key.clone()), project.clone().into());
            let Watch { lane, until, pid, .. } = footprint.watch.clone();
            action.watch = Watch { lane, until, pid, ..Watch::default() };
            let paused = "Backstep was paused; `backstep resume` switches it back on";
            unprotected(
                &mut action,
                if self.settings.paused { paused } else { "Backstep was stopped while saving" },
            );
            self.flag_open_calls(true);
            if twin.is_some() {
                journal.update_action(&action)?;
                return Ok(Some(action));
            }
            let nested =
                self.repository_of(&crate::paths::resolve_fully(&origin.cwd)).map(|found| found.root);
            let also: Vec<RawPath> = [Some(run.project.0), nested]
                .into_iter()
                .flatten()
                .chain(footprint.also.clone())
                .map(Into::into)
                .collect();
            journal.add_action(&mut action, &also)?;
            Ok(Some(action))
        })?;
        let Some(mut action) = action else {
            return Ok(Outcome { objection: judged(Saved::AllBut(Vec::new())), ..outcome });
        };
        let (watched, pushes) =
            (std::mem::take(&mut footprint.databases), std::mem::take(&mut footprint.pushes));
        let (mut saved, mut is_saved) = (Saved::AllBut(Vec::new()), false);
        if !self.settings.paused {
            match self.save_before(&action, footprint, start, progress) {
                Ok((with_state, skipped, settled)) => {
                    (action, saved, is_saved) = (with_state, Saved::AllBut(skipped), true);
                    outcome.notices.extend(settled.notices);
                    outcome.damage = settled.damage;
                }
                Err(cause) => {
                    let reason = format!("nothing could be saved: {cause}");
                    unprotected(&mut action, &reason);
                    journal.write(|| journal.update_action(&action)).map_err(|_| cause)?;
                    saved = Saved::Failed(reason);
                }
            }
        }
        outcome.objection = judged(saved);
        let may_run = |objection: &Option<Objection>| match objection {
            Some(Objection::Ask(_)) => call.consent.as_ref().is_some_and(|consent| !consent.asks_first),
            other => other.is_none(),
        };
        if is_saved && may_run(&outcome.objection) {
            self.survey_remotes(&mut action, &pushes, start)?;
            match self.start_watching(&mut action, watched)? {
                Ok(sql) => outcome.sql = sql,
                Err(reason) => outcome.objection = judged(Saved::Failed(reason)).or(outcome.objection),
            }
        }
        if !may_run(&outcome.objection) {
            journal.write(|| journal.remove_action(&action))?;
            return Ok(Outcome { notices: Vec::new(), ..outcome });
        }
        outcome.notices.extend(self.first_warning(&action)?);
        Ok(outcome)
    }

    /// Records what the call changed. Also ends its background job. An unknown key is ignored.
    pub fn finish(&self, origin: &Origin, key: &str, ending: Ending) -> Result<Outcome> {
        match self.store.journal.action_by_key(&origin.session, key)? {
            // A call given up for lost may only have been waiting for permission.
            Some(action)
                if action.status.is_open()
                    || (action.status == Status::Interrupted && action.undone_by.is_none()) =>
            {
                let outcome = self.record_end(&action, ending, &Silent);
                let _ = self.tend();
                outcome
            }
            _ => Ok(Outcome::default()),
        }
    }

    /// The agent has stopped to wait for a person. `live_tasks` are its jobs that still run, if known.
    pub fn idle(&self, origin: &Origin, live_tasks: Option<&[String]>) -> Result<Outcome> {
        self.settle(&[], Occasion::Other, |action| {
            action.session == origin.session
                && match (action.status, &action.watch.task, live_tasks) {
                    (Status::Running, ..) => action.watch.lane.is_none(),
                    (_, Some(task), Some(live)) => !live.contains(task),
                    _ => false,
                }
        })
    }

    pub fn end_session(&self, origin: &Origin) -> Result<Outcome> {
        let outcome = self.settle(&[], Occasion::Prompt, |action| action.session == origin.session)?;
        self.store.journal.write(|| self.store.journal.end_session(&origin.session))?;
        let _ = self.tend();
        Ok(outcome)
    }

    pub(crate) fn session_project(&self, origin: &Origin, run: Option<&Run>) -> Option<PathBuf> {
        match &origin.root {
            Some(root) => Some(self.project_of(root)),
            None => run.map(|run| run.project.to_path_buf()),
        }
    }

    /// Inside a journal transaction.
    pub(crate) fn add_run(&self, origin: &Origin, kind: RunKind, prompt: &str) -> Result<Run> {
        let journal = &self.store.journal;
        let started_in = self.session_project(origin, journal.current_run(&origin.session)?.as_ref());
        let project = match (&origin.root, started_in) {
            (Some(_), Some(project)) => project,
            (_, started_in) => self.project_within(&origin.cwd, started_in.as_deref()),
        };
        let mut run = Run {
            seq: 0,
            id: journal.fresh_id()?,
            kind,
            session: origin.session.clone(),
            agent: origin.agent.clone(),
            project: project.into(),
            prompt: stored(prompt),
            time: now(),
        };
        journal.add_run(&mut run)?;
        Ok(run)
    }

    /// Inside a journal transaction. The caller adds it.
    pub(crate) fn new_action(
        &self,
        run: &Run,
        kind: ActionKind,
        via: &str,
        tool: &str,
        summary: &str,
    ) -> Result<Action> {
        Ok(Action {
            seq: 0,
            id: self.store.journal.fresh_id()?,
            run: run.id.clone(),
            session: run.session.clone(),
            agent: run.agent.clone(),
            via: via.to_owned(),
            project: run.project.clone(),
            key: None,
            kind,
            tool: tool.to_owned(),
            summary: stored(summary),
            basis: None,
            time: now(),
            status: Status::Running,
            coverage: Coverage::Full,
            gaps: Vec::new(),
            tally: Default::default(),
            before: None,
            watch: Watch::default(),
            undone_by: None,
        })
    }
}

fn unprotected(action: &mut Action, reason: impl ToString) {
    (action.coverage, action.gaps) = (Coverage::None, vec![Gap::new(reason)]);
}

/// Redacted before it is cut, or half a secret could pass for something else.
pub(crate) fn stored(text: &str) -> String {
    let text = redact(&text[..text.floor_char_boundary(8 * MAX_TEXT)]);
    if text.len() <= MAX_TEXT {
        text.into_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(MAX_TEXT)])
    }
}
