GRANT CREATE ON SCHEMA public TO team;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON SEQUENCES TO anon;
CREATE TABLE secrets (id serial PRIMARY KEY, who text, body text); INSERT INTO secrets (who) VALUES ('a');
REVOKE ALL ON secrets, secrets_id_seq FROM anon; GRANT SELECT ON secrets TO reader WITH GRANT OPTION; GRANT UPDATE (body) ON secrets TO reader;
ALTER TABLE secrets ENABLE ROW LEVEL SECURITY, OWNER TO team; COMMENT ON TABLE secrets IS E'a\\b';
CREATE POLICY own ON secrets AS RESTRICTIVE FOR UPDATE TO reader, anon USING (who = current_user) WITH CHECK (body <> '');
CREATE FUNCTION peek() RETURNS int LANGUAGE sql AS 'SELECT 1'; REVOKE ALL ON FUNCTION peek FROM PUBLIC;
-- privileges, policies, owners and comments change
GRANT ALL ON secrets TO anon; REVOKE UPDATE, SELECT ON secrets FROM reader; GRANT UPDATE ON secrets TO reader;
ALTER POLICY own ON secrets USING (true); ALTER TABLE secrets DISABLE ROW LEVEL SECURITY, OWNER TO owner;
COMMENT ON TABLE secrets IS NULL; COMMENT ON POLICY own ON secrets IS 'open'; REVOKE USAGE ON SCHEMA public FROM PUBLIC;
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader;
-- they change back
REVOKE ALL ON secrets FROM anon; ALTER TABLE secrets ENABLE ROW LEVEL SECURITY, OWNER TO team; GRANT EXECUTE ON FUNCTION peek TO anon;
-- a closed table is dropped, and must not come back with the default privileges
DROP TABLE secrets; DROP FUNCTION peek;
