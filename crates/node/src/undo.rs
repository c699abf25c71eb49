//! `plan`, `undo`, `redo` and `restore`. Nothing is asked: the call is the caller's yes.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use backstep_engine::report::PlanReport;
use backstep_engine::{OnConflict, Request, Silent, Target};
use serde::{Deserialize, Deserializer};

use crate::call::{Call, Id, VIA};
use crate::failure::{Code, Failure, Result};

/// The options of all four, in one struct because serde cannot both flatten and refuse unknown fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    #[serde(deserialize_with = "not_null")]
    id: Option<String>,
    #[serde(deserialize_with = "not_null")]
    last: Option<NonZeroUsize>,
    #[serde(deserialize_with = "not_null")]
    session: Option<String>,
    keep_later: bool,
    staged: bool,
    paths: Option<Vec<PathBuf>>,
    include_uncertain: bool,
    on_conflict: Conflicts,
    remote: bool,
    dry_run: bool,
    expect: Option<String>,
}

/// A null id, or a NaN, is a lookup that failed, and must not come to mean the newest run.
fn not_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Conflicts {
    #[default]
    Stop,
    Skip,
    Force,
}

pub fn plan(mut call: Call<Options>) -> Result<PlanReport> {
    call.options.dry_run = true;
    undo(call)
}

pub fn undo(call: Call<Options>) -> Result<PlanReport> {
    let Options { id, last, session, .. } = &call.options;
    let target = match (id, last, session) {
        (Some(id), None, None) => Target::Id(id.clone()),
        (None, None, Some(session)) => Target::Session(session.clone()),
        (None, last, None) => Target::Last(last.map_or(1, NonZeroUsize::get)),
        _ => return Err(Failure::new(Code::Usage, "give only one of `id`, `last` and `session`")),
    };
    run(&call, target)
}

pub fn redo(call: Call<Options>) -> Result<PlanReport> {
    run(&call, Target::Redo)
}

pub fn restore(call: Call<Options, Id>) -> Result<PlanReport> {
    run(&call, Target::Restore { id: call.arguments.id.clone(), staged: call.options.staged })
}

fn run<Args>(call: &Call<Options, Args>, target: Target) -> Result<PlanReport> {
    let options = &call.options;
    options.check(&target)?;
    let request = Request {
        only: options.paths.clone().unwrap_or_default(),
        keep_later: options.keep_later,
        remote: options.remote,
        include_uncertain: options.include_uncertain,
        on_conflict: match options.on_conflict {
            Conflicts::Stop => OnConflict::Stop,
            Conflicts::Skip => OnConflict::Skip,
            Conflicts::Force => OnConflict::Force,
        },
        ..Request::new(target, call.cwd.clone(), VIA)
    };
    let engine = call.engine()?;
    Ok(if options.dry_run {
        engine.plan(&request, &Silent)?
    } else {
        engine.apply(&request, options.expect.as_deref(), &Silent)?
    })
}

impl Options {
    /// An option that was ignored would take back more than the caller meant.
    fn check(&self, target: &Target) -> Result<()> {
        let is_restore = matches!(target, Target::Restore { .. });
        let is_undo = !is_restore && *target != Target::Redo;
        let chooses = self.id.is_some() || self.last.is_some() || self.session.is_some() || self.keep_later;
        let problem = if chooses && !is_undo {
            "`id`, `last`, `session` and `keepLater` are options of undo alone"
        } else if self.staged && !is_restore {
            "`staged` is an option of restore alone"
        } else if self.paths.is_some() && *target == Target::Redo {
            "redo takes no `paths`; give them to undo, with the id of the undo to take back"
        } else if self.paths.as_ref().is_some_and(Vec::is_empty) {
            "`paths` is empty; leave it out to take every path"
        } else {
            return Ok(());
        };
        Err(Failure::new(Code::Usage, problem))
    }
}
