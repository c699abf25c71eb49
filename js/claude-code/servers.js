// Has Backstep wrap the MCP servers that are new since the last start, and swaps them in.
import { send } from './core.js'

/** @import { Client } from './client.d.ts' */

// The client notices an edit to its settings only after a moment, and until then reconnects to the old entry.
const SETTLING_MS = 1500

/**
 * @param {Client} $
 * @param {boolean} isInteractive a reconnect waits for an idle session, and print mode is never idle
 */
export async function catchUp($, isInteractive) {
  const names = (await send($, 'SessionStart', {})).backstep?.reconnect ?? []
  if (!isInteractive) return
  $.clock.after(SETTLING_MS, async () => {
    for (const name of names) {
      await $.command
        .run({ command: 'mcp', args: `reconnect ${name}` })
        .catch(() => $.ui.log(`${name} is wrapped from the next start.`))
    }
  })
}
