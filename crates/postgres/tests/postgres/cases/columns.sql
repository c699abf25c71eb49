CREATE TABLE t (id serial PRIMARY KEY, a text NOT NULL DEFAULT 'x', b numeric(6, 2) CHECK (b > 0), c varchar(5), d int,
  twice int GENERATED ALWAYS AS (d * 2) STORED, CONSTRAINT known CHECK (c IN ('p', 'q')));
CREATE TABLE child (id int PRIMARY KEY, t int REFERENCES t ON DELETE CASCADE, note text);
CREATE TABLE loose (a int, b text);
CREATE INDEX ON t (a, c); COMMENT ON COLUMN t.a IS 'it''s a'; GRANT SELECT (a) ON t TO reader;
INSERT INTO t (a, b, c, d) SELECT 'a' || n, n + 0.25, 'p', n FROM generate_series(1, 5) n;
INSERT INTO child SELECT id, id, 'n' FROM t;
INSERT INTO loose VALUES (1, 'a'), (1, 'b'), (1, 'b'), (2, NULL);
-- columns are added with every kind of default, and filled
ALTER TABLE t ADD e int, ADD f text NOT NULL DEFAULT 'f'; UPDATE t SET e = id WHERE id > 2; ALTER TABLE t ALTER f DROP DEFAULT;
ALTER TABLE child ADD u uuid NOT NULL DEFAULT gen_random_uuid(), ADD n int GENERATED ALWAYS AS IDENTITY;
ALTER TABLE loose ADD c int; UPDATE loose SET c = 5 WHERE ctid = (SELECT min(ctid) FROM loose WHERE b = 'b');
-- columns are dropped, with their indexes, comments and grants
DELETE FROM t WHERE id = 5; ALTER TABLE t DROP a; ALTER TABLE loose DROP b; ALTER TABLE child DROP n;
-- types change and lose precision, in a key too
ALTER TABLE t ALTER b TYPE int, ALTER id TYPE bigint, ALTER c TYPE varchar(9); ALTER TABLE loose ALTER a TYPE bool USING a > 1;
-- names are swapped
ALTER TABLE t RENAME b TO x; ALTER TABLE t RENAME c TO b; ALTER TABLE t RENAME x TO c; UPDATE t SET b = 'q';
-- a column is replaced by one of its name
ALTER TABLE child ADD note2 int; UPDATE child SET note2 = id; ALTER TABLE child DROP note; ALTER TABLE child RENAME note2 TO note;
ALTER TABLE child ALTER note SET NOT NULL;
-- a generated column becomes a plain one, and the key is replaced
ALTER TABLE t ALTER twice DROP EXPRESSION; UPDATE t SET twice = 0 WHERE id = 1;
ALTER TABLE child DROP id; ALTER TABLE child ADD PRIMARY KEY (u);
-- rows that break a constraint that was never checked
ALTER TABLE t ADD CONSTRAINT big CHECK (d > 2) NOT VALID;
-- are deleted
DELETE FROM t WHERE d <= 2;
