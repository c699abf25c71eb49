// When something cannot be saved, the action is marked, the user is told, and undo does not pretend.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { test } from 'node:test'
import { expect, files, json, notices, project, roundTrip } from '../support/project.js'

const noTime = { BACKSTEP_HOOK_SECONDS: '0' }

test('past the deadline, nothing that was not seen is deleted', (t) => {
  const box = project(t)
  box.turn(['rm README.md'])
  box.write({ 'mine/later.txt': 'person\n', 'tool.bin': '\0' })
  assert.match(notices(box.turn(['./tool.bin; true'], { env: noTime })), /protected.*time limit/)
  const [action] = json(box, ['log'])
  assert.notEqual(action.coverage, 'full')
  assert.match(action.reason, /time limit/)
  // It must not fall through to the run before.
  assert.match(expect(box, 4, ['undo', '--yes']), /Not covered/)
  assert.ok(box.exists('mine/later.txt') && !box.exists('README.md'))
  expect(box, 0, ['undo', '--yes'])
  assert.ok(box.exists('README.md'))
})

test('what a command is known to destroy is saved past the usual deadline', (t) => {
  const box = project(t)
  const before = box.manifest('data')
  box.turn(['rm -r data'], { env: noTime })
  expect(box, 4, ['undo', '--yes'])
  assert.deepEqual(box.manifest('data'), before)
})

test('near a full disk the loss is named, and the command still runs', (t) => {
  const box = project(t)
  const answers = box.turn(['rm .env'], { env: { BACKSTEP_MIN_FREE_MB: '4000000000' } })
  assert.match(notices(answers), /disk is nearly full/)
  assert.ok(!box.exists('.env'))
  assert.match(expect(box, 4, ['undo', '--yes']), /\.env: .*disk is nearly full/)
})

test('in the home folder only named paths are saved', (t) => {
  const box = project(t)
  const before = files(box)
  assert.match(notices(box.turn(['./tool; rm Documents/tax.txt'], { cwd: box.home })), /too wide/)
  assert.equal(json(box, ['log'], { cwd: box.home })[0].coverage, 'partial')
  expect(box, 4, ['undo', '--yes'], { cwd: box.home })
  assert.deepEqual(files(box), before)
})

test('while paused, a step is marked and the user is told', (t) => {
  const box = project(t)
  expect(box, 0, ['pause'])
  assert.match(notices(box.turn(['rm README.md'])), /paused/)
  assert.equal(json(box, ['log'])[0].coverage, 'none')
  assert.match(expect(box, 0, ['status']), /paused/)
  expect(box, 0, ['resume'])
  roundTrip(box, ['rm .env'])
})

test('a store that cannot be opened lets the call run, and says so', (t) => {
  const box = project(t)
  fs.writeFileSync(box.store, 'in the way')
  assert.match(notices(box.turn(['rm README.md'])), /may not be undoable/)
})

test('damaged content is never restored', (t) => {
  const box = project(t)
  box.write({ '.env': 'a short text that stays uncompressed' })
  box.turn(['echo agent > .env; rm README.md'])
  for (const name of fs.readdirSync(`${box.store}/packs`)) {
    const pack = `${box.store}/packs/${name}`
    fs.writeFileSync(pack, fs.readFileSync(pack, 'latin1').replace('short text', 'SHORT TEXT'), 'latin1')
  }
  assert.match(expect(box, 4, ['undo', '--yes']), /\.env: .*damaged/)
  assert.equal(box.read('.env'), 'agent\n')
  assert.ok(box.exists('README.md'))
})
