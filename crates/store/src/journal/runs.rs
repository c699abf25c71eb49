//! Sessions and their runs.

use backstep_model::{Id, Run, RunKind, Session};
use rusqlite::Row;

use super::Journal;
use super::columns::{Bytes, Word};
use crate::Result;

pub(super) fn run(row: &Row) -> rusqlite::Result<Run> {
    Ok(Run {
        seq: row.get(0)?,
        id: Id(row.get(1)?),
        kind: row.get::<_, Word<_>>(2)?.0,
        session: row.get(3)?,
        agent: row.get(4)?,
        project: row.get::<_, Bytes>(5)?.0,
        prompt: row.get(6)?,
        time: row.get(7)?,
    })
}

impl Journal {
    /// Adds the run, and its session if that is new. Sets the run's `seq`, keeping one that is given and free.
    pub fn add_run(&self, run: &mut Run) -> Result<()> {
        let project = run.project.as_bytes();
        if run.kind != RunKind::Own {
            let session = (&run.session, &run.agent, project, run.time);
            self.run_sql(
                "INSERT INTO sessions VALUES (?, ?, ?, ?, 0) ON CONFLICT DO UPDATE SET ended = 0 WHERE ended",
                session,
            )?;
        }
        self.run_sql(
            "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)",
            (
                self.place("runs", run.seq)?,
                &run.id.0,
                Word(run.kind),
                &run.session,
                &run.agent,
                project,
                &run.prompt,
                run.time,
            ),
        )?;
        run.seq = self.database.lock().last_insert_rowid();
        Ok(())
    }

    pub fn set_turn(&self, run: &Id, turn: &str) -> Result<()> {
        self.run_sql("UPDATE runs SET turn = ? WHERE id = ?", [turn, &run.0])
    }

    pub fn has_turn(&self, session: &str, turn: &str) -> Result<bool> {
        let found =
            self.one("SELECT 1 FROM runs WHERE turn = ? AND session = ?", [turn, session], |_| Ok(()))?;
        Ok(found.is_some())
    }

    /// The turn's run, and any that its session added before the next turn. A forked session shares its turns.
    pub fn runs_of_turn(&self, agent: &str, turn: &str) -> Result<Vec<Run>> {
        let sql = "SELECT r.* FROM runs t JOIN runs r ON r.session = t.session AND r.seq >= t.seq
            WHERE t.turn = ? AND t.agent = ? AND NOT EXISTS (
                SELECT 1 FROM runs WHERE session = t.session AND seq > t.seq AND seq <= r.seq AND turn IS NOT NULL)
            ORDER BY r.seq";
        self.all(sql, [turn, agent], run)
    }

    /// It lives again with its next run.
    pub fn end_session(&self, session: &str) -> Result<()> {
        self.run_sql("UPDATE sessions SET ended = 1 WHERE id = ?", [session])
    }

    pub fn run(&self, id: &Id) -> Result<Option<Run>> {
        self.one("SELECT * FROM runs WHERE id = ?", [&id.0], run)
    }

    /// The run that a session's next call belongs to.
    pub fn current_run(&self, session: &str) -> Result<Option<Run>> {
        self.one("SELECT * FROM runs WHERE session = ? AND kind != 'own' ORDER BY seq DESC", [session], run)
    }

    /// Ids of the sessions that start with `prefix`; just the one if it is a whole id.
    pub fn sessions_starting(&self, prefix: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM sessions WHERE id >= ?1 AND id < ?1 || x'f5' ORDER BY id LIMIT 2";
        let mut ids: Vec<String> = self.all(sql, [prefix], |row| row.get(0))?;
        if ids.first().is_some_and(|id| id == prefix) {
            ids.truncate(1);
        }
        Ok(ids)
    }

    /// Most recently active first.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        let sql = "SELECT s.id, s.agent, s.project, s.started,
                max(max(r.time), coalesce((SELECT time FROM actions WHERE session = s.id ORDER BY seq DESC), 0)),
                count(*),
                (SELECT prompt FROM runs WHERE session = s.id ORDER BY seq)
            FROM sessions s JOIN runs r ON r.session = s.id AND r.kind != 'own'
            GROUP BY s.id ORDER BY 5 DESC";
        self.all(sql, (), |row| {
            Ok(Session {
                id: row.get(0)?,
                agent: row.get(1)?,
                project: row.get::<_, Bytes>(2)?.0,
                started: row.get(3)?,
                last_active: row.get(4)?,
                runs: row.get::<_, i64>(5)? as u64,
                first_prompt: row.get(6)?,
            })
        })
    }
}
