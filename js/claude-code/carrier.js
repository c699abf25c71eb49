// Makes Backstep's own calls to MCP servers that only the client is connected to; see `mcp/src/carrier.rs`.
import { SAFE_FOLDER } from './core.js'
import { EXECUTABLE } from './installed.js'

/**
 * @import { Client } from './client.d.ts'
 * @typedef {{ id: number, server: string, tool: string, args: Record<string, unknown> }} Request
 */

/**
 * Resolves once calls can be carried, or once it is clear that they cannot. Steps that needed one say so.
 * @param {Client} $
 * @returns {Promise<void>}
 */
export function startCarrier($) {
  return new Promise(
    (ready) =>
      void carry($, ready)
        .catch(() => {})
        .finally(ready),
  )
}

/**
 * @param {Client} $
 * @param {() => void} ready
 */
async function carry($, ready) {
  const { token } = await $.process.open({
    argv: [EXECUTABLE, 'carry', await $.session.root()],
    cwd: SAFE_FOLDER,
  })
  let unread = ''
  for (
    let piece = await $.process.read({ token });
    !('exit' in piece);
    piece = await $.process.read({ token })
  ) {
    if (piece.stream !== 'stdout') continue
    const lines = (unread + piece.text).split('\n')
    unread = lines.pop() ?? ''
    for (const message of lines.map((line) => JSON.parse(line))) {
      if (message.ready) ready()
      else if (message.notice) $.ui.log(message.notice)
      else {
        call($, message)
          .then((answer) =>
            $.process.send({ token, text: `${JSON.stringify({ id: message.id, ...answer }, whole)}\n` }),
          )
          .catch(() => {})
      }
    }
  }
}

/**
 * @param {Client} $
 * @param {Request} request
 */
async function call($, { server, tool, args }) {
  const prefix = `mcp__${server}__`
  const tools = await $.tool.list().catch(() => [])
  if (!tools.some(({ name }) => name.startsWith(prefix))) {
    return { failure: { not_sent: `Claude Code is not connected to ${server}` } }
  }
  if (!tools.some(({ name }) => name === prefix + tool.replace(/[^\w-]/g, '_'))) {
    return { failure: { refused: `${server} has no tool ${tool}` } }
  }
  return $.mcp.call(server, tool, args).then(
    (result) => ({ result }),
    (error) => ({ failure: { unknown: String(error) } }),
  )
}

/**
 * Half of a surrogate pair is not valid text to the executable.
 * @param {string} _
 * @param {unknown} value
 */
function whole(_, value) {
  return typeof value === 'string' ? value.replace(/\p{Surrogate}/gu, '\ufffd') : value
}
