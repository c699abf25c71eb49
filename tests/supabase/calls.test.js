// The real Supabase MCP server behind the wrapper.
import assert from 'node:assert/strict'
import pg from 'pg'
import { connect, connectRaw, textOf, wrap, wrapUrl } from '../support/mcp.js'
import { expect, json, notices } from '../support/project.js'
import { BRANCH, PROJECT, supabaseTest, TOKEN } from '../support/supabase.js'

async function wrapped({ box, mcpServer }, ...flags) {
  const client = await connect(
    box,
    wrap('db', mcpServer('--features', 'database,branching,functions', ...flags)),
  )
  return (name, args) => client.callTool({ name, arguments: args })
}

supabaseTest('SQL and migrations come back, with the history row and no wider access', async (world) => {
  const { box, url, sql, signIn, roundTrip } = world
  signIn()
  expect(box, 0, ['connect', 'supabase', PROJECT])
  const call = await wrapped(world, '--project-ref', PROJECT)
  const send = async (name, args) => {
    const result = await call(name, args)
    assert.ok(!result.isError, textOf(result))
  }
  // A hosted database always has other clients at work.
  const app = new pg.Client(url(PROJECT).replace('6543', '5432'))
  await app.connect()
  const busy = setInterval(() => app.query('SELECT 1').catch(() => {}), 20)
  await roundTrip(
    PROJECT,
    async () => {
      await send('execute_sql', { query: "DELETE FROM auth.users WHERE email LIKE 'a@%'" })
      await send('apply_migration', {
        name: 'tidy',
        query: 'DROP TABLE payroll; ALTER TABLE notes DISABLE ROW LEVEL SECURITY',
      })
      await send('apply_migration', { name: 'data', query: "UPDATE notes SET body = 'new'" })
      assert.equal(sql(PROJECT, 'SELECT count(*) FROM supabase_migrations.schema_migrations'), '2')
    },
    { redo: true },
  ).finally(() => {
    clearInterval(busy)
    return app.end()
  })
  assert.equal(sql(PROJECT, "SELECT has_table_privilege('anon', 'payroll', 'SELECT')"), 'f')

  await send('apply_migration', { name: 'both', query: 'DROP TABLE payroll, notes' })
  box.backstep(['undo', '--yes', '--only', 'payroll', '--only', 'notes'])
  const access = "SELECT relname, relrowsecurity, has_table_privilege('anon', oid, 'SELECT') FROM pg_class"
  assert.equal(
    sql(PROJECT, `${access} WHERE relname IN ('notes', 'payroll') ORDER BY 1`),
    'notes|t|t\npayroll|f|f',
  )

  await send('execute_sql', { query: 'DELETE FROM storage.objects' })
  assert.match(expect(box, 4, ['undo', '--yes']), /Storage objects cannot be undone/)
})

supabaseTest('what default privileges would open comes back as shut as it was', async (world) => {
  const { box, url, sql, roundTrip } = world
  sql(
    PROJECT,
    `SET ROLE postgres;
     CREATE TABLE profiles (id uuid REFERENCES auth.users ON DELETE CASCADE, n int GENERATED ALWAYS AS IDENTITY);
     INSERT INTO profiles SELECT id FROM auth.users;
     CREATE FUNCTION is_admin() RETURNS bool SECURITY DEFINER RETURN false;
     CREATE VIEW own_notes WITH (security_invoker) AS TABLE notes;
     REVOKE ALL ON profiles, profiles_n_seq FROM anon; GRANT SELECT (id) ON profiles TO anon;
     REVOKE ALL ON FUNCTION is_admin FROM PUBLIC, anon;
     CREATE POLICY shut ON notes AS RESTRICTIVE USING (is_admin());
     CREATE PUBLICATION supabase_realtime FOR TABLE notes`,
  )
  expect(box, 0, ['connect', 'supabase', url(PROJECT)])
  const call = await wrapped(world, '--project-ref', PROJECT)
  const query = 'DROP TABLE profiles, notes CASCADE; DROP FUNCTION is_admin'
  await roundTrip(PROJECT, () => call('apply_migration', { name: 'wipe', query }))
})

supabaseTest('each call is matched to its own project or branch', async (world) => {
  const { box, url, dump, roundTrip } = world
  expect(box, 0, ['connect', 'postgres', url(PROJECT)])
  let call = await wrapped(world)
  const wipe = (project_id, table) => call('execute_sql', { project_id, query: `DELETE FROM ${table}` })
  await wipe(BRANCH, 'payroll')
  const [action] = json(box, ['log'])
  assert.deepEqual([action.coverage, action.reason.includes(`connect supabase ${BRANCH}`)], ['none', true])
  assert.match(expect(box, 2, ['connect']), new RegExp(`${BRANCH}.*an agent's call`))

  expect(box, 0, ['connect', 'supabase', url(BRANCH)])
  // A new server starts a new run.
  call = await wrapped(world)
  const project = dump(PROJECT)
  await roundTrip(BRANCH, async () => {
    await wipe(BRANCH, 'notes')
    await wipe(PROJECT, 'payroll')
  })
  assert.deepEqual(dump(PROJECT), project)

  const files = [{ name: 'index.ts', content: '' }]
  for (const [name, args, reason] of [
    ['merge_branch', { branch_id: BRANCH }, /branch operations cannot be undone/],
    ['deploy_edge_function', { project_id: PROJECT, name: 'hello', files }, /deploys cannot be undone/],
  ]) {
    await call(name, args)
    const [action] = json(box, ['log'])
    assert.equal(action.coverage, 'none')
    assert.match(action.reason, reason)
  }
})

supabaseTest("Supabase's confirmation reaches the user, and a declined call is no action", async (world) => {
  const { box, url, mcpUrl, roundTrip } = world
  const address = `${await mcpUrl()}?project_ref=${PROJECT}&features=database`
  const { ask } = connectRaw(box, wrapUrl('supabase', address, [`Authorization: Bearer ${TOKEN}`]))
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientInfo': { name: 'modern', version: '2' },
    'io.modelcontextprotocol/clientCapabilities': { elicitation: { form: {} } },
  }
  const confirm = async (action, name, args) => {
    const call = { name, arguments: args, _meta }
    const { inputRequests, requestState } = (await ask('tools/call', call)).result
    assert.match(inputRequests.confirm_destructive.params.message, /destructive/)
    const inputResponses = { confirm_destructive: { action, content: {} } }
    return (await ask('tools/call', { ...call, requestState, inputResponses })).result
  }
  const both = async (action) => [
    await confirm(action, 'execute_sql', { query: 'DELETE FROM notes' }),
    await confirm(action, 'apply_migration', { name: 'drop', query: 'DROP TABLE payroll' }),
  ]
  await ask('server/discover', { _meta })
  await both('decline')
  expect(box, 0, ['connect', 'supabase', url(PROJECT)])
  for (const result of await both('decline')) assert.equal(result.structuredContent.status, 'declined')
  assert.deepEqual(json(box, ['log']), [])
  await roundTrip(PROJECT, async () => {
    await both('accept')
    assert.equal(json(box, ['log']).length, 2)
  })
})

supabaseTest('hooks alone match a call by its arguments or its entry, and remind once', async (world) => {
  const { box, url, hosts, sql, roundTrip } = world
  let calls = 0
  const call = (server, ref, query, more) => {
    const event = {
      tool_use_id: `id${++calls}`,
      tool_name: `mcp__${server}__execute_sql`,
      tool_input: { query, ...more },
    }
    const answers = [box.hook('UserPromptSubmit', { prompt: 'go' }), box.hook('PreToolUse', event)]
    sql(ref, query)
    return notices([...answers, box.hook('PostToolUse', { ...event, tool_response: [] })])
  }
  const viaConnector = (query) => call('claude_ai_Production', PROJECT, query, { project_id: PROJECT })
  assert.match(viaConnector('UPDATE payroll SET amount = 1'), /not protected.*backstep connect supabase/)
  assert.equal(viaConnector('UPDATE payroll SET amount = 2'), '')
  assert.equal(json(box, ['log'])[0].coverage, 'none')

  // The entries are only read: nothing is started from them.
  const entry = (url) => ({ type: 'http', url })
  const mcpServers = {
    supabase: entry(`https://mcp.example.invalid/mcp?features=database&project_ref=${PROJECT}`),
    'supabase-local': entry('http://127.0.0.1:1/mcp'),
  }
  box.write({
    '.mcp.json': JSON.stringify({ mcpServers }),
    'supabase/config.toml': `[api]\nport = 1\n[db]\nport = ${hosts.local}\n`,
  })
  expect(box, 0, ['connect', 'supabase', url(PROJECT)])
  expect(box, 0, ['connect', 'supabase', 'local'])
  await roundTrip(PROJECT, () => viaConnector('DELETE FROM payroll'))
  await roundTrip(PROJECT, () => call('supabase', PROJECT, 'DELETE FROM notes'))
  await roundTrip('local', () => call('supabase-local', 'local', 'DELETE FROM notes'))
})
