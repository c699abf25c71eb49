DO $backstep$ DECLARE earlier text; BEGIN
  FOR earlier IN SELECT name FROM pg_catalog.pg_cursors WHERE name = 'backstep_gate' LOOP
    EXECUTE 'CLOSE backstep_gate';
  END LOOP;
  PERFORM pg_catalog.pg_stat_force_next_flush();
  EXECUTE $gate$
    DECLARE backstep_gate CURSOR WITH HOLD FOR
    SELECT pg_advisory_xact_lock_shared(:key + 0 * length(set_config('lock_timeout', '0', true))
      + 0 * count(pg_try_advisory_xact_lock_shared(c.oid::int, least(2000000000,
        pg_stat_get_xact_tuples_updated(c.oid) + pg_stat_get_xact_tuples_deleted(c.oid))::int))
      + 0 * count(pg_try_advisory_xact_lock_shared(c.oid::int, -1 - least(2000000000,
        pg_stat_get_xact_tuples_updated(c.oid) + pg_stat_get_xact_tuples_inserted(c.oid))::int)))
    FROM pg_catalog.pg_class c
    WHERE c.relkind IN ('r', 'f') AND c.relpersistence <> 't' AND c.oid = ANY (ARRAY(
      SELECT relation FROM pg_catalog.pg_locks
      WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode = 'RowExclusiveLock'))
  $gate$;
END $backstep$;
