// An undo that is killed midway is reported, and can be finished or reversed.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { test } from 'node:test'
import { expect, files, project } from '../support/project.js'
import { backstepBin } from '../support/sandbox.js'

/** Gives the states before and after a turn whose undo was killed once its first file was back. */
async function crashed(t) {
  for (let attempt = 1; attempt <= 5; attempt++) {
    const box = project(t)
    const names = Array.from({ length: 1500 * attempt }, (_, at) => `bulk/${at}`)
    box.write(Object.fromEntries(names.map((name) => [name, name])))
    const before = files(box)
    box.turn(['rm bulk/* .env; echo agent > src/app.js; echo new > made.txt'])
    const after = files(box)
    const undo = spawn(backstepBin, ['undo', '--yes'], { cwd: box.project, env: box.env, stdio: 'ignore' })
    const giveUp = Date.now() + 60_000
    while (fs.readdirSync(box.path('bulk')).length < 5) assert.ok(Date.now() < giveUp, 'the undo never began')
    undo.kill('SIGKILL')
    await once(undo, 'exit')
    if (/cut short/.test(expect(box, 0, ['status']))) return { box, before, after }
  }
  assert.fail('the undo always ended before it could be killed')
}

test('--resume finishes it, and redo takes it back', async (t) => {
  const { box, before, after } = await crashed(t)
  assert.match(expect(box, 1, ['undo', '--yes']), /--resume/)
  expect(box, 0, ['undo', '--resume'])
  assert.deepEqual(files(box), before)
  expect(box, 0, ['redo', '--yes'])
  assert.deepEqual(files(box), after)
})

test('--abort reverses it, and the run can be undone afresh', async (t) => {
  const { box, before, after } = await crashed(t)
  expect(box, 0, ['undo', '--abort'])
  assert.deepEqual(files(box), after)
  expect(box, 0, ['undo', '--yes'])
  assert.deepEqual(files(box), before)
})
