-- A key that spans partitions has a row for each of them. Those of the far end are left out.
SELECT concat(CASE child.relkind WHEN 'r' THEN 'ONLY ' END, conrelid::regclass),
  concat(CASE parent.relkind WHEN 'r' THEN 'ONLY ' END, confrelid::regclass),
  (SELECT json_agg(format('%s.%I', relnamespace::regnamespace, relname)) FROM pg_class
    WHERE oid = conrelid OR oid IN (SELECT relid FROM pg_partition_tree(conrelid)))::text,
  json_agg(quote_ident(f.attname))::text, json_agg(quote_ident(t.attname))::text,
  string_agg(format('parent.%I OPERATOR(%s.%s) child.%I', t.attname, oprnamespace::regnamespace, oprname, f.attname), ' AND ')
FROM pg_constraint c JOIN pg_class child ON child.oid = conrelid JOIN pg_class parent ON parent.oid = confrelid,
  unnest(conkey, confkey, conpfeqop) k (source, target, equals), pg_attribute f, pg_attribute t, pg_operator o
WHERE contype = 'f' AND c.:end = $1::regclass AND o.oid = equals
  AND f.attrelid = conrelid AND f.attnum = source AND t.attrelid = confrelid AND t.attnum = target
  AND NOT EXISTS (SELECT FROM pg_constraint above WHERE above.oid = c.conparentid AND above.:end = c.:end)
GROUP BY c.oid, conrelid, confrelid, child.relkind, parent.relkind
