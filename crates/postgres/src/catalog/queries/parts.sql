-- What hangs on a table or a view. A `shape` is built from OIDs, so that no rename moves it.
SELECT json_build_object('id', 'pg_attrdef/' || d.oid, 'kind', 'default',
  'parent', format('pg_class/%s/%s', adrelid, adnum), 'shape', hashtextextended(adbin::text, 0)::text,
  'address', format('default of %s.%I', adrelid::regclass, attname),
  'create', format('ALTER TABLE ONLY %s ALTER COLUMN %I SET DEFAULT %s', adrelid::regclass, attname,
    pg_get_expr(adbin, adrelid)),
  'drop', format('ALTER TABLE ONLY %s ALTER COLUMN %I DROP DEFAULT', adrelid::regclass, attname))
FROM pg_attrdef d JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum JOIN pg_class c ON c.oid = adrelid
WHERE attgenerated = '' AND relnamespace IN (:schemas);

-- From Postgres 18 on, NOT NULL is a constraint with a name.
SELECT json_build_object('id', format('pg_class/%s/%s#not null', c.oid, attnum), 'kind', 'not_null',
  'parent', format('pg_class/%s/%s', c.oid, attnum), 'shape', concat(conname, convalidated),
  'address', format('NOT NULL on %s.%I', c.oid::regclass, attname),
  'is_implied', attinhcount > 0 AND EXISTS (SELECT FROM pg_inherits JOIN pg_attribute p ON p.attrelid = inhparent
    WHERE inhrelid = c.oid AND p.attname = a.attname AND p.attnotnull),
  'create', CASE WHEN conname IS NULL THEN format('ALTER TABLE %s ALTER COLUMN %I SET NOT NULL', c.oid::regclass, attname)
    ELSE format('ALTER TABLE %s ADD CONSTRAINT %I %s', c.oid::regclass, conname, pg_get_constraintdef(o.oid)) END,
  'drop', format('ALTER TABLE %s ALTER COLUMN %I DROP NOT NULL', c.oid::regclass, attname))
FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid AND attnum > 0 AND attnotnull AND NOT attisdropped
  LEFT JOIN pg_constraint o ON conrelid = c.oid AND contype = 'n' AND conkey[1] = attnum
WHERE relkind IN ('r', 'p') AND relnamespace IN (:schemas);

SELECT json_build_object('id', 'pg_constraint/' || o.oid, 'parent', 'pg_class/' || conrelid,
  'kind', CASE contype WHEN 'f' THEN 'foreign_key' ELSE 'constraint' END, 'name', quote_ident(conname),
  'address', format('CONSTRAINT %I ON %s', conname, conrelid::regclass),
  'is_implied', NOT conislocal OR conparentid <> 0, 'is_unchecked', NOT convalidated,
  'shape', concat_ws(' ', o.oid, convalidated, condeferrable, condeferred),
  'needs', CASE contype WHEN 'p' THEN ARRAY(SELECT format('pg_class/%s/%s#not null', conrelid, unnest(conkey))) END,
  'create', format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(o.oid)),
  'drop', format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname))
FROM pg_constraint o
WHERE conrelid <> 0 AND connamespace IN (:schemas)
  AND (contype IN ('c', 'p', 'u', 'x') OR contype = 'f' AND conparentid = 0);

SELECT json_build_object('id', 'pg_class/' || c.oid, 'kind', 'index', 'parent', 'pg_class/' || indrelid,
  'schema', relnamespace::regnamespace, 'name', quote_ident(relname), 'address', 'INDEX ' || c.oid::regclass,
  'is_implied', relispartition, 'shape', concat_ws(' ', c.oid, reloptions),
  'create', replace(pg_get_indexdef(c.oid), format('%I ON ONLY ', relname), format('%I ON ', relname)))
FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE relnamespace IN (:schemas);

SELECT json_build_object('id', 'pg_trigger/' || t.oid, 'kind', 'trigger', 'parent', 'pg_class/' || tgrelid,
  'name', quote_ident(tgname), 'address', format('TRIGGER %I ON %s', tgname, tgrelid::regclass),
  'shape', hashtextextended((tgfoid, tgtype, tgattr, tgargs, tgqual, tgoldtable, tgnewtable)::text, 0)::text,
  'create', pg_get_triggerdef(t.oid))
FROM pg_trigger t JOIN pg_class c ON c.oid = tgrelid
WHERE NOT tgisinternal AND tgparentid = 0 AND relnamespace IN (:schemas);

SELECT json_build_object('id', 'pg_rewrite/' || r.oid, 'kind', 'rule', 'parent', 'pg_class/' || ev_class,
  'name', quote_ident(rulename), 'address', format('RULE %I ON %s', rulename, ev_class::regclass),
  'shape', hashtextextended((ev_type, is_instead, ev_qual, ev_action)::text, 0)::text,
  'create', rtrim(pg_get_ruledef(r.oid), ';'))
FROM pg_rewrite r JOIN pg_class c ON c.oid = ev_class WHERE rulename <> '_RETURN' AND relnamespace IN (:schemas);

SELECT json_build_object('id', 'pg_policy/' || oid, 'kind', 'policy', 'parent', 'pg_class/' || polrelid,
  'name', quote_ident(polname), 'address', format('POLICY %I ON %s', polname, polrelid::regclass),
  'shape', hashtextextended((polcmd, polpermissive, polroles, polqual, polwithcheck)::text, 0)::text,
  'create', format('CREATE POLICY %I ON %s AS %s FOR %s TO %s%s%s', polname, polrelid::regclass,
    CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
    CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
    (SELECT string_agg(CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ') FROM unnest(polroles) role),
    ' USING (' || pg_get_expr(polqual, polrelid) || ')', ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')'))
FROM pg_policy;

SELECT json_build_object('id', 'pg_statistic_ext/' || oid, 'kind', 'statistics', 'parent', 'pg_namespace/' || stxnamespace,
  'schema', stxnamespace::regnamespace, 'name', quote_ident(stxname), 'shape', oid::text,
  'address', format('STATISTICS %s.%I', stxnamespace::regnamespace, stxname), 'create', pg_get_statisticsobjdef(oid))
FROM pg_statistic_ext WHERE stxnamespace IN (:schemas);
