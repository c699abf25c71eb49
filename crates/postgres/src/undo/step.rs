//! Taking back one step, all or nothing, under a savepoint.

use std::collections::{BTreeMap, BTreeSet};

use backstep_model::OnConflict;
use backstep_store::Content;

use super::migrate::Migration;
use super::rows::Rows;
use super::target::Target;
use super::{Conflict, Plan, Request, access, rename, select, verify};
use crate::catalog::sequences::{self, Position};
use crate::catalog::{Catalog, Kind};
use crate::change::{SchemaChange, Step};
use crate::connection::Connection;
use crate::{Error, Result, error, quote};

/// Owners and privileges of schemas, the same of their members, and once more for columns.
const ACCESS_ROUNDS: usize = 6;

pub struct Undo<'a> {
    pub plan: Plan,
    /// What has been done so far, as steps of the undo's own change.
    pub steps: Vec<Step>,
    context: Context<'a>,
    present: Catalog,
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub connection: &'a Connection,
    pub content: &'a Content,
    pub request: Request<'a>,
    pub for_real: bool,
}

/// What one try at a step has come to.
#[derive(Default)]
pub struct Attempt {
    pub plan: Plan,
    /// Tables whose changed rows are deleted and inserted.
    pub reinserted: BTreeSet<String>,
    /// Tables for which that might help, should this try fail.
    pub updated: BTreeSet<String>,
}

impl Context<'_> {
    pub fn is_forced(&self) -> bool {
        self.request.on_conflict == OnConflict::Force
    }

    pub fn run(&self, statements: Vec<String>, plan: &mut Plan) -> Result<()> {
        for batch in statements.chunks(200) {
            self.connection.run(&batch.join(";\n"))?;
        }
        plan.sql.extend(statements);
        Ok(())
    }

    /// Overwrites these if forced, and otherwise gives up the step.
    pub fn insist(&self, conflicts: Vec<Conflict>, plan: &mut Plan) -> Result<()> {
        if !conflicts.is_empty() && !self.is_forced() {
            return Err(Error::Conflicts(conflicts));
        }
        plan.summary.extend(conflicts.iter().map(|it| format!("overwrite {}: {}", it.subject, it.reason)));
        Ok(())
    }
}

impl<'a> Undo<'a> {
    pub fn new(
        connection: &'a Connection,
        content: &'a Content,
        request: Request<'a>,
        for_real: bool,
    ) -> Result<Self> {
        let context = Context { connection, content, request, for_real };
        Ok(Self { plan: Plan::default(), steps: Vec::new(), context, present: Catalog::read(connection)? })
    }

    pub fn take_back(&mut self, step: &Step) -> Result<()> {
        let (connection, mut attempt) = (self.context.connection, Attempt::default());
        connection.run("SAVEPOINT step")?;
        let conflicts = loop {
            let error = match self.attempt(step, &mut attempt) {
                Ok((done, arrived)) => {
                    self.steps.extend(Some(done).filter(|done| !done.is_empty()));
                    self.present = arrived.unwrap_or_else(|| std::mem::take(&mut self.present));
                    let Plan { summary, sql, conflicts, gaps } = attempt.plan;
                    self.plan.summary.extend(summary);
                    self.plan.sql.extend(sql);
                    self.plan.gaps.extend(gaps);
                    break conflicts;
                }
                Err(Error::Conflicts(conflicts)) => {
                    connection.run("ROLLBACK TO step")?;
                    break conflicts;
                }
                Err(Error::Server(error)) if is_refusal(error.code().code()) => error,
                Err(other) => return Err(other),
            };
            connection.run("ROLLBACK TO step")?;
            // An UPDATE can neither swap unique values nor set an identity that is always generated.
            let name = error.schema().zip(error.table()).map(|(schema, table)| format!("{schema}.{table}"));
            let mut culprits = attempt.updated.iter().filter(|table| match error.code().code() {
                "23505" | "23P01" => name.as_ref().is_some_and(|name| quote::names(name, table)),
                code => code == "428C9",
            });
            match culprits.find(|table| !attempt.reinserted.contains(*table)).cloned() {
                Some(table) => attempt.reinserted.insert(table),
                None => {
                    let subject = name.map_or("the database".into(), |name| format!("table {name}"));
                    break vec![Conflict { subject, reason: error::explain(&error) }];
                }
            };
            attempt = Attempt { reinserted: attempt.reinserted, ..Attempt::default() };
        };
        self.plan.conflicts.extend(conflicts);
        connection.run("RELEASE step")
    }

    /// Gives the undo's own step, and the schema it arrived at if that is another.
    fn attempt(&self, step: &Step, attempt: &mut Attempt) -> Result<(Step, Option<Catalog>)> {
        let (context, present) = (self.context, &self.present);
        let Context { connection, content, request, .. } = context;
        let load = |schema: &SchemaChange| {
            Ok::<_, Error>((Catalog::load(content, schema.before)?, Catalog::load(content, schema.after)?))
        };
        let saved = step.schema.as_ref().map(load).transpose()?;
        let Target { catalog: target, conflicts, fillers } = match &saved {
            Some((before, after)) => {
                Target::new(before, after, present, &select::select(before, after, request.only))
            }
            None => Target::unchanged(present),
        };
        context.insist(conflicts, &mut attempt.plan)?;
        let differences = present.diff(&target);
        attempt.plan.summary.extend(present.news(&target).into_iter().map(|news| news.summary()));

        let mut migration = Migration::new(present, &target);
        let (tables, wanted_tables) = (present.tables(), target.tables());
        let blanks = Rows::blanks(&tables, &wanted_tables, &migration);
        let mut rows = Rows::new(context, step, &blanks, (&tables, &wanted_tables), &migration, attempt)?;
        migration.doom(rows.in_the_way(present));
        let statements = migration.statements();
        let has_ddl =
            !statements.unlink.is_empty() || !statements.after_rows.is_empty() || !differences.is_empty();
        let positions = sequences::read(connection, present, |id| migration.is_doomed(id))?;
        if attempt.plan.summary.is_empty() && !differences.is_empty() {
            attempt.plan.summary.push("rebuild schema objects as they were".into());
        }

        let (relabel, labels) = rename::labels(present, &target);
        context.run(relabel, &mut attempt.plan)?;
        rows.merge(&labels, &fillers, &mut attempt.plan)?;
        context.run(statements.unlink, &mut attempt.plan)?;
        rows.empty(&mut attempt.plan)?;
        context.run(statements.before_rows, &mut attempt.plan)?;
        rows.write(attempt)?;
        context.run(statements.after_rows, &mut attempt.plan)?;

        let arrived = has_ddl.then(|| self.settle(&migration, &mut attempt.plan)).transpose()?;
        if let Some(((before, _), arrived)) = saved.as_ref().zip(arrived.as_ref()) {
            attempt.plan.gaps.extend(verify::column_order(before, arrived, &migration));
        }
        let kept =
            positions.iter().filter_map(|(id, position)| Some((target.get(id)?.qualified(), *position)));
        let wanted = step.sequences.iter().map(|(name, position)| (name.clone(), *position)).chain(kept);
        self.advance(arrived.as_ref().unwrap_or(present), wanted.collect(), &mut attempt.plan)?;

        if let Some(seen) = saved.as_ref().and_then(|(_, after)| after.last_seen.as_ref())
            && !(attempt.plan.summary.is_empty() && attempt.plan.conflicts.is_empty())
            && seen.has_survived(connection)?
        {
            let reason =
                "it was stopped, not dropped, so what differs from its copy may be later work".into();
            context.insist(vec![Conflict { subject: "the database".into(), reason }], &mut attempt.plan)?;
        }

        let mut done = Step::default();
        if context.for_real {
            done.tables = rows.save()?;
            if let Some(arrived) = arrived.as_ref().filter(|_| !differences.is_empty()) {
                done.schema = SchemaChange::save(present, arrived, content)?;
                done.sequences = sequences::lost((present, &positions), (arrived, &BTreeMap::new()));
            }
        }
        rows.discard()?;
        Ok((done, arrived))
    }

    /// Sets owners, privileges and comments, and checks the schema that results.
    fn settle(&self, migration: &Migration, plan: &mut Plan) -> Result<Catalog> {
        let Migration { present, target, .. } = *migration;
        let is_touched = |object: &crate::catalog::Object| {
            migration.is_made(&object.id) || present.get(&object.id).is_none_or(|now| now.differs(object))
        };
        // Taking a privilege from a table takes it from the table's columns too.
        let touched = target.objects.values().filter(|object| {
            is_touched(object) || object.kind == Kind::Column && target.parent(object).is_some_and(is_touched)
        });
        let (touched, mut pending): (Vec<_>, _) = (touched.collect(), Vec::new());
        for _ in 0..ACCESS_ROUNDS {
            let arrived = Catalog::read(self.context.connection)?;
            pending = access::statements(&arrived, &touched);
            if pending.is_empty() {
                plan.gaps
                    .extend(verify::schema(migration, &arrived).map_err(|it| Error::Conflicts(vec![it]))?);
                return Ok(arrived);
            }
            self.context.run(pending.clone(), plan)?;
        }
        let reason = format!("this has no effect when this role runs it: {}", pending.join("; "));
        Err(Error::Conflicts(vec![Conflict { subject: "privileges".into(), reason }]))
    }

    /// Moves sequences up to where they stood. None is ever moved back.
    fn advance(&self, catalog: &Catalog, wanted: Vec<(String, Position)>, plan: &mut Plan) -> Result<()> {
        let named = catalog.objects.values().filter(|object| object.sequence.is_some() && !wanted.is_empty());
        let named: BTreeMap<_, _> = named.map(|object| (object.qualified(), object)).collect();
        let ids: BTreeSet<_> = wanted.iter().filter_map(|(name, _)| Some(&*named.get(name)?.id)).collect();
        let mut positions = sequences::read(self.context.connection, catalog, |id| ids.contains(id))?;
        for (name, position) in &wanted {
            let Some((object, facts)) = named.get(name).and_then(|it| Some((*it, it.sequence.as_ref()?)))
            else {
                continue;
            };
            if let Some(now) = positions.get_mut(&object.id).filter(|now| position.is_past(**now, facts.step))
            {
                // RESTART gives it new storage, and only that lets a rollback take the setval back.
                let set = format!(
                    "SELECT setval({}, {}, {})",
                    quote::literal(name),
                    position.value,
                    position.is_used
                );
                self.context.run(vec![format!("ALTER SEQUENCE {name} RESTART"), set], plan)?;
                if self.present.get(&object.id).is_some() {
                    plan.summary.push(format!("move sequence {name} forward to {}", position.value));
                }
                *now = *position;
            }
        }
        Ok(())
    }
}

/// Whether the error is about this database's data or schema, and not about the server or its load.
fn is_refusal(code: &str) -> bool {
    ["0A", "0L", "21", "22", "23", "27", "2B", "2F", "3F", "42", "44", "P0"].contains(&&code[..2])
        || code == "55000"
        || code == "55006"
}
