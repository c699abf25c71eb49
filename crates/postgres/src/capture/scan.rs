//! Finding the row versions that one snapshot sees and another does not.
//!
//! A version's `xmax` or `xmin` only makes it a candidate, since row locks and rolled-back work set
//! them too. Its `ctid` settles it: the older snapshot keeps vacuum from reusing the place.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::scratch::{Scratch, Spool};
use super::state::Mark;
use crate::connection::Connection;
use crate::{Error, Result, quote};

/// Pages searched in one statement. This bounds the list of candidates.
const STRIDE: u64 = 2048;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Age {
    Old,
    New,
}

/// Two open snapshots of one database.
pub struct Scan<'a> {
    pub old: &'a Connection,
    pub new: &'a Connection,
    pub marks: (&'a Mark, &'a Mark),
    pub scratch: &'a Scratch,
    pub deadline: Instant,
}

pub fn time_left(deadline: Instant) -> Result<Duration> {
    deadline
        .checked_duration_since(Instant::now())
        .ok_or_else(|| Error::Limit("the time allowed ran out".into()))
}

/// Copies all of `source`: see [`Scratch::download`].
pub fn copy(connection: &Connection, scratch: &Scratch, deadline: Instant, source: &str) -> Result<Spool> {
    let mut spool = Spool::default();
    connection.peek(time_left(deadline)?, || scratch.download(connection, source, &mut spool))?;
    Ok(spool)
}

/// `author` is the expression for each row's transaction.
pub fn select(author: &str, (table, columns): (&str, &[String])) -> String {
    format!(
        "SELECT {} FROM ONLY {table}",
        quote::list(std::iter::once(author).chain(columns.iter().map(String::as_str)))
    )
}

impl Scan<'_> {
    /// Runs `read` so that it leaves both snapshots as they were, even if it fails.
    pub fn guarded<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let limit = time_left(self.deadline)?;
        self.old.peek(limit, || self.new.peek(limit, read))
    }

    fn sides(&self, age: Age) -> (&Connection, &Connection) {
        if age == Age::Old { (self.old, self.new) } else { (self.new, self.old) }
    }

    pub fn is_candidate(&self, age: Age) -> String {
        if age == Age::Old { "xmax <> 0".into() } else { self.marks.0.may_precede("xmin") }
    }

    /// Which of these small tables have any candidate, by their place in the list.
    pub fn probe(&self, tables: &[&str]) -> Result<BTreeSet<usize>> {
        let mut found = BTreeSet::new();
        for age in [Age::Old, Age::New].into_iter().filter(|_| !tables.is_empty()) {
            let condition = self.is_candidate(age);
            let probe =
                |(index, table)| format!("SELECT {index} FROM ONLY {table} WHERE {condition} LIMIT 1");
            for row in self.sides(age).0.rows(&quote::join(tables.iter().enumerate().map(probe), "; "))? {
                found.insert(row.number(0)?);
            }
        }
        Ok(found)
    }

    pub fn pages(&self, table: &str) -> Result<u64> {
        let size = "SELECT (pg_relation_size($1::regclass) / current_setting('block_size')::int)::text";
        self.new.query(size, &[table])?.pop().unwrap_or_default().number(0)
    }

    /// The versions that went and those that came, with these columns of each.
    pub fn both(&self, table: &str, old: &[String], new: &[String]) -> Result<(Spool, Spool)> {
        self.guarded(|| {
            let pages = self.pages(table)?;
            Ok((
                self.search(Age::Old, (table, old), 0, pages)?,
                self.search(Age::New, (table, new), 0, pages)?,
            ))
        })
    }

    /// Goes through the pages from `first` up to `end`.
    pub fn search(&self, age: Age, from: (&str, &[String]), first: u64, end: u64) -> Result<Spool> {
        let mut spool = Spool::default();
        for page in (first..end).step_by(STRIDE as usize) {
            time_left(self.deadline)?;
            let places = self.sides(age).0.row(&format!(
                "SET LOCAL enable_seqscan = off; SELECT array_agg(ctid) FROM ONLY {} \
                 WHERE ctid >= '({page},0)' AND ctid < '({},0)' AND {}",
                from.0,
                page + STRIDE,
                self.is_candidate(age)
            ))?;
            self.fetch(age, from, places.text(0), &mut spool)?;
        }
        Ok(spool)
    }

    /// Adds the versions at `places`, an array of ctids, that the other snapshot does not see.
    pub fn fetch(&self, age: Age, from: (&str, &[String]), places: &str, spool: &mut Spool) -> Result<()> {
        if places.is_empty() {
            return Ok(());
        }
        let (own, other) = self.sides(age);
        let at = format!("WHERE ctid = ANY ({}::tid[])", quote::literal(places));
        let shared =
            other.row(&format!("SELECT coalesce(array_agg(ctid), '{{}}') FROM ONLY {} {at}", from.0))?;
        if shared.text(0).len() == places.len() {
            return Ok(());
        }
        // An xmax from outside the window stands for a group of lockers, of which one is the writer.
        let deleter = format!(
            "CASE WHEN {} AND age(xmax) > (SELECT age('{}'::xid)) THEN xmax ELSE \
             coalesce((SELECT xid FROM pg_get_multixact_members(xmax) WHERE mode LIKE '%upd' AND mode NOT LIKE 'for%'), '0') END",
            self.marks.0.may_precede("xmax"),
            self.marks.1.next as u32
        );
        let rows = select(if age == Age::Old { &deleter } else { "xmin" }, from);
        self.scratch.download(
            own,
            &format!("({rows} {at} AND ctid <> ALL ({}::tid[]))", quote::literal(shared.text(0))),
            spool,
        )
    }
}
