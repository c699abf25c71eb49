// A sandbox whose Claude Code settings hold MCP servers, and ways to read and change them.
import assert from 'node:assert/strict'
import path from 'node:path'
import { servers } from './mcp.js'

/** An entry for the real memory server, which keeps its graph in `file`. */
export function memoryEntry(file) {
  const [command, ...args] = servers.memory
  return { type: 'stdio', command, args, env: { MEMORY_FILE_PATH: file } }
}

export function serverSettings(box) {
  const file = path.join(box.home, '.claude.json')
  const state = () => (box.exists(file) ? JSON.parse(box.read(file)) : {})
  const succeed = (...args) => {
    const done = box.backstep(args)
    assert.equal(done.status, 0, done.stdout + done.stderr)
    return done.stdout
  }
  return {
    file,
    succeed,
    executable: path.join(box.store, 'bin/backstep'),
    user: () => state().mcpServers,
    local: () => state().projects[box.project].mcpServers,
    /** Calls `change(user, local, record)`, and writes the file as the client does. */
    edit(change) {
      const all = { mcpServers: {}, projects: {}, ...state() }
      const record = { hasTrustDialogAccepted: true, mcpServers: {}, ...all.projects[box.project] }
      all.projects[box.project] = record
      change(all.mcpServers, record.mcpServers, record)
      box.write({ [file]: JSON.stringify(all, null, 2) })
    },
    share: (mcpServers) => box.write({ '.mcp.json': JSON.stringify({ mcpServers }) }),
    approve: (settings) => box.write({ '.claude/settings.local.json': JSON.stringify(settings) }),
    /** What `doctor` says of each server. */
    standings: () =>
      JSON.parse(box.backstep(['doctor', '--json']).stdout)
        .checks.filter((check) => check.name.startsWith('MCP server'))
        .map((check) => check.detail),
  }
}
