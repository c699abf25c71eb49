DO $backstep$ DECLARE earlier jsonb; BEGIN
  IF EXISTS (SELECT FROM pg_catalog.pg_cursors WHERE name = 'backstep_gate') THEN
    EXECUTE 'CLOSE backstep_gate';
  END IF;
  -- The counts still include earlier transactions that the session has not reported yet.
  SELECT jsonb_object_agg(oid, ARRAY[u + d, u + i]) INTO earlier
  FROM pg_catalog.pg_class, pg_stat_get_xact_tuples_inserted(oid) i, pg_stat_get_xact_tuples_updated(oid) u,
    pg_stat_get_xact_tuples_deleted(oid) d
  WHERE oid >= 16384 AND relkind = 'r' AND i + u + d > 0 AND pg_current_xact_id_if_assigned() IS NULL;
  EXECUTE format($gate$
    DECLARE backstep_gate CURSOR WITH HOLD FOR
    SELECT pg_advisory_xact_lock_shared(:key + 0 * length(set_config('lock_timeout', '0', true))
      + 0 * count(pg_try_advisory_xact_lock_shared(c.oid::int, least(2000000000,
        pg_stat_get_xact_tuples_updated(c.oid) + pg_stat_get_xact_tuples_deleted(c.oid)
          - coalesce((%1$L::jsonb -> c.oid::text ->> 0)::int8, 0))::int))
      + 0 * count(pg_try_advisory_xact_lock_shared(c.oid::int, -1 - least(2000000000,
        pg_stat_get_xact_tuples_updated(c.oid) + pg_stat_get_xact_tuples_inserted(c.oid)
          - coalesce((%1$L::jsonb -> c.oid::text ->> 1)::int8, 0))::int)))
    FROM pg_catalog.pg_class c
    WHERE c.relkind IN ('r', 'f') AND c.relpersistence <> 't' AND c.oid = ANY (ARRAY(
      SELECT relation FROM pg_catalog.pg_locks
      WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode = 'RowExclusiveLock'))
  $gate$, earlier);
END $backstep$;
