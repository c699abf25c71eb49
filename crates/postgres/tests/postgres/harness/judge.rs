//! The state of a database as seen without Backstep: pg_dump's schema, and every row.

use std::collections::BTreeMap;

use super::{Database, Session};

/// One query for each table, with the columns in the order of their names.
const QUERIES: &str = "SELECT format('SELECT %L || ROW(%s)::text FROM ONLY %s', c.oid::regclass || ' ', \
    (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attname) FROM pg_attribute \
     WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped), c.oid::regclass) \
    FROM pg_class c WHERE relkind = 'r' AND oid >= 16384 AND relpersistence <> 't'";

#[derive(PartialEq)]
pub struct Dump {
    schema: Vec<String>,
    rows: Vec<String>,
}

impl Dump {
    pub fn take(database: &Database) -> Self {
        let dump = database
            .cluster
            .tool("pg_dump", "admin")
            .args(["--schema-only", &database.name])
            .output()
            .unwrap();
        assert!(dump.status.success(), "{}", String::from_utf8_lossy(&dump.stderr));
        let text = String::from_utf8(dump.stdout).unwrap();
        let lines = text
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with("--") && !line.starts_with('\\'));
        let mut schema: Vec<_> = lines.map(|line| line.trim_end_matches(',').to_owned()).collect();
        // Privileges are printed in the order in which they were granted.
        let is_grant = |line: &String| line.starts_with("GRANT") || line.starts_with("ALTER DEFAULT");
        schema.chunk_by_mut(|a, b| is_grant(a) && is_grant(b)).for_each(<[_]>::sort);
        let admin = Session::open(&database.url("admin"));
        let mut rows: Vec<_> =
            admin.run(&admin.run(QUERIES).replace('\n', ";")).lines().map(str::to_owned).collect();
        rows.sort();
        Self { schema, rows }
    }

    /// The lines that only one of the two has. The order of lines, and so of columns, is left aside.
    pub fn difference(&self, actual: &Self) -> String {
        let mut counts = BTreeMap::<&String, i64>::new();
        for (dump, sign) in [(self, -1), (actual, 1)] {
            dump.schema.iter().chain(&dump.rows).for_each(|line| *counts.entry(line).or_default() += sign);
        }
        let lines = counts.iter().filter(|(_, count)| **count != 0).take(12);
        lines.map(|(line, count)| format!("{count:+} {line:.300}\n")).collect()
    }
}
