// Has Backstep wrap the MCP servers that are new since the last start, and swaps them in.
import { send } from './core.js'

/** @import { Client } from './client.d.ts' */

/**
 * @param {Client} $
 * @param {boolean} isInteractive print mode has no pause before its first call, which a reconnect could cut off
 */
export async function catchUp($, isInteractive) {
  const names = (await send($, 'SessionStart', {})).backstep?.reconnect ?? []
  if (!isInteractive) return
  // The client runs no command from inside a hook.
  $.clock.after(0, async () => {
    for (const name of names) {
      await $.command
        .run({ command: 'mcp', args: `reconnect ${name}` })
        .catch(() => $.ui.log(`${name} is wrapped from the next start.`))
    }
  })
}
