//! Actions and sessions, as reports.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use backstep_model::{Action, Change, Effect, Id, Node, What};
use backstep_store::ActionFilter;
use backstep_store::tree::{self, Finder};

use crate::capture::{Occasion, reason};
use crate::report::{self, ActionReport, EffectReport, Entry, Happened, SessionReport, Thing, text};
use crate::{Engine, Result, paths};

#[derive(Clone, Debug, Default)]
pub struct LogQuery {
    pub cwd: PathBuf,
    /// Every project, not just the one that holds `cwd`.
    pub all: bool,
    pub session: Option<String>,
    /// Only actions that changed this path. A bare name that nothing has here is looked for in every folder.
    pub path: Option<PathBuf>,
    pub limit: Option<usize>,
    pub with_effects: bool,
}

impl Engine {
    /// Newest first.
    pub fn log(&self, query: &LogQuery) -> Result<Vec<ActionReport>> {
        let here = self.here(&query.cwd)?;
        self.refresh(&here.projects);
        let filter = match &query.session {
            Some(session) => ActionFilter {
                projects: None,
                session: Some(self.session_named(session).unwrap_or(session.clone())),
            },
            None if query.all => ActionFilter::default(),
            None => here.filter(),
        };
        let limit = query.limit.unwrap_or(usize::MAX);
        let Some(path) = &query.path else {
            let actions = self.store.journal.actions(&filter).take(limit);
            return actions.map(|action| self.report(&action?, query.with_effects, &[])).collect();
        };
        let mut paths = vec![paths::resolve(&query.cwd.join(path))];
        let mut actions = self.actions_at(&paths)?;
        if actions.is_empty() && path.parent() == Some("".as_ref()) {
            paths = self.paths_named(path, &filter)?;
            actions = self.actions_at(&paths)?;
        }
        actions.retain(|action| filter.session.as_ref().is_none_or(|session| action.session == *session));
        actions.iter().take(limit).map(|action| self.report(action, true, &paths)).collect()
    }

    pub fn show(&self, id: &str) -> Result<Entry> {
        let (journal, id) = (&self.store.journal, Id(id.to_owned()));
        if let Some(run) = journal.run(&id)? {
            self.refresh(std::slice::from_ref(&run.project));
            let actions = journal.actions_of_run(&id)?;
            let actions = actions.iter().map(|action| self.report_action(action)).collect::<Result<_>>()?;
            return Ok(Entry::Run { run: run.into(), actions });
        }
        self.refresh(&[self.action(&id)?.project]);
        Ok(Entry::Action(self.report_action(&self.action(&id)?)?.into()))
    }

    /// Most recently active first; those of every project if `cwd` is `None`.
    pub fn sessions(&self, cwd: Option<&Path>) -> Result<Vec<SessionReport>> {
        let projects = cwd.map(|cwd| self.here(cwd)).transpose()?.map(|here| here.projects);
        let mut sessions = self.store.journal.sessions()?;
        sessions
            .retain(|session| projects.as_ref().is_none_or(|projects| projects.contains(&session.project)));
        Ok((sessions.into_iter())
            .map(|session| SessionReport {
                project: text(&session.project),
                started: report::time(session.started),
                last_active: report::time(session.last_active),
                id: session.id,
                agent: session.agent,
                runs: session.runs,
                first_prompt: session.first_prompt,
            })
            .collect())
    }

    /// Brings calls that are still open up to date. History stays readable if that fails.
    pub(crate) fn refresh(&self, projects: &[backstep_model::RawPath]) {
        let _ = self.settle(projects, Occasion::Other, |_| false);
    }

    pub(crate) fn report_action(&self, action: &Action) -> Result<ActionReport> {
        self.report(action, true, &[])
    }

    pub(super) fn report(&self, action: &Action, with_effects: bool, at: &[PathBuf]) -> Result<ActionReport> {
        Ok(ActionReport {
            id: action.id.0.clone(),
            run: action.run.0.clone(),
            session: action.session.clone(),
            agent: action.agent.clone(),
            via: action.via.clone(),
            project: text(&action.project),
            prompt: self.store.journal.run(&action.run)?.map(|run| run.prompt).unwrap_or_default(),
            kind: action.kind,
            tool: action.tool.clone(),
            summary: action.summary.clone(),
            basis: action.basis.clone(),
            time: report::time(action.time),
            status: if action.undone_by.is_some() { "undone".into() } else { report::word(action.status) },
            coverage: action.coverage,
            reason: reason(action, &[]),
            undone_by: action.undone_by.as_ref().map(|id| id.0.clone()),
            pinned: self.store.journal.is_pinned(&action.run)?,
            counts: action.tally,
            gaps: action.gaps.iter().map(Into::into).collect(),
            effects: with_effects
                .then(|| self.report_effects(action, Some(at).filter(|at| !at.is_empty())))
                .transpose()?,
        })
    }

    pub(crate) fn report_effects(
        &self,
        action: &Action,
        at: Option<&[PathBuf]>,
    ) -> Result<Vec<EffectReport>> {
        let mut effects = self.store.journal.effects(&action.id)?;
        effects.retain(|effect| !effect.what.is_quiet());
        if let Some(paths) = at {
            let narrowed =
                effects.iter().flat_map(|effect| paths.iter().map(move |path| self.narrowed(effect, path)));
            effects = narrowed.filter_map(Result::transpose).collect::<Result<_>>()?;
        }
        let mut reports = Vec::new();
        for Effect { what, doubt, .. } in effects {
            let (path, uncertain) = (text(what.path()), doubt.map(|doubt| doubt.to_string()));
            match what {
                What::File(change) => {
                    let kind = Thing::of(&change.before, &change.after);
                    let detail = match kind {
                        Thing::Folder if !change.is_folder_metadata() => Some(self.holdings(&change)),
                        _ => None,
                    };
                    reports.push(EffectReport {
                        path,
                        kind,
                        change: Happened::of(&change.before, &change.after),
                        detail,
                        uncertain,
                    });
                }
                What::Database(change) => {
                    reports.extend(change.summary.into_iter().map(|line| EffectReport {
                        path: path.clone(),
                        kind: Thing::Database,
                        change: Happened::Changed,
                        detail: Some(line),
                        uncertain: uncertain.clone(),
                    }))
                }
                What::Remote(change) => reports.push(EffectReport {
                    path,
                    kind: Thing::Call,
                    change: Happened::Changed,
                    detail: Some(change.text),
                    uncertain,
                }),
                What::Push(push) => reports.push(EffectReport {
                    path,
                    kind: Thing::Push,
                    change: Happened::Changed,
                    detail: Some(push.text),
                    uncertain,
                }),
                What::Git(change) => reports.extend(change.summary.into_iter().map(|item| EffectReport {
                    path: path.clone(),
                    kind: Thing::Git,
                    change: Happened::of(&change.before, &change.after),
                    detail: Some(backstep_intent::secrets::redact(&item.text).into_owned()),
                    uncertain: uncertain.clone(),
                })),
            }
        }
        Ok(reports)
    }

    pub(super) fn holdings(&self, change: &Change) -> String {
        let mut files = 0;
        let folder = if change.after.as_dir().is_some() { &change.after } else { &change.before };
        let walked = tree::walk(&self.store.content, &change.path, folder, &mut |path, node| {
            files += u64::from(matches!(node, Node::File(_) | Node::Link(_)));
            !path.ends_with(".git")
        });
        if walked.is_ok() { report::count(files, "file") } else { "damaged in the store".into() }
    }

    /// The part of an effect that is at or beneath `path`.
    pub(super) fn narrowed(&self, effect: &Effect, path: &Path) -> Result<Option<Effect>> {
        if effect.what.path().starts_with(path) {
            return Ok(Some(effect.clone()));
        }
        let (What::File(change), Ok(inside)) = (&effect.what, path.strip_prefix(effect.what.path())) else {
            return Ok(None);
        };
        let mut finder = Finder::new(&self.store.content);
        let (before, after) = (finder.find(&change.before, inside)?, finder.find(&change.after, inside)?);
        let is_there = !change.is_folder_metadata() && (before.exists() || after.exists());
        let what = What::File(Change { path: path.into(), before, after, rebuildable: false });
        Ok(is_there.then(|| Effect { what, ..effect.clone() }))
    }

    fn actions_at(&self, paths: &[PathBuf]) -> Result<Vec<Action>> {
        let mut ids = HashSet::new();
        for path in paths {
            for effect in self.store.journal.effects_near(path)? {
                if !effect.what.is_quiet()
                    && !ids.contains(&effect.action)
                    && self.narrowed(&effect, path)?.is_some()
                {
                    ids.insert(effect.action);
                }
            }
        }
        let mut actions = ids.iter().map(|id| self.action(id)).collect::<Result<Vec<_>>>()?;
        actions.sort_by_key(|action| -action.seq);
        Ok(actions)
    }

    /// Days later, a person remembers a file's name and not its folder.
    fn paths_named(&self, name: &Path, filter: &ActionFilter) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for action in self.store.journal.actions(filter) {
            for effect in self.store.journal.effects(&action?.id)? {
                let What::File(change) = effect.what else { continue };
                for node in [&change.before, &change.after]
                    .into_iter()
                    .filter(|_| !change.rebuildable && !change.is_folder_metadata())
                {
                    // A damaged listing hides only its own names.
                    let _ = tree::walk(&self.store.content, &change.path, node, &mut |path, node| {
                        found.extend(path.ends_with(name).then(|| path.to_owned()));
                        node.as_dir().is_some_and(|dir| !dir.rebuildable)
                    });
                }
            }
        }
        Ok(paths::outermost(found))
    }
}
