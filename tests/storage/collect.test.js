// Collection: what goes, in which order, what never does, and that the disk gets its space back.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import fs from 'node:fs'
import { test } from 'node:test'
import { beginCall, configure, expect, files, json, project } from '../support/project.js'
import { bytesOnDisk, MB, passHours } from '../support/store.js'
import { until } from '../support/wait.js'

/** A session of one run that deletes a file of its own. Gives the action and the bytes. */
function lose(box, name, { size = MB, ends = true, cwd = '.' } = {}) {
  const bytes = randomBytes(size)
  box.write({ [`${cwd}/${name}`]: bytes })
  box.turn([`rm ${name}`], { session: name, cwd })
  if (ends) box.hook('SessionEnd', {}, { session: name, cwd })
  return { ...json(box, ['log'], { cwd })[0], name, bytes }
}

function assertRestorable(box, { id, name, bytes }) {
  expect(box, 0, ['undo', id, '--yes'])
  assert.ok(fs.readFileSync(box.path(name)).equals(bytes))
}

const isListed = (box, { id }) =>
  json(box, ['log']).some((action) => action.id === id && action.coverage === 'full')

for (const [flag, value] of [
  ['--max-count', '2'],
  ['--max-size', '2.5MiB'],
  ['--max-age', '150m'],
]) {
  test(`gc ${flag} removes the oldest, and a dry run only says so`, (t) => {
    const box = project(t)
    configure(box, { keep_recent_minutes: 0 })
    const runs = ['a', 'b', 'c', 'd'].map((name) => {
      const run = lose(box, name)
      passHours(box, 1)
      return run
    })
    const size = bytesOnDisk(box)
    // Writing each file is an external edit, which goes with the run that follows it.
    const logged = json(box, ['log'])
    const isAgents = (id) => logged.some(({ run, kind }) => run === id && kind === 'tool')
    const removed = (report) => report.removed.map(({ id }) => id).filter(isAgents)
    assert.deepEqual(removed(json(box, ['gc', flag, value, '--dry-run'])), [runs[0].run, runs[1].run])
    assert.deepEqual(json(box, ['log']), logged)

    assert.deepEqual(removed(json(box, ['gc', flag, value])), [runs[0].run, runs[1].run])
    assert.ok(bytesOnDisk(box) < size - 1.9 * MB)
    expect(box, 0, ['check', '--content'])
    for (const run of runs.slice(2)) assertRestorable(box, run)
  })
}

test('no limit removes what is pinned, live, recent, or the newest snapshot', (t) => {
  const box = project(t)
  const before = files(box)
  const [older, newest] = [1, 2].map(() => json(box, ['snapshot']))
  const [pinned, plain] = [lose(box, 'pinned'), lose(box, 'plain')]
  const live = lose(box, 'live', { ends: false })
  expect(box, 0, ['pin', pinned.id])
  assert.equal(json(box, ['show', pinned.id]).pinned, true)
  passHours(box, 3)
  const recent = lose(box, 'recent')

  expect(box, 2, ['gc', '--max-size', '500'])
  expect(box, 0, ['gc', '--max-age', '1s', '--max-size', '1B', '--max-count', '0'])
  assert.deepEqual([isListed(box, older), isListed(box, plain)], [false, false])
  for (const run of [recent, live, pinned]) assertRestorable(box, run)
  box.sh('rm -r src .env')
  expect(box, 0, ['restore', newest.id, '--yes'])
  assert.deepEqual(files(box), before)
})

test('undo does not pass over a removed run to an older one that is pinned', (t) => {
  const box = project(t)
  const pinned = lose(box, 'pinned')
  lose(box, 'gone')
  expect(box, 0, ['pin', pinned.run])
  passHours(box, 3)
  expect(box, 0, ['gc', '--max-size', '1B'])
  assert.match(expect(box, 4, ['undo', '--yes']), /has been removed/)
  assert.ok(!box.exists('pinned'))
})

test('old history goes by itself', async (t) => {
  const box = project(t)
  const old = lose(box, 'old')
  passHours(box, 24 * 10)
  const younger = lose(box, 'younger')
  expect(box, 0, ['check'])
  assert.ok(isListed(box, old))
  passHours(box, 24 * 5)
  lose(box, 'today')
  await until(() => !isListed(box, old))
  assertRestorable(box, younger)
})

test('rebuildable content goes first, and pushes no history out', (t) => {
  const box = project(t)
  configure(box, { keep_recent_minutes: 0 })
  const old = lose(box, 'old')
  box.write(Object.fromEntries([1, 2, 3, 4].map((at) => [`node_modules/${at}/index.js`, randomBytes(MB)])))
  const newer = lose(box, 'newer')
  assert.ok(bytesOnDisk(box) > 6 * MB)

  const report = json(box, ['gc', '--max-size', '3MiB'])
  assert.deepEqual([report.removed, report.rebuildable_folders], [[], [box.path('node_modules')]])
  assert.ok(bytesOnDisk(box) < 3 * MB)
  expect(box, 0, ['check', '--content'])
  for (const run of [old, newer]) assertRestorable(box, run)
  assert.ok(box.exists('node_modules/4/index.js'))
})

test('a call that is open during a collection keeps what was saved for it', (t) => {
  const box = project(t)
  configure(box, { keep_recent_minutes: 0 })
  const before = files(box)
  const end = beginCall(box, './tool')
  box.sh('rm -r src data .env')
  expect(box, 0, ['gc', '--max-size', '1B', '--max-count', '0'])
  end()
  expect(box, 0, ['undo', '--yes'])
  assert.deepEqual(files(box), before)
})

test('files that were collected with their history are saved again', (t) => {
  const box = project(t)
  configure(box, { keep_recent_minutes: 0 })
  lose(box, 'first')
  expect(box, 0, ['gc', '--max-size', '1B'])
  assert.deepEqual(json(box, ['log']), [])
  const before = files(box)
  box.turn(['./tool; rm -r "$(echo src)"'])
  box.backstep(['undo', '--yes'])
  assert.deepEqual(files(box), before)
})

test('git history in the store survives a collection', (t) => {
  const box = project(t)
  box.sh(
    'git stash -q; git checkout -qb side; git commit -q --allow-empty -m only-here; git checkout -q main',
  )
  box.turn([
    'git branch -D side; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now',
  ])
  box.turn(['rm README.md'])
  expect(box, 0, ['gc'])
  expect(box, 0, ['undo', '--last', '2', '--yes'])
  assert.match(box.sh('git fsck; git log side; git stash show -p').stdout, /only-here[\s\S]*unsaved work/)
})

test('bad limits and ids are refused, and an agent cannot erase history unasked', (t) => {
  const box = project(t)
  assert.match(expect(box, 2, ['gc', '--max-age', 'soon']), /such as 90m/)
  assert.match(expect(box, 1, ['pin', 'nothing']), /nothing/)
  const decision = (command) =>
    box.hook('PreToolUse', { tool_use_id: command, tool_name: 'Bash', tool_input: { command } })
      .hookSpecificOutput?.permissionDecision
  for (const args of ['gc --max-count 0', 'gc --held', 'purge .env', 'purge --all', 'unpin abc']) {
    assert.equal(decision(`backstep ${args}`), 'ask', args)
  }
  assert.equal(decision('backstep gc'), undefined)
})

test('a mistake in the settings does not shorten the history', (t) => {
  const box = project(t)
  configure(box, { keep_days: 365 })
  const [old] = ['a', 'b'].map((name) => lose(box, name, { size: 64 }))
  passHours(box, 24 * 30)
  box.write({ [`${box.store}/config.toml`]: 'keep_days = 365\nexclude = ["*.iso"\n' })
  assert.deepEqual(json(box, ['gc']).removed, [])
  assert.ok(isListed(box, old))
  configure(box, {})
  assert.equal(json(box, ['gc']).removed[0].id, old.run)
})
