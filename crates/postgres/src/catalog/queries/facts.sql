-- What is known about objects besides their definitions. Each row is one `Fact` as JSON.
SELECT json_build_object('fact', 'access', 'id', id, 'owner', owner::regrole, 'grants', ARRAY(
  SELECT json_build_array(CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, privilege_type,
    bool_or(is_grantable))
  FROM aclexplode(nullif(acl, '{}')) GROUP BY grantee, privilege_type))
FROM (
  SELECT 'pg_namespace/' || oid, nspowner, coalesce(nspacl, acldefault('n', nspowner)) FROM pg_namespace
  UNION ALL SELECT 'pg_class/' || oid, relowner,
    coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner))
  FROM pg_class WHERE oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm', 'S')
  UNION ALL SELECT format('pg_class/%s/%s', attrelid, attnum), NULL, attacl
  FROM pg_attribute WHERE attrelid >= 16384 AND attacl IS NOT NULL
  UNION ALL SELECT 'pg_type/' || oid, typowner, coalesce(typacl, acldefault('T', typowner))
  FROM pg_type WHERE oid >= 16384 AND typtype <> 'b'
  UNION ALL SELECT 'pg_proc/' || oid, proowner, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc WHERE oid >= 16384
  UNION ALL SELECT 'pg_statistic_ext/' || oid, stxowner, NULL FROM pg_statistic_ext
  UNION ALL SELECT 'pg_publication/' || oid, pubowner, NULL FROM pg_publication
) o (id, owner, acl);

SELECT json_build_object('fact', 'comment', 'text', description,
  'id', concat_ws('/', classoid::regclass, objoid, nullif(objsubid, 0)))
FROM pg_description WHERE objoid >= 16384 OR classoid = 'pg_namespace'::regclass;

-- A table's ties to its parent and a sequence's to its column are objects, and so are left out here.
SELECT json_build_object('fact', CASE WHEN deptype IN ('i', 'e') THEN 'part_of' ELSE 'needs' END,
  'id', concat_ws('/', classid::regclass, objid, nullif(objsubid, 0)),
  'other', concat_ws('/', refclassid::regclass, refobjid, nullif(refobjsubid, 0)))
FROM pg_depend d LEFT JOIN pg_class c ON classid = 'pg_class'::regclass AND c.oid = objid
WHERE objid >= 16384 AND (refobjid >= 16384 OR refclassid = 'pg_namespace'::regclass)
  AND (deptype IN ('n', 'a') OR deptype IN ('i', 'e') AND objsubid = 0)
  AND (relkind IN ('r', 'p', 'S') AND refclassid = 'pg_class'::regclass) IS NOT TRUE;

-- What is not modelled is only noticed. An extension's own objects come and go with it, and Supabase
-- makes a `cli_login_` role whenever its command needs one.
SELECT json_build_object('fact', 'unmodelled', 'what', what, 'hash', sum(hashtextextended(content, 0))::text)
FROM (
  SELECT 'casts', tableoid, oid, o::text FROM pg_cast o WHERE oid >= 16384
  UNION ALL SELECT 'operators', tableoid, oid, o::text FROM pg_operator o WHERE oid >= 16384
  UNION ALL SELECT 'operator classes', tableoid, oid, o::text FROM pg_opfamily o WHERE oid >= 16384
  UNION ALL SELECT 'operator classes', tableoid, oid, o::text FROM pg_opclass o WHERE oid >= 16384
  UNION ALL SELECT 'collations', tableoid, oid, o::text FROM pg_collation o WHERE oid >= 16384
  UNION ALL SELECT 'conversions', tableoid, oid, o::text FROM pg_conversion o WHERE oid >= 16384
  UNION ALL SELECT 'languages', tableoid, oid, o::text FROM pg_language o WHERE oid >= 16384
  UNION ALL SELECT 'base types', tableoid, oid, typname FROM pg_type WHERE oid >= 16384 AND typtype IN ('b', 'p')
  UNION ALL SELECT 'text search settings', tableoid, oid, o::text FROM pg_ts_dict o WHERE oid >= 16384
  UNION ALL SELECT 'text search settings', o.tableoid, oid, (o, m)::text
    FROM pg_ts_config o LEFT JOIN pg_ts_config_map m ON mapcfg = oid WHERE oid >= 16384
  UNION ALL SELECT 'event triggers', tableoid, oid, o::text FROM pg_event_trigger o
  UNION ALL SELECT 'foreign servers', tableoid, oid, o::text FROM pg_foreign_data_wrapper o
  UNION ALL SELECT 'foreign servers', tableoid, oid, o::text FROM pg_foreign_server o
  UNION ALL SELECT 'foreign tables', 'pg_class'::regclass, ftrelid, (o, attname, atttypid)::text
    FROM pg_foreign_table o JOIN pg_attribute ON attrelid = ftrelid
  UNION ALL SELECT 'published schemas', tableoid, oid, o::text FROM pg_publication_namespace o
  UNION ALL SELECT 'security labels', 0, 0, o::text FROM pg_seclabel o
  UNION ALL SELECT 'large objects', 0, 0, o::text FROM (SELECT oid FROM pg_largeobject_metadata ORDER BY 1 DESC LIMIT 1000) o
  UNION ALL SELECT 'roles', 0, 0, (rolname, rolsuper, rolcreaterole, rolcreatedb, rolcanlogin, rolbypassrls, rolconfig)::text
    FROM pg_roles WHERE rolname !~ '^cli_login_'
  UNION ALL SELECT 'roles', 0, 0, (roleid, member, admin_option)::text FROM pg_auth_members
    WHERE pg_get_userbyid(member) !~ '^cli_login_' AND pg_get_userbyid(roleid) !~ '^cli_login_'
  UNION ALL SELECT 'privileges on the database', 0, 0, (datdba, datacl)::text
    FROM pg_database WHERE datname = current_database()
) u (what, class, id, content)
WHERE NOT EXISTS (SELECT FROM pg_depend WHERE classid = class AND objid = id AND deptype IN ('e', 'i'))
GROUP BY what;

SELECT json_build_object('fact', 'database',
  'instance', concat_ws(' ', oid, extract(epoch FROM pg_postmaster_start_time())),
  'options', concat(format('OWNER %s ENCODING %L LC_COLLATE %L LC_CTYPE %L', datdba::regrole,
      pg_encoding_to_char(encoding), datcollate, datctype),
    CASE datlocprovider WHEN 'i' THEN format(' LOCALE_PROVIDER icu ICU_LOCALE %L', locale)
      WHEN 'b' THEN format(' LOCALE_PROVIDER builtin BUILTIN_LOCALE %L', locale) ELSE ' LOCALE_PROVIDER libc' END))
FROM pg_database d, coalesce(to_jsonb(d) ->> 'datlocale', to_jsonb(d) ->> 'daticulocale') locale
WHERE datname = current_database();
