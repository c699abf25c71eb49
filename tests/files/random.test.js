// Seeded property test: any history of shell work can be walked back, and forward again, run by run.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { isDeepStrictEqual } from 'node:util'
import { expect, files, project } from '../support/project.js'
import { randomCommand, seeded } from '../support/random.js'

for (let seed = 1; seed <= Number(process.env.BACKSTEP_TEST_SEEDS ?? 12); seed++) {
  test(`seed ${seed}`, (t) => {
    const [box, pick] = [project(t, { git: false }), seeded(seed)]
    const states = [files(box)]
    for (let turn = 0; turn < 6; turn++) {
      // Every turn changes something, so that each has its own undo.
      const steps = [1, 2, 3]
        .map(() => `${randomCommand(pick)}; ${randomCommand(pick)}`)
        .concat(`touch turn-${turn}`)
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
