use super::*;

#[test]
fn statements_are_split_where_postgres_splits_them() {
    let sql = "select 'é;'; -- a;\n do $x$ begin; end $x$;;\ncreate function f() returns int begin atomic \
        select case when true then 1 end; select 2; end; /* ; */ create rule r as on insert to t do (select 1; select 2)";
    let texts: Vec<_> = Script::parse(sql).statements.into_iter().map(|statement| statement.text).collect();
    assert_eq!((texts.len(), &*texts[0], &*texts[1]), (4, "select 'é;'", "do $x$ begin; end $x$"));
}

#[test]
fn only_what_is_proven_harmless_is_a_read() {
    use Access::*;
    for (sql, access) in [
        ("select count(*), lower(a) from t for update", Read),
        ("explain delete from t", Read),
        ("show all; set search_path = x", Read),
        ("", Read),
        ("select purge()", Unknown),
        ("select * from purge()", Unknown),
        ("select mine.count(1)", Unknown),
        ("explain analyze execute p", Unknown),
        ("do $$ begin end $$", Unknown),
        ("commit", Unknown),
        ("select 'unclosed", Unknown),
        ("explain analyze delete from t", Write),
        ("with d as (delete from t returning 1) select * from d", Write),
        ("select 1 into t", Write),
        ("select 1; copy t from '/x'", Write),
        ("alter publication p add table t", Write),
    ] {
        assert_eq!(Script::parse(sql).access(), access, "{sql}");
    }
}

#[test]
fn the_gate_goes_only_into_a_single_plain_transaction() {
    for (sql, offset) in [
        ("delete from t; update u set a = 1", Some(0)),
        ("begin isolation level serializable; delete from t; commit", Some(36)),
        ("begin; delete from t", None),
        ("delete from t; commit; delete from u", None),
        ("delete from t where a = $1", None),
        ("do $$ begin delete from t; commit; end $$", None),
        ("call p()", None),
        ("vacuum", None),
        ("create index concurrently on t (a)", None),
        ("select 1", None),
    ] {
        assert_eq!(Script::parse(sql).gate_offset(), offset, "{sql}");
    }
}

#[test]
fn a_filter_is_the_original_text_and_only_if_safe_to_repeat() {
    let filter = |sql| Script::parse(sql).targets().next().unwrap().filter.clone();
    let found =
        filter("update s.\"T\" x set a = (select 1 where true) where x.b in (E'\\'', 'é') returning *")
            .unwrap();
    assert_eq!((&*found.alias, &*found.condition), ("x", "x.b in (E'\\'', 'é')"));
    assert_eq!(filter("delete from t where launch(id)"), None);
    assert_eq!(filter("delete from t where id in (select id from v)"), None);
}

#[test]
fn statements_that_destroy_data_name_their_tables() {
    for (sql, tables) in [
        ("drop table if exists a, s.\"B\" cascade", "a s.\"B\""),
        ("truncate only a", "a"),
        ("alter table a drop b; alter table c alter d type int", "a c"),
        ("alter table a add b uuid default gen_random_uuid()", "a"),
        ("alter table a add b date default now(), drop constraint c, alter d drop not null", ""),
    ] {
        let script = Script::parse(sql);
        assert_eq!(crate::quote::join(script.targets().map(|target| &target.table), " "), tables);
        assert_eq!(script.keeps_data(), tables.is_empty(), "{sql}");
    }
    assert!(Script::parse("DROP DATABASE app").drops_database());
}
