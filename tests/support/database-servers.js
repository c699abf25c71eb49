// Real database MCP servers behind the wrapper. Each gives a function that sends SQL and answers with the result.
import path from 'node:path'
import { connect, connectRaw, wrap } from './mcp.js'
import { repository } from './sandbox.js'
import { until } from './wait.js'

const node = (script) => [process.execPath, path.join(repository, script)]

export async function dbhub(box, url, flags = ['--pg', url]) {
  const server = [...node('node_modules/@bytebase/dbhub/dist/index.js'), '--transport', 'stdio', '--dsn', url]
  const client = await connect(box, wrap('db', server, flags))
  return (sql) => client.callTool({ name: 'execute_sql', arguments: { sql } })
}

/** It takes the commit gate. `sent()` gives the queries that reached the database. With null `flags` it is not wrapped. */
export async function supabase(box, url, flags = ['--pg', url]) {
  const api = connectRaw(box, [...node('tests/support/supabase-api.js'), url])
  const options = [
    '--api-url',
    await until(() => api.lines()[0]),
    '--features',
    'database',
    '--project-ref',
    'ref',
  ]
  const server = [...node('node_modules/@supabase/mcp-server-supabase/dist/cli.js'), ...options]
  const client = await connect(box, flags ? wrap('supabase', server, flags) : server, {
    env: { SUPABASE_ACCESS_TOKEN: 'dummy' },
  })
  const send = (query) =>
    client.callTool({ name: 'execute_sql', arguments: { query } }, undefined, { timeout: 600_000 })
  return Object.assign(send, { sent: () => api.lines().slice(1).map(JSON.parse) })
}
