//! Dropped and reset databases.

use backstep_model::OnConflict;
use backstep_postgres::{Call, Limits};

use crate::harness::{certain, each, warnings};

const SETUP: &str = "CREATE EXTENSION citext; CREATE TABLE t (id serial PRIMARY KEY, a citext); CREATE TABLE log (line text);
    INSERT INTO t (a) VALUES ('a'), ('b'); INSERT INTO log VALUES ('x'), ('x'); CREATE VIEW v AS TABLE t; GRANT SELECT ON v TO reader;";

#[test]
fn a_dropped_database_is_made_again_whether_or_not_the_drop_was_foreseen() {
    each(SETUP, |database| {
        for may_drop_database in [true, false] {
            let before = database.dump();
            let captured =
                database.watch(Call { may_drop_database, ..Call::default() }, Limits::default(), |_| {
                    assert!(
                        database
                            .cluster
                            .tool("dropdb", "owner")
                            .arg(&database.name)
                            .status()
                            .unwrap()
                            .success()
                    );
                });
            assert_eq!(warnings(&captured), [""; 0]);
            let plan = database.plan(&certain(&captured), OnConflict::Stop);
            assert!(plan.summary.contains(&"put back 2 rows in public.t".to_owned()), "{plan:?}");
            database.undo(&certain(&captured));
            assert_eq!(before.difference(&database.dump()), "");
            assert_eq!(database.psql("SELECT last_value FROM t_id_seq"), "2");
        }
    });
}

#[test]
fn a_reset_is_undone_and_redone() {
    each(SETUP, |database| {
        let recreate =
            format!("\\c postgres\nDROP DATABASE {0}; CREATE DATABASE {0};\n\\c {0}\n", database.name);
        for reset in [&recreate, "DROP SCHEMA public CASCADE; CREATE SCHEMA public;"] {
            let before = database.dump();
            database.settle(0);
            let captured = database.watch(Call { may_drop_database: true, ..Call::default() }, Limits::default(), |_| {
                database.psql(&format!("{reset} {SETUP} ALTER TABLE t ADD b int; DELETE FROM t; DELETE FROM log; CREATE TABLE fresh ()"));
            });
            database.round_trip(&before, &captured).unwrap();
            database.undo(&certain(&captured));
            assert_eq!(before.difference(&database.dump()), "");
        }
    });
}

#[test]
fn idle_connections_give_way_to_a_drop() {
    each(SETUP, |database| {
        database.watcher.check().unwrap();
        assert!(database.cluster.tool("dropdb", "owner").arg(&database.name).status().unwrap().success());
    });
}
