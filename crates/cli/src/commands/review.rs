//! What `undo`, `redo` and `restore` share: show the plan, ask, apply, and say how it went.

use anstream::{eprintln, println};
use backstep_engine::report::{PlanOutcome, PlanReport, PushStep};
use backstep_engine::{Engine, OnConflict, Request, Target};

use super::remote_part::{RemotePart, conclude};
use crate::output::{self, ProgressLine, plan, verdict};
use crate::{Context, Exit, prompt};

/// Lines for each list in a plan. A dry run shows them all.
const LINES: usize = 40;

#[derive(clap::Args)]
pub struct Flags {
    /// Show the plan and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask (needed without a terminal)
    #[arg(long, short)]
    yes: bool,
    /// Leave what conflicts as it is, and do the rest
    #[arg(long, conflicts_with = "force")]
    skip_conflicts: bool,
    /// Overwrite later changes; they are saved first
    #[arg(long)]
    force: bool,
    /// Take back changes whose author is uncertain too
    #[arg(long)]
    include_uncertain: bool,
    /// Take back what was pushed too (undo and redo); without this, git remotes stay as they are
    #[arg(long)]
    remote: bool,
    /// Only the remote part of taking these actions back, as the undo key asks for it
    #[arg(long, hide = true, value_name = "IDS", value_delimiter = ',', requires = "remote")]
    remote_part: Vec<String>,
    /// Look only at this session's work, as the undo key does
    #[arg(long, value_name = "ID")]
    in_session: Option<String>,
    /// Refuse unless the plan has this token, from an earlier `--dry-run --json`
    #[arg(long, value_name = "TOKEN")]
    expect: Option<String>,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    plan: &'a PlanReport,
    text: String,
    /// Whether the undo key should ask first.
    confirm: bool,
    /// What to ask before the remote part, where that is planned and can go ahead.
    #[serde(skip_serializing_if = "Option::is_none")]
    remote_question: Option<String>,
    /// Where an applied plan has left pushes, what the undo key needs to ask about them.
    #[serde(skip_serializing_if = "Option::is_none")]
    remote_part: Option<RemotePart>,
}

impl Flags {
    pub fn request(&self, target: Target, context: &Context) -> anyhow::Result<Request> {
        let target = match &self.remote_part[..] {
            [] => target,
            actions => Target::RemotePart { actions: actions.to_vec(), is_redo: target == Target::Redo },
        };
        Ok(Request {
            remote: self.remote,
            in_session: self.in_session.clone(),
            include_uncertain: self.include_uncertain,
            on_conflict: match (self.force, self.skip_conflicts) {
                (true, _) => OnConflict::Force,
                (_, true) => OnConflict::Skip,
                _ => OnConflict::Stop,
            },
            ..Request::new(target, context.cwd()?, "cli")
        })
    }
}

pub fn run(engine: &Engine, request: &Request, flags: &Flags, context: &Context) -> anyhow::Result<Exit> {
    if !request.remote {
        engine.cut_short_push()?.iter().for_each(|notice| output::warn(notice));
    }
    let lines = if flags.dry_run && !context.json { usize::MAX } else { LINES };
    let show = |report: &PlanReport| {
        let text = plan::render(report, request.on_conflict, lines);
        show(engine, report, text, verdict::leftovers(report, request), context)
    };
    if flags.yes && !flags.dry_run {
        let report = engine.apply(request, flags.expect.as_deref(), &ProgressLine::default())?;
        return show(&report);
    }
    let shown = engine.plan(request, &ProgressLine::default())?;
    let has_remote_part = shown.pushes.iter().any(|push| push.step.is_direct());
    if flags.dry_run || shown.outcome == PlanOutcome::Conflict {
        return show(&shown);
    }
    if shown.outcome == PlanOutcome::Nothing {
        // Applying writes no file, and lets the next undo go on to the run before.
        let settled = prompt::interactive()
            .then(|| engine.apply(request, Some(&shown.token), &ProgressLine::default()));
        let report = settled.transpose()?.unwrap_or(shown);
        return conclude(
            engine,
            request,
            &report,
            plan::render(&report, request.on_conflict, lines),
            context,
        );
    }
    if !prompt::interactive() {
        show(&shown)?;
        eprintln!("Nothing was changed: there is no terminal to ask at. Add --yes to go ahead.");
        return Ok(Exit::Usage);
    }
    let text = plan::render(&shown, request.on_conflict, lines);
    eprintln!("{text}");
    let is_forced = request.on_conflict == OnConflict::Force && !shown.conflicts.is_empty();
    let is_agreed = || -> anyhow::Result<bool> {
        Ok(prompt::confirm(&format!("{} this?", plan::verb(shown.operation)), !is_forced)?
            && (!has_remote_part || prompt::confirm(&shown.remote_question(), !forces_remote(&shown))?))
    };
    if !engine.aside(is_agreed)?? {
        eprintln!("Nothing was changed.");
        return Ok(Exit::Failed);
    }
    let report = engine.apply(request, Some(&shown.token), &ProgressLine::default())?;
    let now = plan::render(&report, request.on_conflict, lines);
    conclude(
        engine,
        request,
        &report,
        if now == text && !context.json { String::new() } else { now },
        context,
    )
}

fn forces_remote(plan: &PlanReport) -> bool {
    plan.pushes.iter().any(|push| push.step == PushStep::Force)
}

pub fn show(
    engine: &Engine,
    report: &PlanReport,
    text: String,
    next: Vec<String>,
    context: &Context,
) -> anyhow::Result<Exit> {
    if context.json {
        let text = anstream::adapter::strip_str(&[vec![text], next].concat().join("\n")).to_string();
        let can_go_ahead =
            report.outcome == PlanOutcome::Ready && report.pushes.iter().any(|push| push.step.is_direct());
        let remote_question = can_go_ahead.then(|| report.remote_question());
        let (confirm, remote_part) = (engine.settings().confirm_undo, RemotePart::of(report, &text));
        output::json(&Json { plan: report, text, confirm, remote_question, remote_part })?;
    } else {
        Some(text)
            .filter(|text| !text.is_empty())
            .into_iter()
            .chain(verdict::render(report))
            .chain(next)
            .for_each(|part| println!("{part}"));
    }
    Ok(match report.outcome {
        PlanOutcome::Ready | PlanOutcome::Done => Exit::Done,
        PlanOutcome::Nothing => Exit::Failed,
        PlanOutcome::Conflict => Exit::Conflict,
        PlanOutcome::Partial => Exit::Partial,
    })
}
