//! Rows, read exactly, and those in which two versions of a table differ.

use std::fmt;
use std::ops::ControlFlow;

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, OptionalExtension, ToSql, params_from_iter};

use crate::error::Result;
use crate::schema::{Table, quoted};

/// Text stays bytes, since SQLite does not check that it is UTF-8; a real is its bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cell {
    Null,
    Integer(i64),
    Real(u64),
    Text(Vec<u8>),
    Blob(Vec<u8>),
}

pub type Row = Vec<Cell>;

impl From<ValueRef<'_>> for Cell {
    fn from(value: ValueRef) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(number) => Self::Integer(number),
            ValueRef::Real(number) => Self::Real(number.to_bits()),
            ValueRef::Text(bytes) => Self::Text(bytes.to_vec()),
            ValueRef::Blob(bytes) => Self::Blob(bytes.to_vec()),
        }
    }
}

impl ToSql for Cell {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Real(bits) => ValueRef::Real(f64::from_bits(*bits)),
            Self::Text(bytes) => ValueRef::Text(bytes),
            Self::Blob(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(target)
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // Left out whole: half a secret would not be recognised and hidden.
        const LONGEST: usize = 400;
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Real(bits) => write!(f, "{:?}", f64::from_bits(*bits)),
            Self::Text(bytes) if bytes.len() > LONGEST => write!(f, "<text of {} bytes>", bytes.len()),
            Self::Text(bytes) => write!(f, "{:?}", String::from_utf8_lossy(bytes)),
            Self::Blob(bytes) => write!(f, "<blob of {} bytes>", bytes.len()),
        }
    }
}

fn cells(row: &rusqlite::Row, count: usize) -> rusqlite::Result<Row> {
    (0..count).map(|at| row.get_ref(at).map(Cell::from)).collect()
}

impl Table {
    /// Such as `id=7, name="Ada"`.
    pub fn show(&self, row: &Row, columns: impl IntoIterator<Item = usize>) -> String {
        let parts = columns.into_iter().map(|at| format!("{}={}", self.columns[at], row[at]));
        parts.collect::<Vec<_>>().join(", ")
    }

    pub fn same(&self, a: Option<&Row>, b: Option<&Row>) -> bool {
        a.map(|row| &row[self.data()]) == b.map(|row| &row[self.data()])
    }

    /// A condition with one parameter for each of [`Self::key_of`].
    pub fn by_key(&self) -> String {
        let parts = self.key.iter().map(|&at| format!("{} = ?", quoted(&self.columns[at])));
        parts.collect::<Vec<_>>().join(" AND ")
    }

    pub fn key_of<'a>(&'a self, row: &'a Row) -> impl rusqlite::Params + 'a {
        params_from_iter(self.key.iter().map(|&at| &row[at]))
    }

    /// Gives a function that finds the row of `side` with the same key as another.
    pub fn finder<'a>(
        &'a self,
        db: &'a Connection,
        side: &str,
    ) -> Result<impl FnMut(&Row) -> Result<Option<Row>> + use<'a>> {
        let mut query =
            db.prepare(&format!("SELECT {} FROM {} WHERE {}", self.list(), self.at(side), self.by_key()))?;
        Ok(move |like: &Row| {
            Ok(query.query_row(self.key_of(like), |row| cells(row, self.columns.len())).optional()?)
        })
    }

    /// Visits the rows of `side` that meet `condition`, in which the table is `a`. Gives whether it got to the end.
    pub fn each(
        &self,
        db: &Connection,
        side: &str,
        condition: &str,
        visit: &mut dyn FnMut(Row) -> Result<ControlFlow<()>>,
    ) -> Result<bool> {
        let mut query =
            db.prepare(&format!("SELECT {} FROM {} AS a WHERE {condition}", self.list(), self.at(side)))?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            if visit(cells(row, self.columns.len())?)?.is_break() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Visits each row that differs, as it is in either side, one at a time. Gives whether it got to the end.
    pub fn differences(
        &self,
        db: &Connection,
        [one, other]: [&str; 2],
        visit: &mut dyn FnMut(Option<Row>, Option<Row>) -> Result<ControlFlow<()>>,
    ) -> Result<bool> {
        let pair = |at: usize| {
            (format!("a.{}", quoted(&self.columns[at])), format!("b.{}", quoted(&self.columns[at])))
        };
        let same_key: Vec<_> =
            self.key.iter().map(|&at| pair(at)).map(|(a, b)| format!("{a} = {b}")).collect();
        // As row values, since a chain of ANDs over a wide table would nest too deeply.
        let exact = |column: String| (format!("{column} COLLATE BINARY"), format!("typeof({column})"));
        let (left, right): (Vec<_>, Vec<_>) =
            self.data().map(pair).map(|(a, b)| (exact(a), exact(b))).unzip();
        let tuples = |side: Vec<(String, String)>| {
            let (values, types): (Vec<_>, Vec<_>) = side.into_iter().unzip();
            (values.join(", "), types.join(", "))
        };
        let (left, right) = (tuples(left), tuples(right));
        let same_data = format!("({}) IS ({}) AND ({}) = ({})", left.0, right.0, left.1, right.1);
        let lacks = |side: &str, and: &str| {
            format!(
                "NOT EXISTS (SELECT 1 FROM {} AS b WHERE {} AND {and})",
                self.at(side),
                same_key.join(" AND ")
            )
        };
        let mut find = self.finder(db, other)?;
        let mut changed = |row: Row| {
            let twin = find(&row)?;
            visit(Some(row), twin)
        };
        Ok(self.each(db, one, &lacks(other, &same_data), &mut changed)?
            && self.each(db, other, &lacks(one, "1"), &mut |row| visit(None, Some(row)))?)
    }
}

/// For a table that both sides define alike.
pub fn are_same(db: &Connection, sides: [&str; 2], name: &str) -> Result<bool> {
    Table::shared(db, sides, name)?.differences(db, sides, &mut |_, _| Ok(ControlFlow::Break(())))
}
