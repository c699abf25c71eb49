import { setTimeout as sleep } from 'node:timers/promises'

/**
 * Polls until `condition` gives something truthy, and returns that. The limit is generous because it only
 * matters when a test fails; `describe` then says what never happened.
 */
export async function until(condition, describe = () => String(condition), limitMs = 60_000) {
  const deadline = Date.now() + limitMs
  for (;;) {
    const value = await condition()
    if (value) return value
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${describe()}`)
    await sleep(50)
  }
}
