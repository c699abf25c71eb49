CREATE TYPE role AS ENUM ('user', 'admin', 'guest');
CREATE DOMAIN positive AS int DEFAULT 1 NOT NULL CHECK (VALUE > 0);
CREATE TYPE spot AS (x int, y int); CREATE TYPE span AS RANGE (subtype = float8);
CREATE TABLE t (id int PRIMARY KEY, r role NOT NULL DEFAULT 'user', rs role[], n positive, s spot, w span);
CREATE FUNCTION is_admin(role) RETURNS bool LANGUAGE sql AS $$ SELECT $1::text = 'admin' $$;
INSERT INTO t VALUES (1, 'admin', '{user}', 2, '(1,2)', '[1,2)'), (2, 'user', NULL, 3, NULL, NULL);
-- an enum value is added and used
ALTER TYPE role ADD VALUE 'owner' BEFORE 'admin'; UPDATE t SET r = 'owner' WHERE id = 1;
-- an enum value is renamed while rows change
ALTER TYPE role RENAME VALUE 'guest' TO 'visitor'; UPDATE t SET r = 'visitor' WHERE id = 2;
-- an enum is swapped for a new one, as Prisma does
BEGIN; DROP FUNCTION is_admin; CREATE TYPE role_new AS ENUM ('user', 'owner', 'visitor'); ALTER TABLE t ALTER r DROP DEFAULT;
ALTER TABLE t ALTER r TYPE role_new USING r::text::role_new, ALTER rs TYPE role_new[] USING rs::text::role_new[];
ALTER TYPE role RENAME TO role_old; ALTER TYPE role_new RENAME TO role; DROP TYPE role_old;
ALTER TABLE t ALTER r SET DEFAULT 'user'; COMMIT;
-- a domain is loosened and an extension is added
ALTER DOMAIN positive DROP CONSTRAINT positive_check; ALTER DOMAIN positive SET DEFAULT 0; UPDATE t SET n = -1;
CREATE EXTENSION citext; ALTER TABLE t ADD c citext DEFAULT 'C';
-- types and an extension are dropped with the columns that use them
DROP TYPE role, spot, span CASCADE; DROP DOMAIN positive CASCADE; DROP EXTENSION citext CASCADE;
