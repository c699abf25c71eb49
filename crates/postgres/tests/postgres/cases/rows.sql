CREATE TABLE users (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, email text UNIQUE, boss int REFERENCES users,
  touched timestamptz, loud text GENERATED ALWAYS AS (upper(email)) STORED);
CREATE TABLE posts (id int PRIMARY KEY, author int REFERENCES users ON DELETE CASCADE, title text, rank int UNIQUE);
CREATE TABLE tags (post int REFERENCES posts ON DELETE CASCADE ON UPDATE CASCADE, tag text, PRIMARY KEY (post, tag));
CREATE TABLE audit (what text, n int);
CREATE TABLE nothing ();
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  NEW.touched = clock_timestamp(); INSERT INTO audit VALUES (TG_OP, 1); RETURN NEW; END $$;
CREATE TRIGGER touch BEFORE INSERT OR UPDATE ON users FOR EACH ROW EXECUTE FUNCTION touch();
CREATE RULE noted AS ON DELETE TO tags DO ALSO INSERT INTO audit VALUES ('untag', 2);
INSERT INTO users (email) SELECT 'u' || n FROM generate_series(1, 6) n;
INSERT INTO posts SELECT n, 1 + n % 6, 'p' || n, n FROM generate_series(1, 12) n;
INSERT INTO tags SELECT id, t FROM posts, unnest('{a,b}'::text[]) t;
-- insert, update and a cascade, with triggers and rules
INSERT INTO users (email) VALUES ('new'); UPDATE users SET email = email || '!' WHERE id < 3;
DELETE FROM users WHERE id = 4; INSERT INTO nothing DEFAULT VALUES;
-- merge, copy, a writing CTE and a DO block with a savepoint
MERGE INTO posts USING (VALUES (1), (99)) v (id) ON posts.id = v.id
  WHEN MATCHED THEN UPDATE SET title = NULL WHEN NOT MATCHED THEN INSERT (id) VALUES (v.id);
COPY audit FROM STDIN;
copied	3
\.
WITH gone AS (DELETE FROM posts WHERE id = 2 RETURNING title) INSERT INTO audit SELECT title, 0 FROM gone;
DO $$ BEGIN UPDATE users SET boss = 3 - id WHERE id < 3; BEGIN DELETE FROM posts; RAISE 'no'; EXCEPTION WHEN others THEN END; END $$;
-- some of several equal rows without a key
DELETE FROM audit WHERE ctid IN (SELECT ctid FROM audit WHERE what = 'INSERT' LIMIT 2);
UPDATE audit SET n = 7 WHERE ctid = (SELECT min(ctid) FROM audit WHERE what = 'INSERT');
-- a key that changes, and unique values that are swapped
UPDATE posts SET id = 50 WHERE id = 5;
UPDATE posts SET rank = -rank WHERE id IN (6, 7); UPDATE posts SET rank = 13 + rank WHERE id IN (6, 7);
-- a row that was locked, then changed under a savepoint
BEGIN; SELECT FROM posts FOR KEY SHARE; SAVEPOINT s; UPDATE posts SET title = 'x' WHERE id = 8; COMMIT;
-- rows changed and then truncated with a cascade
DELETE FROM tags WHERE tag = 'a'; TRUNCATE users RESTART IDENTITY CASCADE; INSERT INTO users (email) VALUES ('fresh');
