// Seeded property test: any history of shell work can be walked back, and forward again, run by run.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { isDeepStrictEqual } from 'node:util'
import { expect, files, project } from '../support/project.js'
import { seeded } from '../support/random.js'

function command(pick) {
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

for (let seed = 1; seed <= Number(process.env.BACKSTEP_TEST_SEEDS ?? 12); seed++) {
  test(`seed ${seed}`, (t) => {
    const [box, pick] = [project(t, { git: false }), seeded(seed)]
    const states = [files(box)]
    for (let turn = 0; turn < 6; turn++) {
      // Every turn changes something, so that each has its own undo.
      const steps = [1, 2, 3].map(() => `${command(pick)}; ${command(pick)}`).concat(`touch turn-${turn}`)
      if (process.env.BACKSTEP_TEST_SEEDS) t.diagnostic(steps.join(' | '))
      box.turn(steps)
      states.push(files(box))
      assert.ok(!isDeepStrictEqual(...states.slice(-2)))
    }
    for (const state of states.slice(0, -1).reverse()) {
      expect(box, 0, ['undo', '--yes'])
      assert.deepEqual(files(box), state)
    }
    for (const state of states.slice(1)) {
      expect(box, 0, ['redo', '--yes'])
      assert.deepEqual(files(box), state)
    }
  })
}
