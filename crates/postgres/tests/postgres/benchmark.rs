//! Prints what capture and undo cost beside a full table copy. Run it with `--release` on a quiet machine.

use std::time::{Duration, Instant};

use backstep_postgres::{Call, Limits};

use crate::harness::{certain, each, sql_call};

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

#[test]
#[ignore = "a benchmark"]
fn beside_a_full_copy() {
    let setup = "CREATE TABLE big (id int PRIMARY KEY, n int, a text, b text, at timestamptz);
        INSERT INTO big SELECT n, 0, md5(n::text), md5((-n)::text), now() FROM generate_series(1, 2000000) n; VACUUM ANALYZE big;
        SELECT format('CREATE TABLE small%s (id serial PRIMARY KEY, a text)', n) FROM generate_series(1, 99) n \\gexec";
    each(setup, |database| {
        let server = database.session();
        database.watcher.check().unwrap();
        let mut idle: Vec<_> =
            (0..51).map(|_| timed(|| database.watch(Call::default(), Limits::default(), |_| {})).1).collect();
        idle.sort();
        println!("a call that leaves 100 tables alone: {:.1?}", idle[25]);
        let copy = timed(|| server.run("CREATE TABLE copy AS TABLE big")).1;
        let reinsert = timed(|| server.run("DELETE FROM big; INSERT INTO big TABLE copy")).1;
        server.run("DROP TABLE copy");
        server.run("VACUUM FULL ANALYZE big");
        server.run("VACUUM big");
        println!("a full copy: {copy:.1?}; deleting and reinserting: {reinsert:.1?}");
        for sql in [
            "UPDATE big SET n = n + 1 WHERE id = 77",
            "DELETE FROM big WHERE id <= 100000",
            "DELETE FROM big WHERE id <= 1000000",
        ] {
            for gate in [true, false] {
                let bare = timed(|| server.run(&format!("BEGIN; {sql}; ROLLBACK"))).1;
                server.run("VACUUM big");
                database.watcher.check().unwrap();
                let (captured, capture) = timed(|| {
                    database.watch(sql_call(sql, gate), Limits::default(), |gated| {
                        drop(server.run(gated.unwrap_or(sql)))
                    })
                });
                let undo = timed(|| database.undo(&certain(&captured))).1;
                assert_eq!(server.run("SELECT count(*), sum(n) FROM big"), "2000000|0");
                server.run("VACUUM big");
                println!("{sql}, gate {gate}: bare {bare:.1?}, watched {capture:.1?}, undo {undo:.1?}");
            }
        }
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        status
            .lines()
            .filter(|line| line.starts_with("VmHWM"))
            .for_each(|line| println!("peak memory: {line}"));
    });
}
