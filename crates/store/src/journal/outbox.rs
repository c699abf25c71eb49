//! Requests to take back remote calls, and calls that a wrapper is about to see.

use backstep_model::remote::{Errand, ErrandState};
use backstep_model::{Id, Millis, RawPath};
use rusqlite::Row;

use super::Journal;
use super::columns::{Bytes, Json, Word};
use crate::Result;

const DAY: Millis = 86_400_000;

/// Whose call this is, as an agent's hook has told it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Announcement {
    pub session: String,
    pub agent: String,
    pub lane: Option<String>,
    pub cwd: RawPath,
}

fn errand(row: &Row) -> rusqlite::Result<Errand> {
    Ok(row.get::<_, Json<_>>(0)?.0)
}

impl Journal {
    /// Puts it at the end of the queue, in place of any other for its effect.
    pub fn add_errand(&self, errand: &Errand) -> Result<()> {
        let row = (errand.effect, &errand.action.0, Word(errand.state), Json(errand));
        self.run_sql("REPLACE INTO outbox VALUES (NULL, ?, ?, ?, ?)", row)
    }

    pub fn update_errand(&self, errand: &Errand) -> Result<()> {
        let row = (Word(errand.state), Json(errand), errand.effect);
        self.run_sql("UPDATE outbox SET state = ?, errand = ? WHERE effect = ?", row)
    }

    pub fn errand(&self, effect: i64) -> Result<Option<Errand>> {
        self.one("SELECT errand FROM outbox WHERE effect = ?", [effect], errand)
    }

    /// In the order in which they were asked for, like [`Self::waiting_errands`].
    pub fn errands_of(&self, action: &Id) -> Result<Vec<Errand>> {
        self.all("SELECT errand FROM outbox WHERE action = ? ORDER BY seq", [&action.0], errand)
    }

    pub fn waiting_errands(&self) -> Result<Vec<Errand>> {
        self.all(
            "SELECT errand FROM outbox WHERE state = ? ORDER BY seq",
            [Word(ErrandState::Waiting)],
            errand,
        )
    }

    pub fn announce(&self, key: &str, call: &Announcement, now: Millis) -> Result<()> {
        self.run_sql("DELETE FROM announcements WHERE time < ?", [now - DAY])?;
        let row = (key, &call.session, &call.agent, &call.lane, call.cwd.as_bytes(), now);
        self.run_sql("REPLACE INTO announcements VALUES (?, ?, ?, ?, ?, ?)", row)
    }

    pub fn announcement(&self, key: &str, since: Millis) -> Result<Option<Announcement>> {
        let sql = "SELECT session, agent, lane, cwd FROM announcements WHERE key = ? AND time >= ?";
        self.one(sql, (key, since), |row| {
            Ok(Announcement {
                session: row.get(0)?,
                agent: row.get(1)?,
                lane: row.get(2)?,
                cwd: row.get::<_, Bytes>(3)?.0,
            })
        })
    }
}
