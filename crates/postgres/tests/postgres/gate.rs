//! The commit gate.

use std::sync::atomic::{AtomicBool, Ordering};

use backstep_postgres::{Counts, Limits};

use crate::harness::{certain, each, sql_call, warnings};

const SETUP: &str = "CREATE TABLE t (id int PRIMARY KEY, agent int, app int); INSERT INTO t SELECT n, 0, 0 FROM generate_series(1, 20) n;
    CREATE TABLE child (t int REFERENCES t ON DELETE CASCADE); INSERT INTO child VALUES (1), (2), (2)";

#[test]
fn gated_calls_are_undone_and_redone() {
    each(SETUP, |database| {
        let server = database.session();
        for sql in [
            "UPDATE t AS x SET agent = 1 WHERE x.id = 3 -- a comment",
            "DELETE FROM t WHERE id IN (1, 2) RETURNING id",
            "BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO t VALUES (50); UPDATE t SET agent = 2 WHERE id > 18; COMMIT",
            "DO $$ BEGIN BEGIN UPDATE t SET agent = 3 WHERE id = 4; EXCEPTION WHEN others THEN END; END $$",
            "DO $$ BEGIN CREATE TABLE fresh AS TABLE t; DELETE FROM t WHERE id = 5; END $$",
            "DO $$ BEGIN TRUNCATE fresh; END $$",
        ] {
            let before = database.dump();
            database.settle(1);
            let captured = database.gated(&server, sql);
            assert_eq!((warnings(&captured), certain(&captured).len()), (vec![], 1), "{sql}");
            database.round_trip(&before, &captured).unwrap_or_else(|fault| panic!("{sql}: {fault}"));
        }
    });
}

#[test]
fn the_gate_tells_the_call_from_a_writer_on_the_same_rows() {
    each(SETUP, |database| {
        let (server, app, stop) = (database.session(), database.session(), AtomicBool::new(false));
        let (calls, written) = std::thread::scope(|scope| {
            let writer = scope.spawn(|| {
                let writes = (0..10_000).take_while(|_| !stop.load(Ordering::Relaxed));
                writes
                    .map(|n| {
                        app.run(&format!(
                            "UPDATE t SET app = app + 1 WHERE id = {}; SELECT pg_sleep(0.001)",
                            1 + n % 20
                        ))
                    })
                    .count()
            });
            let calls: Vec<_> = (1..=20)
                .map(|id| database.gated(&server, &format!("UPDATE t SET agent = 1 WHERE id = {id}")))
                .collect();
            stop.store(true, Ordering::Relaxed);
            (calls, writer.join().unwrap())
        });
        // A row that the writer replaced before the second snapshot is listed as uncertain.
        for call in &calls {
            assert_eq!(call.changes.len(), 1, "{call:?}");
            assert_eq!(call.changes[0].rows()["public.t"], Counts { changed: 1, ..Counts::default() });
        }
        let changes: Vec<_> = calls.iter().rev().flat_map(certain).collect();
        assert!(!changes.is_empty());
        database.undo(&changes);
        assert_eq!(
            database.psql("SELECT sum(agent), sum(app) FROM t"),
            format!("{}|{written}", 20 - changes.len())
        );
    });
}

#[test]
fn the_gate_changes_neither_results_nor_errors_and_is_the_same_on_a_retry() {
    each(SETUP, |database| {
        let (server, mut texts) = (database.session(), Vec::new());
        for sql in [
            "UPDATE t SET agent = 0 WHERE id = 1 RETURNING id",
            "INSERT INTO t VALUES (1)",
            "INSERT INTO t VALUES (1)",
        ] {
            let expected = server.attempt(sql);
            let captured = database.watch(sql_call(sql, true), Limits::default(), |gated| {
                assert_eq!(server.attempt(gated.unwrap()), expected);
                texts.push(gated.unwrap().to_owned());
            });
            assert_eq!((captured.changes, captured.gaps), (vec![], vec![]));
        }
        assert_eq!(texts[1], texts[2]);
        assert_eq!(server.run(&texts[0]), "1", "it runs with no one watching");
    });
}

#[test]
fn writes_from_before_the_call_count_only_if_they_commit_with_it() {
    each(SETUP, |database| {
        let server = database.session();
        server.run("UPDATE t SET app = 1");
        server.run("BEGIN; UPDATE t SET agent = 1 WHERE id < 4");
        let captured = database.gated(&server, "UPDATE t SET agent = 1 WHERE id = 9; COMMIT");
        assert_eq!(certain(&captured)[0].rows()["public.t"], Counts { changed: 4, ..Counts::default() });
    });
}

#[test]
fn a_server_that_commits_each_statement_by_itself_is_still_watched() {
    each(SETUP, |database| {
        let before = database.dump();
        database.settle(0);
        let captured = database.watch(sql_call("DELETE FROM t", true), Limits::default(), |gated| {
            drop(database.psql(gated.unwrap()))
        });
        assert_eq!(certain(&captured).len(), 1);
        database.round_trip(&before, &captured).unwrap();
    });
}
