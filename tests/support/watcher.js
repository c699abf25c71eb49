// A project that the keeper watches.
import assert from 'node:assert/strict'
import { configure, expect, json, project } from './project.js'

export const watching = { skip: process.platform !== 'linux' && 'there is a watcher on Linux only' }

/** Why the last scan was a full one, or null if the watcher helped. */
export const fullScanBecause = (box) => json(box, ['status']).full_scan_because

export const keeperPid = (box) => Number(box.read(`${box.store}/keeper.pid`))

/** Scans until the watcher is in use. */
export function warmUp(box, settings = {}) {
  configure(box, { watch_min_files: 0, ...settings })
  for (const _ of [1, 2]) expect(box, 0, ['snapshot'])
  assert.equal(fullScanBecause(box), null)
  return box
}

export const watchedProject = (t, settings) => warmUp(project(t), settings)

/** Stops the keeper as a stalled machine would, and gives a function that lets it go on. */
export function freezeKeeper(box) {
  const pid = keeperPid(box)
  let isFrozen = true
  const thaw = () => {
    if (isFrozen) process.kill(pid, 'SIGCONT')
    isFrozen = false
  }
  process.kill(pid, 'SIGSTOP')
  box.onRemove(thaw)
  return thaw
}
