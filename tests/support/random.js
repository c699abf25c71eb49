import { createHash } from 'node:crypto'

/** Gives a function that picks from a list, the same way each time for one seed. */
export function seeded(seed) {
  let draws = 0
  return (list) =>
    list[createHash('sha256').update(`${seed}/${draws++}`).digest().readUInt32LE() % list.length]
}
