//! Random scripts of DML and DDL, each undone and redone. `BACKSTEP_TEST_SEED` picks other ones.

use fastrand::Rng;

use crate::harness::{certain, each, warnings};

const SETUP: &str = "CREATE TYPE mood AS ENUM ('1', '2', '3');
    CREATE TABLE t0 (id serial PRIMARY KEY, c0 int, c1 text, c2 mood);
    CREATE TABLE t1 (id serial PRIMARY KEY, c0 int REFERENCES t0 ON DELETE CASCADE ON UPDATE CASCADE, c1 text, c2 int);
    CREATE TABLE t2 (id int, c0 int, c1 text);
    INSERT INTO t0 (c0, c1, c2) SELECT n % 3, n, '1' FROM generate_series(1, 9) n;
    INSERT INTO t1 (c0, c1, c2) SELECT n, n % 2, n FROM generate_series(1, 9) n;
    INSERT INTO t2 SELECT n % 4, n % 2, 'x' FROM generate_series(1, 9) n";

/// `T` and `U` stand for tables, `C` and `D` for columns, and `#` for a number. Many fail, as an agent's do.
const STATEMENTS: [&str; 31] = [
    "insert into T (C) values ('#'), ('#')",
    "insert into T (id, C) values (#, '#') on conflict do nothing",
    "update T set C = '#' where id % 3 = # % 3",
    "update T set C = null, D = '#' where id = #",
    "update T set id = id + 100 where id = #",
    "update T set C = D::text::int",
    "delete from T where id % 4 = #",
    "truncate T cascade",
    "alter table T add C int",
    "alter table T add C text not null default '#'",
    "alter table T add C serial",
    "alter table T drop C cascade",
    "alter table T rename C to D",
    "alter table T alter C type text",
    "alter table T alter C type bigint using length(C::text)",
    "alter table T alter C set not null",
    "alter table T alter C set default '#'",
    "alter table T add unique (C)",
    "alter table T add check (C is not null) not valid",
    "alter table T add foreign key (C) references U on delete set null",
    "alter table T rename to U",
    "create table T (id serial primary key, c0 int, c1 text); insert into T (c0) values (#), (#)",
    "create table T as table U",
    "drop table T cascade",
    "create index on T (C)",
    "create or replace view v# as select id, C from T",
    "create policy p# on T using (C is null)",
    "grant select, update (C) on T to reader",
    "comment on column T.C is '#'",
    "alter type mood add value '#'",
    "vacuum full T",
];

fn statement(random: &mut Rng) -> String {
    let [t, u, c, d] = [(); 4].map(|()| random.usize(..4));
    let template = STATEMENTS[random.usize(..STATEMENTS.len())];
    let part = |character| match character {
        'T' => format!("t{t}"),
        'U' => format!("t{u}"),
        'C' => format!("c{c}"),
        'D' => format!("c{d}"),
        '#' => random.usize(1..9).to_string(),
        other => other.to_string(),
    };
    template.chars().map(part).collect::<String>() + ";\n"
}

#[test]
fn random_scripts_are_undone_and_redone() {
    let seed = std::env::var("BACKSTEP_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    each(SETUP, |database| {
        let (mut random, first, mut history) = (Rng::with_seed(seed), database.dump(), Vec::new());
        for round in 0..12 {
            let script: String = (0..random.usize(2..12)).map(|_| statement(&mut random)).collect();
            let before = database.dump();
            let captured = database.shell(&format!("\\set ON_ERROR_STOP off\n{script}"));
            assert_eq!(warnings(&captured), [""; 0], "{script}");
            if let Err(fault) = database.round_trip(&before, &captured) {
                panic!("seed {seed}, round {round}:\n{script}{fault}");
            }
            history.splice(..0, certain(&captured));
        }
        database.undo(&history);
        assert_eq!(first.difference(&database.dump()), "", "seed {seed}");
    });
}
