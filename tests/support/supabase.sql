-- The parts of a new Supabase database that matter to an undo: schemas that `postgres` may write but does not own,
-- and default privileges that open every new table to the API's roles.
CREATE SCHEMA auth AUTHORIZATION supabase_admin;
CREATE SCHEMA storage AUTHORIZATION supabase_admin;
GRANT ALL ON SCHEMA auth TO supabase_auth_admin;
GRANT ALL ON SCHEMA storage TO supabase_storage_admin;
GRANT USAGE ON SCHEMA public, auth, storage TO postgres, anon, authenticated;

SET ROLE supabase_auth_admin;
CREATE TABLE auth.users (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), email text UNIQUE);
CREATE TABLE auth.identities (user_id uuid PRIMARY KEY REFERENCES auth.users ON DELETE CASCADE, provider text);
ALTER TABLE auth.users ENABLE ROW LEVEL SECURITY;
CREATE FUNCTION auth.uid() RETURNS uuid LANGUAGE sql STABLE
  AS $$ SELECT nullif(current_setting('request.jwt.claim.sub', true), '')::uuid $$;
GRANT ALL ON ALL TABLES IN SCHEMA auth TO postgres;

SET ROLE supabase_storage_admin;
CREATE TABLE storage.objects (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), name text);
GRANT ALL ON storage.objects TO postgres;
-- Supabase's services keep their own histories, which `postgres` may only read.
CREATE TABLE storage.migrations (id int PRIMARY KEY, executed_at timestamptz DEFAULT clock_timestamp());
INSERT INTO storage.migrations VALUES (1);
GRANT SELECT ON storage.migrations TO postgres;

SET ROLE postgres;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, authenticated;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON SEQUENCES TO anon, authenticated;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON FUNCTIONS TO anon, authenticated;
