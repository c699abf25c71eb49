// What the settings leave out is not stored, and its loss is never passed over in silence.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { test } from 'node:test'
import { configure, expect, json, notices, project, roundTrip } from '../support/project.js'
import { bytesOnDisk, MB, storeHolds } from '../support/store.js'

test('excluded paths are not stored, save those that are included', (t) => {
  const box = project(t)
  const [video, kept] = [randomBytes(64), randomBytes(64)]
  box.write({ 'media/a.mp4': video, 'media/keep.mp4': kept, 'cache/deep/b': video })
  configure(box, { exclude: ['*.mp4', '/cache/'], include: ['media/keep.mp4'] })
  assert.equal(notices(box.turn(['rm README.md'])), '')
  assert.ok(!storeHolds(box, video) && storeHolds(box, kept))

  assert.match(notices(box.turn(['rm -r media cache'])), /setting `exclude`/)
  assert.match(expect(box, 4, ['undo', '--yes']), /a\.mp4: .*`exclude`/)
  assert.ok(box.exists('media/keep.mp4') && !box.exists('media/a.mp4'))
})

test('an undo deletes nothing in an excluded folder', (t) => {
  const box = project(t)
  configure(box, { exclude: ['data'] })
  box.turn(['rm README.md'])
  configure(box, {})
  box.turn(['rm .env'])
  expect(box, 0, ['undo', '--last', '2', '--yes'])
  assert.ok(box.exists('data/users.csv') && box.exists('README.md'))
})

test('undoing the move of an excluded folder does not remove its only copy', (t) => {
  const box = project(t)
  configure(box, { exclude: ['/data/'] })
  box.turn(['echo new > fresh.txt', 'mv data moved && mv README.md moved'])
  assert.match(expect(box, 4, ['undo', '--yes']), /moved\/users\.csv: .*may have been moved here from data/)
  assert.equal(box.read('moved/users.csv'), 'id,name\n1,first\n')
  assert.ok(box.exists('README.md') && !box.exists('moved/README.md'))
})

test('secret files can be left out', (t) => {
  const box = project(t)
  configure(box, { save_secrets: false })
  assert.equal(notices(box.turn(['rm README.md'])), '')
  assert.match(notices(box.turn(['rm .env'])), /save_secrets/)
  assert.ok(!storeHolds(box, 'very-secret-value'))
  assert.notEqual(json(box, ['log'])[0].coverage, 'full')
})

test('a file over the cap for one file is marked', (t) => {
  const box = project(t)
  box.write({ 'data/large.bin': randomBytes(2 * MB) })
  configure(box, { max_file_mb: 1 })
  assert.match(notices(box.turn(['rm -r data'])), /max_file_mb/)
  assert.ok(bytesOnDisk(box) < MB)
  expect(box, 4, ['undo', '--yes'])
  assert.ok(box.exists('data/users.csv'))
})

test('a project larger than the store keeps its source covered, and says what is not', (t) => {
  const box = project(t)
  box.write({ 'data/large.bin': randomBytes(6 * MB) })
  configure(box, { max_store_mb: 4 })
  assert.match(notices(box.turn(['./tool; rm src/app.js'])), /large\.bin.*max_store_mb/)
  assert.ok(bytesOnDisk(box) < 4 * MB)
  box.backstep(['undo', '--yes'])
  assert.match(box.read('src/app.js'), /unsaved work/)
})

test('a bad setting is reported with its place, and protection goes on', (t) => {
  const box = project(t)
  configure(box, { keep_days: 3, max_store_mb: 'lots', protect: ['Documents'] })
  const told = notices(box.turn([]))
  assert.match(told, /config\.toml, line 2: max_store_mb must be a whole number/)
  assert.match(told, /line 3: protect takes folders/)
  const { limits } = json(box, ['status'])
  assert.deepEqual([limits.keep_days, limits.max_store_bytes], [3, 5120 * MB])
  roundTrip(box, ['rm .env'])
})

test('a settings file that does not parse still keeps secrets out', (t) => {
  const box = project(t)
  box.write({ [`${box.store}/config.toml`]: 'save_secrets = false\r\nkeep_days = 3\r\nexclude = ["x"\r\n' })
  assert.match(notices(box.turn(['rm .env README.md'])), /line 3.*only for what it leaves out/)
  expect(box, 4, ['undo', '--yes'])
  assert.deepEqual([box.exists('.env'), box.exists('README.md')], [false, true])
})

test('settings in another encoding, or of absurd size, are named', (t) => {
  const box = project(t)
  box.write({ [`${box.store}/config.toml`]: Buffer.from('# caf\xe9\nsave_secrets = false\n', 'latin1') })
  assert.match(notices(box.turn([])), /config\.toml.*save it as UTF-8/)
  assert.equal(json(box, ['config']).save_secrets, false)
  box.write({ [`${box.store}/config.toml`]: `a = [${'1,'.repeat(MB)}]` })
  assert.match(notices(box.turn([])), /config\.toml.*over 1 MiB/)
})
