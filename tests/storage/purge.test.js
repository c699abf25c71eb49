// `purge` erases saved bytes for good, and `check` finds those that were lost by accident.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import fs from 'node:fs'
import { test } from 'node:test'
import { expect, json, project, roundTrip } from '../support/project.js'
import { storeHolds } from '../support/store.js'

test('every version of a file is erased, and the rest of history stays', (t) => {
  const box = project(t)
  const versions = [randomBytes(64), randomBytes(64)]
  box.write({ 'data/key': versions[0] })
  expect(box, 0, ['pin', json(box, ['snapshot']).id])
  box.write({ 'data/key': versions[1] })
  box.turn(['rm -r data'])
  assert.ok(versions.every((bytes) => storeHolds(box, bytes)))

  assert.equal(json(box, ['purge', 'data/key']).versions, 2)
  assert.ok(!versions.some((bytes) => storeHolds(box, bytes)))
  expect(box, 0, ['check', '--content'])
  assert.match(expect(box, 4, ['undo', '--yes']), /data\/key: .*erased/)
  assert.ok(box.exists('data/users.csv') && !box.exists('data/key'))
})

test('a copy under another name is pointed out, and the file on disk is left', (t) => {
  const box = project(t)
  box.turn(['cp .env backup'])
  assert.match(expect(box, 4, ['purge', '.env']), /still saved[\s\S]*backup[\s\S]*still on disk/)
  expect(box, 0, ['purge', 'backup'])
  assert.ok(!storeHolds(box, 'very-secret-value') && box.exists('.env'))
  assert.match(expect(box, 1, ['purge', 'never-there']), /nothing is saved/)
  roundTrip(box, ['rm .env'])
})

test('purge --all leaves no content, prompt or command, and protection goes on', (t) => {
  const box = project(t)
  box.turn(['rm .env # a telling command'], { prompt: 'a telling prompt' })
  box.write({ [`${box.store}/scratch/sqlite-a1b2c3/copy`]: 'telling rows, left by a kill' })
  expect(box, 0, ['purge', '--all'])
  assert.deepEqual(json(box, ['log', '--all']), [])
  for (const text of ['very-secret-value', 'telling']) assert.ok(!storeHolds(box, text), text)
  roundTrip(box, ['rm -r src'])
})

test('check finds a missing pack by the structure, and a flipped byte by the content', (t) => {
  const box = project(t)
  box.turn(['rm .env'])
  const [{ id }] = json(box, ['log'])
  const packs = fs.readdirSync(`${box.store}/packs`).map((name) => `${box.store}/packs/${name}`)
  for (const pack of packs) {
    fs.writeFileSync(pack, fs.readFileSync(pack, 'latin1').replace('very-secret', 'VERY-secret'), 'latin1')
  }
  expect(box, 0, ['check'])
  const { damaged } = json(box, ['check', '--content'], { status: 1 })
  assert.deepEqual(damaged, [{ action: id, count: 1, paths: [box.path('.env')] }])

  for (const pack of packs) fs.rmSync(pack)
  assert.match(expect(box, 1, ['check']), /store is damaged/)
  roundTrip(box, ['rm -r src'])
})
