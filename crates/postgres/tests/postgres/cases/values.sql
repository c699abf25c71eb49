CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION ltree;
CREATE TYPE pair AS (a int, b text);
CREATE TABLE "Odd ""Table" ("the key" ltree PRIMARY KEY, j json, jb jsonb, f float8, r real, n numeric, b bytea, t text,
  c bpchar, c3 char(3), bits bit(3), a int[], ts timestamptz, d date, i interval, m money, x xml, p point, bx box[],
  ip inet, yes bool, pr pair, rg tstzrange, ci citext, h hstore, v tsvector, rc regclass, "select" "char");
INSERT INTO "Odd ""Table" VALUES
  ('a.b', '{"b": 1,  "a": 2, "a": 3}', 'null', '-0', 0.1, '1.500', '\x00ff5c', E'tab\t\\N\n\r''é😀', 'pad  ', 'a', '101',
    '[2:3]={1,NULL}', '2020-01-02 03:04:05.678901+05', '0044-03-15 BC', '-1 year 2 days -3 seconds', 1.5, 'a<b/>', '(1,2)',
    '{(1,1),(0,0);(2,2),(1,1)}', '10.0.0.1', true, '(,)', '[2020-01-01,)', 'MiXed', 'a=>NULL', 'a:1', 'pg_class', 'x'),
  ('c', NULL, NULL, 'NaN', 'Infinity', 'NaN', '', '\N', '', '', NULL, '{}', 'infinity', '2020-02-01', '0', NULL, NULL,
    NULL, NULL, '::1/64', false, NULL, 'empty', '', '', '', NULL, NULL),
  ('d', NULL, NULL, 0.1::float8 + 0.2, NULL, NULL, NULL, repeat(md5('x'), 9000), NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
    NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE TABLE keyless AS TABLE "Odd ""Table";
CREATE TABLE doomed AS TABLE keyless;
DO $$ BEGIN
  EXECUTE format('ALTER DATABASE %I SET DateStyle = ''SQL, DMY''', current_database());
  EXECUTE format('ALTER DATABASE %I SET extra_float_digits = 0', current_database());
  EXECUTE format('ALTER DATABASE %I SET IntervalStyle = sql_standard', current_database());
END $$;
-- every type is updated
UPDATE "Odd ""Table" SET j = '1', f = 0, n = 1.5, t = NULL, c = 'pad', a = '{1,NULL}', pr = NULL, ci = 'mixed', yes = NOT yes;
UPDATE keyless SET f = 0;
-- every type is deleted and dropped
DELETE FROM "Odd ""Table"; DELETE FROM keyless; DROP TABLE doomed;
