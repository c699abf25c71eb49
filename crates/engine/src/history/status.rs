//! The state of the store and of protection.

use std::path::Path;

use backstep_model::Coverage;

use crate::report::{ApartReport, Limits, StatusReport, brief, text, time};
use crate::tools::{Rules, rule_files};
use crate::undo::what_to_start;
use crate::{Engine, Result};

/// How far back to look for gaps, and how many to list.
const RECENT: usize = 100;
const LISTED: usize = 5;

impl Engine {
    pub fn status(&self, cwd: &Path) -> Result<StatusReport> {
        let (here, counts) = (self.here(cwd)?, self.store.journal.counts()?);
        let recent =
            self.store.journal.actions(&here.filter()).take(RECENT).collect::<Result<Vec<_>, _>>()?;
        let gaps = recent.iter().filter(|action| action.coverage != Coverage::Full).take(LISTED);
        let mut problems =
            [self.settings_problems.clone(), Rules::load(&rule_files(&self.env, &[])).problems].concat();
        let connections = self
            .connections_here(cwd)
            .inspect_err(|cause| problems.push(cause.to_string()))
            .unwrap_or_default();
        Ok(StatusReport {
            connections: connections.iter().map(|connection| self.report_connection(connection)).collect(),
            version: env!("CARGO_PKG_VERSION"),
            store: text(self.store.dir()),
            format: backstep_store::FORMAT_VERSION,
            store_bytes: self.store.size()?,
            free_bytes: self.store.free_space()?,
            paused: self.settings.paused,
            project: text(&here.project),
            sessions: counts.sessions,
            runs: counts.runs,
            actions: counts.actions,
            limits: Limits {
                hook_seconds: self.settings.hook_seconds,
                destructive_seconds: self.settings.destructive_seconds,
                min_free_bytes: self.settings.floor(),
                max_store_bytes: self.settings.cap(),
                keep_days: self.settings.keep_days,
            },
            full_scan_because: (self.marks()?.into_iter().find(|mark| *mark.root == *here.project))
                .map_or(Some("it has not been scanned lately".into()), |mark| mark.full_because),
            pinned_runs: self.store.journal.pins()?.into_iter().map(|run| run.0).collect(),
            held_apart: (self.store.journal.apart()?.into_iter())
                .filter(|apart| apart.packed + apart.held > 0)
                .map(|apart| ApartReport {
                    action: apart.action.0,
                    bytes: apart.packed + apart.held,
                    until: time(apart.until),
                })
                .collect(),
            gaps: gaps.map(|action| self.report(action, false, &[])).collect::<Result<_>>()?,
            unfinished: self.unfinished()?,
            waiting: (self.waiting_calls()?.iter())
                .map(|change| format!("the undo of {} waits: {}", brief(&change.text), what_to_start(change)))
                .collect(),
            problems,
        })
    }
}
