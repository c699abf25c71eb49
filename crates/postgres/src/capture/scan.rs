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

/// Up to this many candidates are looked up one by one.
const MOST_LISTED: u64 = 2_000;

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

/// The row versions that a query of ctids finds.
pub struct Candidates<'a> {
    query: &'a str,
    count: u64,
    /// A condition for all that lies from the first of them to the last.
    range: String,
    /// An array, or empty if they are none or too many.
    pub places: String,
}

impl<'a> Candidates<'a> {
    pub fn of(connection: &Connection, query: &'a str) -> Result<Self> {
        connection.run("SET LOCAL enable_seqscan = off")?;
        // A hint holds a user's text, so this goes as one statement.
        let summary = format!(
            "SELECT count(*)::text, min(ctid)::text, max(ctid)::text, \
             CASE WHEN count(*) <= {MOST_LISTED} THEN array_agg(ctid)::text END FROM ({query}) found"
        );
        let row = connection.query(&summary, &[])?.pop().unwrap_or_default();
        let range =
            format!("ctid >= {} AND ctid <= {}", quote::literal(row.text(1)), quote::literal(row.text(2)));
        Ok(Self { query, count: row.number(0)?, range, places: row.text(3).to_owned() })
    }
}

fn time_left(deadline: Instant) -> Result<Duration> {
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

    fn is_candidate(&self, age: Age) -> String {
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
            let mut spools = (Spool::default(), Spool::default());
            for page in (0..self.pages(table)?).step_by(STRIDE as usize) {
                time_left(self.deadline)?;
                let [went, came] = [Age::Old, Age::New].map(|age| self.stride(age, table, page));
                let (earlier, later) = (self.old, self.new);
                // Each snapshot has its own server process, so the two searches can run side by side.
                let found = std::thread::scope(|scope| {
                    let first = scope.spawn(|| Candidates::of(earlier, &went));
                    (Candidates::of(later, &came), first.join())
                });
                let stopped = |_| Error::Unexpected("the search for changed rows stopped".into());
                self.gather(Age::Old, (table, old), &found.1.map_err(stopped)??, &mut spools.0)?;
                self.gather(Age::New, (table, new), &found.0?, &mut spools.1)?;
            }
            Ok(spools)
        })
    }

    /// Goes through the pages from `first` up to `end`.
    pub fn search(&self, age: Age, from: (&str, &[String]), first: u64, end: u64) -> Result<Spool> {
        let mut spool = Spool::default();
        for page in (first..end).step_by(STRIDE as usize) {
            time_left(self.deadline)?;
            let query = self.stride(age, from.0, page);
            self.gather(age, from, &Candidates::of(self.sides(age).0, &query)?, &mut spool)?;
        }
        Ok(spool)
    }

    fn stride(&self, age: Age, table: &str, page: u64) -> String {
        format!(
            "SELECT ctid FROM ONLY {table} WHERE ctid >= '({page},0)' AND ctid < '({},0)' AND {}",
            page + STRIDE,
            self.is_candidate(age)
        )
    }

    /// Adds the candidates that the other snapshot does not see, and perhaps such versions between them.
    pub fn gather(
        &self,
        age: Age,
        from: (&str, &[String]),
        found: &Candidates,
        spool: &mut Spool,
    ) -> Result<()> {
        if found.count <= MOST_LISTED {
            return self.fetch(age, from, &found.places, spool);
        }
        // Where most of a stretch has changed, it is shorter to list what has not.
        let (own, other) = self.sides(age);
        let stayed = other.row(&format!(
            "SET LOCAL enable_seqscan = off; \
             SELECT count(*), CASE WHEN count(*) <= {most} THEN coalesce(array_agg(ctid), '{{}}') END \
             FROM (SELECT ctid FROM ONLY {} WHERE {} LIMIT {most} + 1) stayed",
            from.0,
            found.range,
            most = found.count / 2,
        ))?;
        if stayed.text(1).is_empty() {
            let places =
                own.query(&format!("SELECT array_agg(ctid)::text FROM ({}) found", found.query), &[])?;
            return self.fetch(age, from, places.first().map_or("", |row| row.text(0)), spool);
        }
        self.download(age, from, &found.range, stayed.text(1), spool)
    }

    /// Adds the versions at `places`, an array of ctids, that the other snapshot does not see.
    pub fn fetch(&self, age: Age, from: (&str, &[String]), places: &str, spool: &mut Spool) -> Result<()> {
        if places.is_empty() {
            return Ok(());
        }
        let other = self.sides(age).1;
        let at = format!("ctid = ANY ({}::tid[])", quote::literal(places));
        let shared = other
            .row(&format!("SELECT coalesce(array_agg(ctid), '{{}}') FROM ONLY {} WHERE {at}", from.0))?;
        if shared.text(0).len() == places.len() {
            return Ok(());
        }
        self.download(age, from, &at, shared.text(0), spool)
    }

    /// Adds the versions that meet `condition`, but for those at `shared`.
    fn download(
        &self,
        age: Age,
        from: (&str, &[String]),
        condition: &str,
        shared: &str,
        spool: &mut Spool,
    ) -> Result<()> {
        // An xmax from outside the window stands for a group of lockers, of which one is the writer.
        let deleter = format!(
            "CASE WHEN {} AND age(xmax) > (SELECT age('{}'::xid)) THEN xmax ELSE \
             coalesce((SELECT xid FROM pg_get_multixact_members(xmax) WHERE mode LIKE '%upd' AND mode NOT LIKE 'for%'), '0') END",
            self.marks.0.may_precede("xmax"),
            self.marks.1.next as u32
        );
        let rows = select(if age == Age::Old { &deleter } else { "xmin" }, from);
        self.scratch.download(
            self.sides(age).0,
            &format!("({rows} WHERE {condition} AND ctid <> ALL ({}::tid[]))", quote::literal(shared)),
            spool,
        )
    }
}
