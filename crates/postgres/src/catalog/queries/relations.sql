-- Schemas, tables, views, columns and sequences. Each row is one `Object` as JSON.
SELECT json_build_object('id', 'pg_namespace/' || oid, 'kind', 'schema', 'name', quote_ident(nspname),
  'address', format('SCHEMA %I', nspname), 'create', format('CREATE SCHEMA %I', nspname))
FROM pg_namespace WHERE oid IN (:schemas);

SELECT json_build_object('id', 'pg_class/' || c.oid, 'kind', 'table', 'parent', 'pg_namespace/' || relnamespace,
  'schema', relnamespace::regnamespace, 'name', quote_ident(relname), 'address', 'TABLE ' || c.oid::regclass,
  'create', coalesce('PARTITION BY ' || pg_get_partkeydef(c.oid), ''),
  'table', json_build_object(
    'oid', c.oid::int8, 'file', relfilenode::int8, 'holds_rows', relkind = 'r',
    'root', pg_partition_root(c.oid),
    'is_readable', has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
      AND NOT row_security_active(c.oid),
    'is_writable', has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE'),
    'keys', ARRAY(
      SELECT json_agg(quote_ident(attname) ORDER BY place)
      FROM pg_index, unnest(indkey[0:indnkeyatts - 1]) WITH ORDINALITY k (number, place), pg_attribute
      WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
        AND attrelid = c.oid AND attnum = number
      GROUP BY indexrelid, indisprimary HAVING bool_and(attnotnull) ORDER BY indisprimary DESC, indexrelid),
    'links', ARRAY(
      SELECT json_build_object('table', confrelid::regclass,
        'from', json_agg(quote_ident(f.attname) ORDER BY place), 'to', json_agg(quote_ident(t.attname) ORDER BY place))
      FROM pg_constraint o, unnest(conkey, confkey) WITH ORDINALITY k (source, target, place),
        pg_attribute f, pg_attribute t
      WHERE conrelid = c.oid AND contype = 'f' AND f.attrelid = conrelid AND f.attnum = source
        AND t.attrelid = confrelid AND t.attnum = target
      GROUP BY o.oid, confrelid ORDER BY o.oid)))
FROM pg_class c WHERE relkind IN ('r', 'p') AND relnamespace IN (:schemas);

SELECT json_build_object('id', 'pg_class/' || c.oid, 'parent', 'pg_namespace/' || relnamespace,
  'kind', lower(replace(keyword, ' ', '_')), 'schema', relnamespace::regnamespace, 'name', quote_ident(relname),
  'address', keyword || ' ' || c.oid::regclass, 'shape', hashtextextended(ev_action::text, 0)::text,
  'create', format('CREATE %s %s AS%s%s', keyword, c.oid::regclass, rtrim(pg_get_viewdef(c.oid), ';'),
    CASE relkind WHEN 'm' THEN ' WITH NO DATA' END),
  'filled', CASE WHEN relkind = 'm' AND relispopulated THEN relfilenode::int8 END)
FROM pg_class c JOIN pg_rewrite ON ev_class = c.oid AND rulename = '_RETURN',
  LATERAL (SELECT CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'MATERIALIZED VIEW' END) k (keyword)
WHERE relkind IN ('v', 'm') AND relnamespace IN (:schemas);

SELECT json_build_object('id', format('pg_class/%s/%s', c.oid, attnum), 'kind', 'field', 'is_implied', true,
  'parent', 'pg_class/' || c.oid, 'name', quote_ident(attname),
  'address', format('COLUMN %s.%I', c.oid::regclass, attname))
FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
WHERE relkind IN ('v', 'm') AND relnamespace IN (:schemas);

SELECT json_build_object('id', format('pg_class/%s/%s', c.oid, attnum), 'kind', 'column',
  'parent', 'pg_class/' || c.oid, 'name', quote_ident(attname), 'is_implied', attinhcount > 0,
  'address', format('COLUMN %s.%I', c.oid::regclass, attname),
  'create', concat(format_type(atttypid, atttypmod),
    CASE WHEN attcollation <> typcollation THEN ' COLLATE ' || attcollation::regcollation END,
    CASE WHEN attgenerated <> '' THEN format(' GENERATED ALWAYS AS (%s) %s', pg_get_expr(adbin, adrelid),
      CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END) END),
  'shape', concat_ws(' ', atttypid, atttypmod, attcollation,
    CASE WHEN attgenerated <> '' THEN hashtextextended(adbin::text, 0) END),
  'column', json_build_object(
    'number', attnum, 'type', format_type(atttypid, atttypmod), 'cast', format_type(atttypid, -1),
    'is_generated', attgenerated <> '', 'is_domain', typtype = 'd', 'is_local', attislocal,
    'filler', CASE WHEN atthasmissing THEN (attmissingval::text::text[])[1] END,
    'default', CASE WHEN attidentity <> '' THEN
        'nextval(' || quote_literal(pg_get_serial_sequence(c.oid::regclass::text, attname)) || ')'
      WHEN attgenerated = '' THEN pg_get_expr(adbin, adrelid) END))
FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
  JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON adrelid = c.oid AND adnum = attnum
WHERE relkind IN ('r', 'p') AND relnamespace IN (:schemas)
  -- Looking up an identity's sequence takes this privilege.
  AND has_schema_privilege(relnamespace, 'USAGE');

SELECT json_build_object('id', 'pg_class/' || c.oid, 'schema', relnamespace::regnamespace,
  'name', quote_ident(relname), 'address', 'SEQUENCE ' || c.oid::regclass,
  'shape', concat_ws(' ', seqtypid, options, attidentity), 'fit', '',
  'kind', CASE WHEN attname IS NULL THEN 'sequence' ELSE 'identity' END,
  'parent', CASE WHEN attname IS NULL THEN 'pg_namespace/' || relnamespace
    ELSE format('pg_class/%s/%s', attrelid, attnum) END,
  'needs', CASE WHEN attname IS NOT NULL THEN ARRAY[format('pg_class/%s/%s#not null', attrelid, attnum)] END,
  'create', CASE WHEN attname IS NULL
    THEN format('CREATE SEQUENCE %s AS %s %s', c.oid::regclass, seqtypid::regtype, options)
    ELSE format('%s ADD %s AS IDENTITY (SEQUENCE NAME %s %s)', prefix, generated, c.oid::regclass, options) END,
  'alter', concat(CASE WHEN attname IS NOT NULL THEN format('%s SET %s; ', prefix, generated) END,
    format('ALTER SEQUENCE %s AS %s %s', c.oid::regclass, seqtypid::regtype, options)),
  'drop', prefix || ' DROP IDENTITY',
  'sequence', json_build_object('oid', c.oid::int8, 'step', seqincrement,
    'is_readable', has_schema_privilege(relnamespace, 'USAGE') AND has_sequence_privilege(seqrelid, 'SELECT')))
FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid
  LEFT JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'i'
  LEFT JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid,
  LATERAL (SELECT
    format('START %s INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s %s', seqstart, seqincrement, seqmin, seqmax,
      seqcache, CASE WHEN seqcycle THEN 'CYCLE' ELSE 'NO CYCLE' END),
    'ALTER TABLE ' || attrelid::regclass || ' ALTER COLUMN ' || quote_ident(attname),
    CASE attidentity WHEN 'a' THEN 'GENERATED ALWAYS' ELSE 'GENERATED BY DEFAULT' END) o (options, prefix, generated)
WHERE relnamespace IN (:schemas);

SELECT json_build_object('id', format('pg_class/%s#owned by %s/%s', c.oid, attrelid, attnum), 'kind', 'ownership',
  'parent', format('pg_class/%s/%s', attrelid, attnum), 'needs', ARRAY['pg_class/' || c.oid],
  'address', 'owner column of ' || c.oid::regclass,
  'create', format('ALTER SEQUENCE %s OWNED BY %s.%I', c.oid::regclass, attrelid::regclass, attname),
  'drop', format('ALTER SEQUENCE %s OWNED BY NONE', c.oid::regclass))
FROM pg_class c JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'a'
  JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
WHERE relkind = 'S' AND relnamespace IN (:schemas);

SELECT json_build_object('id', format('pg_class/%s#under %s', inhrelid, inhparent), 'parent', 'pg_class/' || inhrelid,
  'kind', CASE WHEN relispartition THEN 'partition' ELSE 'inheritance' END,
  'needs', ARRAY['pg_class/' || inhparent], 'shape', hashtextextended(relpartbound::text, 0)::text,
  'address', format('place of %s under %s', inhrelid::regclass, inhparent::regclass),
  'create', CASE WHEN relispartition
    THEN format('ALTER TABLE %s ATTACH PARTITION %s %s', inhparent::regclass, inhrelid::regclass,
      pg_get_expr(relpartbound, c.oid))
    ELSE format('ALTER TABLE %s INHERIT %s', inhrelid::regclass, inhparent::regclass) END,
  'drop', CASE WHEN relispartition
    THEN format('ALTER TABLE %s DETACH PARTITION %s', inhparent::regclass, inhrelid::regclass)
    ELSE format('ALTER TABLE %s NO INHERIT %s', inhrelid::regclass, inhparent::regclass) END)
FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid WHERE relkind IN ('r', 'p') AND relnamespace IN (:schemas);
