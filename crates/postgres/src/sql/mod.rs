//! Reading SQL. It only ever narrows a search or spares a copy: what changed comes from the database.

mod classify;
mod hints;
mod split;
mod tables;

pub(crate) use self::hints::{Target, Verb};
use self::split::Words;
pub use self::tables::{Use, Written, written};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// It changes nothing, unless a view or an operator hides a function that does.
    Read,
    /// It did not parse, or it runs code.
    Unknown,
    Write,
}

#[derive(Clone, Debug)]
pub struct Statement {
    /// As it was written, without the semicolon.
    pub text: String,
    pub access: Access,
    /// Where it starts in the script.
    start: usize,
    role: Role,
    /// It neither drops nor rewrites any stored value, save through ordinary row changes.
    keeps_data: bool,
    targets: Vec<Target>,
}

/// A statement's part in its transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    /// `BEGIN` or `SET TRANSACTION`, which no query may precede.
    Opens,
    Commits,
    /// It runs the same with another statement before it in one transaction.
    Joins,
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub statements: Vec<Statement>,
}

impl Script {
    /// Never fails: text that cannot be split is one unknown statement.
    pub fn parse(sql: &str) -> Self {
        let unknown = || vec![Words { sql, start: 0, end: sql.len(), tokens: Vec::new() }];
        Self {
            statements: split::split(sql).unwrap_or_else(unknown).iter().map(classify::statement).collect(),
        }
    }

    pub fn access(&self) -> Access {
        self.statements.iter().map(|statement| statement.access).max().unwrap_or(Access::Read)
    }

    /// Whether it holds a `DROP DATABASE`.
    pub fn drops_database(&self) -> bool {
        self.targets().any(|target| target.verb == Verb::DropDatabase)
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = &Target> {
        self.statements.iter().flat_map(|statement| &statement.targets)
    }

    pub(crate) fn keeps_data(&self) -> bool {
        self.statements.iter().all(|statement| statement.keeps_data)
    }

    /// Whether any statement is, or may be, more than a query or a change of rows.
    pub(crate) fn may_change_schema(&self) -> bool {
        let is_plain = |statement: &Statement| {
            statement.access == Access::Read
                || statement.role == Role::Commits
                || statement.role == Role::Joins && !statement.targets.is_empty()
        };
        !self.statements.iter().all(is_plain)
    }

    /// How many writing transactions it makes at most, unless a procedure commits.
    pub(crate) fn most_transactions(&self) -> usize {
        self.statements.iter().filter(|statement| statement.access != Access::Read).count()
    }

    /// Where the commit gate goes, if the script is one transaction that a prefix cannot disturb.
    pub(crate) fn gate_offset(&self) -> Option<usize> {
        let opening = self.statements.iter().take_while(|statement| statement.role == Role::Opens).count();
        let body = match &self.statements[opening..] {
            [body @ .., last] if last.role == Role::Commits => body,
            _ if opening > 0 => return None,
            body => body,
        };
        let fits =
            body.iter().all(|statement| statement.role == Role::Joins) && self.access() != Access::Read;
        body.first().filter(|_| fits).map(|statement| statement.start)
    }
}

#[cfg(test)]
mod tests;
