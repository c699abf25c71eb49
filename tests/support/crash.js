// Killing Backstep at its crash points (crates/store/src/crash.rs).
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { backstepBin } from './sandbox.js'

/** Set by `npm run test:long`. */
export const isLong = Boolean(process.env.BACKSTEP_TEST_LONG)

/** Options for node:test. */
export const crashing = {
  skip:
    !fs.readFileSync(backstepBin).includes('BACKSTEP_TEST_CRASH') && 'a release build has no crash points',
}

/**
 * Plays `round(kill)` once to learn the points, and then once for each. `kill(box, args, options)` runs the command that
 * is to die. A short run takes every `stride`th point, and the first of each kind. `kinds` must be among them.
 */
export async function atEveryPoint(t, { kinds, stride = 7 }, round) {
  let [passed, kills] = [[], 0]
  const killAt = (point) => (box, args, options) => {
    const env = { ...options?.env, BACKSTEP_TEST_CRASH: `${point}:${process.pid}` }
    const done = box.backstep(args, { ...options, env })
    passed = [...done.stderr.matchAll(/crash point: (.*)/g)].map(([, name]) => name)
    if (done.signal === 'SIGKILL') kills++
    else assert.equal(done.status, 0, done.stdout + done.stderr)
  }
  await round(killAt(0))
  const points = passed
  for (const kind of kinds)
    assert.ok(
      points.some((name) => name.startsWith(kind)),
      `no point of the kind ${kind}`,
    )
  for (const [at, name] of points.entries()) {
    if (!isLong && (at + 1) % stride !== 0 && points.indexOf(name) !== at) continue
    try {
      await round(killAt(at + 1))
    } catch (cause) {
      throw new Error(`killed at point ${at + 1} of ${points.length} (${passed.at(-1)}): ${cause.message}`, {
        cause,
      })
    }
  }
  assert.ok(kills > 0)
  t.diagnostic(`${kills} kills, of ${points.length} points`)
}
