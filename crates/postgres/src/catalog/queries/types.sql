-- Extensions, types and routines.
SELECT json_build_object('id', 'pg_extension/' || oid, 'kind', 'extension', 'parent', 'pg_namespace/' || extnamespace,
  'name', quote_ident(extname), 'address', format('EXTENSION %I', extname), 'shape', extversion, 'fit', '',
  'create', format('CREATE EXTENSION %I SCHEMA %s VERSION %L', extname, extnamespace::regnamespace, extversion),
  'alter', format('ALTER EXTENSION %I UPDATE TO %L', extname, extversion))
FROM pg_extension WHERE oid >= 16384;

SELECT json_build_object('id', 'pg_type/' || t.oid, 'parent', 'pg_namespace/' || typnamespace,
  'kind', CASE typtype WHEN 'd' THEN 'domain' ELSE 'type' END,
  'schema', typnamespace::regnamespace, 'name', quote_ident(typname),
  'address', keyword || ' ' || t.oid::regtype, 'shape', shape,
  'create', format('CREATE %s %s AS %s', keyword, t.oid::regtype, body))
FROM pg_type t, LATERAL (SELECT CASE typtype WHEN 'd' THEN 'DOMAIN' ELSE 'TYPE' END) k (keyword), LATERAL (
  SELECT format('ENUM (%s)', string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)),
    string_agg(oid::text, ' ' ORDER BY enumsortorder)
  FROM pg_enum WHERE enumtypid = t.oid HAVING typtype = 'e'
  UNION ALL
  SELECT format('(%s)', string_agg(concat(quote_ident(attname), ' ', format_type(atttypid, atttypmod),
      CASE WHEN attcollation <> a.typcollation THEN ' COLLATE ' || attcollation::regcollation END), ', ' ORDER BY attnum)),
    string_agg(concat_ws(' ', attname, atttypid, atttypmod, attcollation), ', ' ORDER BY attnum)
  FROM pg_attribute JOIN pg_type a ON a.oid = atttypid WHERE attrelid = t.typrelid AND attnum > 0 HAVING t.typtype = 'c'
  UNION ALL
  SELECT concat(format_type(t.typbasetype, t.typtypmod),
    CASE WHEN t.typcollation <> b.typcollation THEN ' COLLATE ' || t.typcollation::regcollation END), t.oid::text
  FROM pg_type b WHERE b.oid = t.typbasetype
  UNION ALL
  SELECT format('RANGE (%s)', concat_ws(', ', 'subtype = ' || rngsubtype::regtype,
    'multirange_type_name = ' || rngmultitypid::regtype, 'subtype_diff = ' || nullif(rngsubdiff::oid, 0)::regproc,
    'collation = ' || nullif(nullif(rngcollation, 0), 100)::regcollation,
    (SELECT format('subtype_opclass = %s.%I', opcnamespace::regnamespace, opcname)
      FROM pg_opclass WHERE oid = rngsubopc AND NOT opcdefault))), t.oid::text
  FROM pg_range WHERE rngtypid = t.oid) d (body, shape)
WHERE typnamespace IN (:schemas) AND (typtype IN ('e', 'd', 'r')
  OR typtype = 'c' AND (SELECT relkind FROM pg_class WHERE oid = typrelid) = 'c');

SELECT json_build_object('id', 'pg_enum/' || oid, 'kind', 'label', 'parent', 'pg_type/' || enumtypid,
  'is_implied', true, 'name', enumlabel, 'address', format('value %L of %s', enumlabel, enumtypid::regtype))
FROM pg_enum;

SELECT json_build_object('id', 'pg_constraint/' || oid, 'kind', 'constraint', 'parent', 'pg_type/' || contypid,
  'name', quote_ident(conname), 'address', format('CONSTRAINT %I ON DOMAIN %s', conname, contypid::regtype),
  'shape', concat_ws(' ', oid, convalidated),
  'create', format('ALTER DOMAIN %s ADD CONSTRAINT %I %s', contypid::regtype, conname, pg_get_constraintdef(oid)),
  'drop', format('ALTER DOMAIN %s DROP CONSTRAINT %I', contypid::regtype, conname))
FROM pg_constraint WHERE contypid <> 0 AND contype = 'c' AND connamespace IN (:schemas);

SELECT json_build_object('id', 'pg_proc/' || p.oid, 'parent', 'pg_namespace/' || pronamespace, 'kind', 'routine',
  'schema', pronamespace::regnamespace, 'name', quote_ident(proname),
  'arguments', '(' || oidvectortypes(proargtypes) || ')',
  'address', format('ROUTINE %s.%I(%s)', pronamespace::regnamespace, proname, oidvectortypes(proargtypes)),
  'shape', hashtextextended((prosrc, probin, prosqlbody, prolang, procost, prorows, prosecdef, proleakproof,
    proisstrict, provolatile, proparallel, proconfig, proargnames, proargdefaults, prorettype, a)::text, 0)::text,
  'fit', concat_ws(' ', prokind, pg_get_function_arguments(p.oid), pg_get_function_result(p.oid)),
  'create', CASE WHEN prokind <> 'a' THEN rtrim(pg_get_functiondef(p.oid), E'\n')
    ELSE format('CREATE OR REPLACE AGGREGATE %s.%I(%s) (%s)', pronamespace::regnamespace, proname,
      coalesce(nullif(pg_get_function_arguments(p.oid), ''), '*'),
      (SELECT string_agg(name || ' = ' || value, ', ') FROM (VALUES
        ('sfunc', aggtransfn::text), ('stype', aggtranstype::regtype::text), ('sspace', nullif(aggtransspace, 0)::text),
        ('initcond', quote_literal(agginitval)), ('finalfunc', aggfinalfn::text),
        ('finalfunc_extra', nullif(aggfinalextra, false)::text),
        ('finalfunc_modify', CASE aggfinalmodify WHEN 's' THEN 'shareable' WHEN 'w' THEN 'read_write' ELSE 'read_only' END),
        ('combinefunc', aggcombinefn::text), ('serialfunc', aggserialfn::text), ('deserialfunc', aggdeserialfn::text),
        ('msfunc', aggmtransfn::text), ('minvfunc', aggminvtransfn::text), ('mstype', aggmtranstype::regtype::text),
        ('mfinalfunc', aggmfinalfn::text), ('minitcond', quote_literal(aggminitval)),
        ('sortop', 'OPERATOR(' || nullif(aggsortop, 0)::regoper || ')'),
        ('hypothetical', CASE aggkind WHEN 'h' THEN 'true' END),
        ('parallel', CASE proparallel WHEN 's' THEN 'safe' WHEN 'r' THEN 'restricted' END)) o (name, value)
        WHERE value <> '-')) END)
FROM pg_proc p LEFT JOIN pg_aggregate a ON aggfnoid = p.oid
WHERE p.oid >= 16384 AND pronamespace IN (:schemas)
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype IN ('e', 'i'));
