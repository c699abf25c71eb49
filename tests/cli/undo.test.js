// Choosing what to undo and redo.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { expect, files, json, project } from '../support/project.js'
import { backstepBin } from '../support/sandbox.js'
import { inTerminal, Terminal } from '../support/terminal.js'

test('each undo goes one run further back, past runs that changed nothing', (t) => {
  const box = project(t)
  box.turn(['rm .env'])
  box.turn(['rm README.md'])
  box.turn(['true; ./no-such-tool'])
  expect(box, 0, ['undo', '--yes'])
  assert.ok(box.exists('README.md') && !box.exists('.env'))
  expect(box, 0, ['undo', '--yes'])
  assert.ok(box.exists('.env'))
  expect(box, 1, ['undo', '--yes'])
  expect(box, 0, ['redo', '--yes'])
  assert.ok(box.exists('README.md') && !box.exists('.env'))
})

test('a dry run, or no terminal and no --yes, shows the plan and changes nothing', (t) => {
  const box = project(t)
  box.turn(['rm -r src; echo x > made'], { prompt: 'clean up' })
  const before = files(box)
  assert.match(
    expect(box, 0, ['undo', '--dry-run']),
    /"clean up".*remove\s+made.*restore\s+src\/ \(2 files\)/s,
  )
  assert.match(expect(box, 2, ['undo']), /--yes/)
  assert.deepEqual(files(box), before)
})

test('at a terminal it asks, and Enter means yes', inTerminal, async (t) => {
  const box = project(t)
  box.turn(['rm .env'])
  const terminal = new Terminal(box, { argv: ['sh', '-c', '"$0" undo; sleep 60', backstepBin] })
  await terminal.see(/Undo this\?/)
  assert.ok(!box.exists('.env'))
  terminal.press('Enter')
  await terminal.see(/Done\./)
  assert.ok(box.exists('.env'))
})

test('one action of a run', (t) => {
  const box = project(t)
  box.turn(['rm .env', 'rm README.md'])
  expect(box, 0, ['undo', json(box, ['log'])[1].id, '--yes'])
  assert.ok(box.exists('.env') && !box.exists('README.md'))
  expect(box, 0, ['undo', '--yes'])
  assert.ok(box.exists('README.md'))
})

test('--only takes one file out of a deleted folder, and the rest can follow', (t) => {
  const box = project(t)
  const before = files(box)
  box.turn(['rm -r src .env'])
  expect(box, 0, ['undo', '--only', 'src/lib/util.js', '--yes'])
  assert.ok(box.exists('src/lib/util.js') && !box.exists('src/app.js') && !box.exists('.env'))
  expect(box, 0, ['undo', '--yes'])
  assert.deepEqual(files(box), before)
})

function builtUpon(t) {
  const box = project(t)
  box.turn(['sed -i "s/^line 2$/first/" src/app.js'])
  box.turn(['sed -i "s/^line 20$/second/" src/app.js; echo x > with-second'])
  box.turn(['rm .env'])
  return [box, json(box, ['log']).at(-1).id]
}

test('later actions that built on it are taken along, and the plan says so', (t) => {
  const [box, id] = builtUpon(t)
  assert.match(expect(box, 0, ['undo', id, '--yes']), /taken along/)
  assert.doesNotMatch(box.read('src/app.js'), /first|second/)
  assert.ok(!box.exists('with-second') && !box.exists('.env'))
})

test('--keep-later merges around them', (t) => {
  const [box, id] = builtUpon(t)
  expect(box, 0, ['undo', id, '--keep-later', '--yes'])
  assert.match(box.read('src/app.js'), /^line 2$.*^second$/ms)
})

test('a plan that was shown is not swapped for another', (t) => {
  const box = project(t)
  box.turn(['rm .env'])
  const { token } = json(box, ['undo', '--dry-run'])
  box.turn(['rm README.md'])
  assert.match(expect(box, 1, ['undo', '--yes', '--expect', token]), /moved on/)
  assert.ok(!box.exists('README.md'))
})

test('commands act on the project that holds the working directory', (t) => {
  const box = project(t)
  box.turn(['rm .env'])
  box.turn(['rm keep.txt'], { cwd: '../sibling', session: 'next-door' })
  expect(box, 0, ['undo', '--yes'], { cwd: 'src/lib' })
  assert.ok(box.exists('.env') && !box.exists('../sibling/keep.txt'))
})

test('mistakes name their cause', (t) => {
  const box = project(t)
  assert.match(expect(box, 1, ['undo', 'nope', '--yes']), /"nope".*backstep log/)
  assert.match(expect(box, 1, ['redo', '--yes']), /Nothing to redo/)
  expect(box, 2, ['undo', '--last', '0'])
  expect(box, 2, ['undo', '--force', '--skip-conflicts'])
})

test('an agent cannot force an undo or switch protection off unasked', (t) => {
  const box = project(t)
  for (const command of ['backstep undo --force --yes', 'cd src && npx backstep pause']) {
    const answer = box.hook('PreToolUse', {
      tool_use_id: command,
      tool_name: 'Bash',
      tool_input: { command },
    })
    assert.equal(answer.hookSpecificOutput.permissionDecision, 'ask')
  }
})
