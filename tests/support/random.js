import { createHash } from 'node:crypto'

/** Gives a function that picks from a list, the same way each time for one seed. */
export function seeded(seed) {
  let draws = 0
  return (list) =>
    list[createHash('sha256').update(`${seed}/${draws++}`).digest().readUInt32LE() % list.length]
}

/** A shell command that changes a few paths, which often collide. */
export function randomCommand(pick) {
  const name = () => pick(['a', 'b', 'c d'])
  const place = () =>
    `'${pick([name(), `${name()}/${name()}`, `${name()}/${name()}/${name()}`, 'src', '.env'])}'`
  return pick([
    () => `echo ${pick(['x', 'y', 'z'])} > ${place()}`,
    () => `echo more >> ${place()}`,
    () => `mkdir -p ${place()}`,
    () => `rm -rf ${place()}`,
    () => `mv -T ${place()} ${place()}`,
    () => `cp -a ${place()} ${place()}`,
    () => `ln -sfT ${place()} ${place()}`,
    () => `ln -fT ${place()} ${place()}`,
    () => `chmod ${pick([700, 755, 711])} ${place()}`,
  ])()
}
