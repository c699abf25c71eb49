//! Sorting what was seen by author, and putting it in the store.

use std::collections::{HashMap, HashSet};

use backstep_model::{Gap, Weight};
use backstep_store::Content;

use super::Captured;
use super::authors::{self, Author, Authors};
use super::compare::{Observed, Seen};
use super::scratch::{Scratch, Selection, Spool, Xid};
use crate::change::lines::{self, MOST_HELD};
use crate::change::{SchemaChange, Step, TableChange};
use crate::{Change, Doubt, Identity, Result};

pub struct Recorder<'a> {
    pub content: &'a Content,
    pub scratch: &'a Scratch,
    pub database: Identity,
    pub captured: &'a mut Captured,
}

/// Gives each row version of one table its author. A row counts as the call's only if both its old
/// and its new version do: half of an update would look like an insert, and be undone by a delete.
struct Sorter<'a> {
    authors: &'a Authors,
    /// The places of the key in old rows and in new ones.
    keys: Option<[Vec<usize>; 2]>,
    /// Keys of rows that the call and someone else both wrote.
    shared: HashSet<u64>,
    /// Too many were written by others to keep track.
    is_swamped: bool,
}

impl<'a> Sorter<'a> {
    fn new(
        scratch: &Scratch,
        authors: &'a Authors,
        outline: &TableChange,
        spools: [&Spool; 2],
        is_only_updated: bool,
    ) -> Result<Self> {
        let is_mixed = authors.rest != Author::Call
            && spools.iter().flat_map(|spool| spool.xids.keys()).any(|xid| authors.of(*xid) != Author::Call);
        let keys =
            ((is_mixed || is_only_updated) && !outline.key.is_empty()).then(|| outline.identifying().into());
        let mut sorter = Self { authors, keys, shared: HashSet::new(), is_swamped: false };
        let mut others = HashSet::new();
        for is_own in [false, true] {
            for (spool, places) in spools.iter().zip(sorter.keys.iter().flatten()) {
                scratch.each(spool, |xid, row| {
                    let key = || lines::digest(&lines::fields(row), places);
                    match (authors.of(xid) == Author::Call, is_own) {
                        (false, false) if others.len() as u64 >= MOST_HELD => sorter.is_swamped = true,
                        (false, false) => others.extend([key()]),
                        (true, true) => sorter.shared.extend(others.get(&key())),
                        _ => {}
                    }
                })?;
            }
        }
        // A row that the call updated, and that someone else added or deleted, has only the call's mark.
        let mut unpaired = HashSet::new();
        for (spool, places) in spools.iter().zip(sorter.keys.iter().flatten()).filter(|_| is_only_updated) {
            scratch.each(spool, |_, row| {
                let key = lines::digest(&lines::fields(row), places);
                sorter.is_swamped |= unpaired.len() as u64 >= 4 * MOST_HELD;
                if !unpaired.remove(&key) && !sorter.is_swamped {
                    unpaired.insert(key);
                }
            })?;
        }
        sorter.shared.extend(unpaired);
        Ok(sorter)
    }

    fn author(&self, side: usize, xid: Xid, row: &[u8]) -> Author {
        let keys = self.keys.as_ref().filter(|_| !self.shared.is_empty());
        let is_shared =
            keys.is_some_and(|keys| self.shared.contains(&lines::digest(&lines::fields(row), &keys[side])));
        if is_shared || self.is_swamped { Author::Unknown } else { self.authors.of(xid) }
    }

    fn select<'b>(
        &'b self,
        side: usize,
        spool: &'b Spool,
        keep: impl Fn(Author) -> bool + 'b,
    ) -> Selection<'b> {
        (spool, Box::new(move |xid, row| keep(self.author(side, xid, row))))
    }
}

impl Recorder<'_> {
    pub fn record(&mut self, observed: Observed) -> Result<()> {
        let Observed { before, after, sequences, tables, authors } = observed;
        let is_same = std::sync::Arc::ptr_eq(&before, &after);
        let schema = if is_same { None } else { SchemaChange::save(&before, &after, self.content)? };
        let everything = Authors::new(None);
        let (mut earlier, mut later) = (Step::default(), Step::default());
        let mut own = Step { schema, sequences, tables: Vec::new() };
        for seen in &tables {
            let is_claimed = seen.outline.before.is_none()
                || own.schema.is_some() && authors::is_history(seen.outline.name());
            let authors = if is_claimed { &everything } else { &authors };
            if seen.outline.unsaved.is_some() {
                own.tables.push(seen.outline.clone());
            } else if seen.is_read_only {
                let name = seen.outline.name();
                let differs =
                    self.whole(seen, &everything, &mut earlier)?.is_some_and(|it| !it.counts.is_empty());
                let gap = || {
                    Gap::new(format!("the rows of {name} cannot come back, since this role may not write it"))
                };
                // Another tool's history belongs with that tool's own tables, which stay too.
                self.captured.gaps.extend(differs.then(|| gap().note_if(authors::is_history(name))));
            } else if seen.outline.is_whole {
                own.tables.extend(self.whole(seen, authors, &mut earlier)?);
            } else {
                let spools = [&seen.old, &seen.new];
                let sorter = Sorter::new(self.scratch, authors, &seen.outline, spools, seen.is_only_updated)?;
                own.tables.extend(self.part(seen.outline.clone(), &sorter, spools, Author::Call)?);
                if authors.rest != Author::Call {
                    later.tables.extend(self.part(
                        in_later_names(&seen.outline),
                        &sorter,
                        spools,
                        Author::Unknown,
                    )?);
                }
            }
        }
        // Without a transaction to go by, a sequence that was set back is as doubtful as the rest.
        let is_unclaimed = authors.rest == Author::Unknown && own.schema.is_none() && own.tables.is_empty();
        let is_rivalled = authors.doubt == Doubt::OtherCall && authors.own.is_empty();
        self.push(earlier, Some(authors.doubt));
        self.push(own, (authors.is_all_in_doubt || is_unclaimed || is_rivalled).then_some(authors.doubt));
        self.push(later, Some(authors.doubt));
        Ok(())
    }

    fn push(&mut self, step: Step, doubt: Option<Doubt>) {
        match self.captured.changes.last_mut() {
            _ if step.is_empty() => {}
            Some(last) if last.doubt == doubt => last.steps.push(step),
            _ => self.captured.changes.push(Change {
                database: self.database.clone(),
                doubt,
                steps: vec![step],
            }),
        }
    }

    fn part(
        &self,
        outline: TableChange,
        sorter: &Sorter,
        spools: [&Spool; 2],
        author: Author,
    ) -> Result<Option<TableChange>> {
        let [old, new] = [0, 1].map(|side| vec![sorter.select(side, spools[side], move |of| of == author)]);
        self.fill(outline, old, new)
    }

    /// A whole table goes back to the snapshot, except for what others wrote before and after its destruction.
    fn whole(&mut self, seen: &Seen, authors: &Authors, earlier: &mut Step) -> Result<Option<TableChange>> {
        let is_own = |xid| xid == 0 || authors.of(xid) == Author::Call;
        let mut outline = seen.outline.clone();
        if authors.rest != Author::Call && outline.after.is_some() {
            outline.theirs =
                self.scratch.save(self.content, vec![(&seen.new, Box::new(|xid, _| !is_own(xid)))])?.0;
        }
        let new: Vec<Selection> = vec![(&seen.new, Box::new(|xid, _| is_own(xid)))];
        let Some((plain, went, came)) = seen.since.as_ref().filter(|_| authors.rest != Author::Call) else {
            return self.fill(outline, vec![(&seen.old, Box::new(|_, _| true))], new);
        };
        let sorter = Sorter::new(self.scratch, authors, plain, [went, came], false)?;
        earlier.tables.extend(self.part(plain.clone(), &sorter, [went, came], Author::Unknown)?);
        let digest = |row: &[u8]| lines::digest(&[row], &[0]);
        let mut replaced = HashMap::<u64, u64>::new();
        self.scratch.each(went, |xid, row| {
            if sorter.author(0, xid, row) != Author::Call {
                *replaced.entry(digest(row)).or_default() += 1;
            }
        })?;
        let is_current = move |_, row: &[u8]| match replaced.get_mut(&digest(row)) {
            Some(left @ 1..) => {
                *left -= 1;
                false
            }
            _ => true,
        };
        let old =
            vec![(&seen.old, Box::new(is_current) as _), sorter.select(1, came, |of| of != Author::Call)];
        let table = self.fill(outline, old, new)?;
        if table.as_ref().is_some_and(|table| table.after.is_some() && table.counts.deleted > 0) {
            let reason = format!(
                "rows that others deleted from {} just after it was altered count as the call's",
                plain.name()
            );
            self.captured.gaps.push(Gap::new(reason).weighing(Weight::Note));
        }
        Ok(table)
    }

    /// `None` if there is nothing to take back.
    fn fill(
        &self,
        mut table: TableChange,
        old: Vec<Selection>,
        new: Vec<Selection>,
    ) -> Result<Option<TableChange>> {
        let (old, new) = (self.scratch.save(self.content, old)?, self.scratch.save(self.content, new)?);
        table.before.iter_mut().for_each(|side| side.rows = old.0);
        table.after.iter_mut().for_each(|side| side.rows = new.0);
        table.counts = lines::count(self.content, &table, old.1, new.1)?;
        let has_rows = old.1 + new.1 > 0 || table.theirs.is_some();
        Ok((!table.counts.is_empty() || has_rows && table.is_reshaped()).then_some(table))
    }
}

/// The outline of a change of rows alone, made once the schema was as the call left it.
fn in_later_names(outline: &TableChange) -> TableChange {
    let (mut later, shared) = (outline.clone(), outline.shared());
    if let (Some(before), Some(after)) = (&mut later.before, &mut later.after) {
        later.key = outline
            .identifying()
            .1
            .iter()
            .take(outline.key.len())
            .map(|at| after.columns[*at].name.clone())
            .collect();
        after.columns.iter_mut().for_each(|column| column.becomes = None);
        *before = after.clone();
        before.columns = shared.iter().map(|(_, at)| after.columns[*at].clone()).collect();
    }
    later
}
