-- Tries to put three rows in every empty table, by the look of its columns. What does not fit is skipped.
DO $$
DECLARE t regclass; names text; samples text;
BEGIN
  FOR pass IN 1..3 LOOP
    FOR t IN SELECT oid FROM pg_class WHERE relkind = 'r' AND oid >= 16384 ORDER BY oid LOOP
      EXECUTE format('SELECT 1 FROM %s LIMIT 1', t) INTO names;
      CONTINUE WHEN names IS NOT NULL;
      FOR n IN 1..3 LOOP
        FOR sparing IN 0..1 LOOP
          SELECT string_agg(quote_ident(attname), ', '), string_agg(coalesce(
            (SELECT format('(SELECT %I FROM %s ORDER BY ctid OFFSET least(%s, (SELECT greatest(count(*) - 1, 0) FROM %2$s)) LIMIT 1)',
                p.attname, confrelid::regclass, n - 1)
              FROM pg_constraint JOIN pg_attribute p ON p.attrelid = confrelid AND p.attnum = confkey[array_position(conkey, a.attnum)]
              WHERE conrelid = t AND contype = 'f' LIMIT 1),
            format('%L::%s', CASE
              WHEN typtype = 'e' THEN (SELECT enumlabel::text FROM pg_enum WHERE enumtypid = y.oid ORDER BY enumsortorder LIMIT 1)
              WHEN typname = 'uuid' THEN md5(t::text || attname || n)
              WHEN typname IN ('json', 'jsonb') THEN '{}'
              WHEN typname = 'ltree' THEN '0.' || n
              WHEN typcategory = 'A' THEN '{}'
              WHEN typcategory = 'B' THEN (n = 1)::text
              WHEN typcategory = 'D' THEN '2024-01-0' || n || ' 10:00'
              WHEN typcategory IN ('N', 'T') THEN n::text
              WHEN typcategory = 'S' OR typname = 'bytea' THEN n || left(md5(t::text || attname), 7)
            END, format_type(atttypid, atttypmod))), ', ')
          INTO names, samples
          FROM pg_attribute a JOIN pg_type y ON y.oid = atttypid
          WHERE attrelid = t AND attnum > 0 AND NOT attisdropped AND attgenerated = '' AND attidentity = ''
            AND NOT atthasdef AND (attnotnull OR sparing = 0);
          BEGIN
            EXECUTE format('INSERT INTO %s %s', t, coalesce('(' || names || ') VALUES (' || samples || ')', 'DEFAULT VALUES'));
            SET CONSTRAINTS ALL IMMEDIATE;
            EXIT;
          EXCEPTION WHEN others THEN
          END;
        END LOOP;
      END LOOP;
    END LOOP;
  END LOOP;
END $$;
