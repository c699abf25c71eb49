// An undo that is done in part says so, and names the command that takes back the rest.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { expect, json, project } from '../support/project.js'

/** Runs each forced undo that `text` suggests. */
function follow(box, text) {
  const commands = [...text.matchAll(/`backstep (undo \w+ --force[^`]*)`/g)]
  assert.notEqual(commands.length, 0, text)
  for (const [, command] of commands) expect(box, 0, [...command.split(' '), '--yes'])
}

function conflicted(t) {
  const box = project(t)
  box.turn(['touch older'])
  box.turn(['rm .env', 'echo agent > README.md; rm -r notes'])
  box.write({ 'README.md': 'mine\n' })
  return box
}

test('after --skip-conflicts, the command given takes back the skipped paths', (t) => {
  const box = conflicted(t)
  follow(box, expect(box, 4, ['undo', '--yes', '--skip-conflicts']))
  assert.equal(box.read('README.md'), '# app\n')
  assert.ok(box.exists('older'))
})

test('the undo key is given that command too', (t) => {
  const box = conflicted(t)
  follow(box, json(box, ['undo', '--yes', '--skip-conflicts'], { status: 4 }).text)
  assert.equal(box.read('README.md'), '# app\n')
})

test('it reaches no further than the action that was named', (t) => {
  const box = conflicted(t)
  follow(box, expect(box, 4, ['undo', json(box, ['log'])[0].id, '--yes', '--skip-conflicts']))
  assert.equal(box.read('README.md'), '# app\n')
  assert.equal(box.exists('.env'), false)
})

test('it reaches no further than the paths that were named', (t) => {
  const box = conflicted(t)
  follow(box, expect(box, 4, ['undo', '--only', 'README.md', '--yes', '--skip-conflicts']))
  assert.equal(box.read('README.md'), '# app\n')
  assert.equal(box.exists('notes'), false)
})

for (const [obstacle, script] of [
  ['a pipe', 'mkfifo README.md'],
  ['a folder that holds a pipe', 'mkdir README.md; mkfifo README.md/pipe'],
]) {
  test(`--force does not claim success when ${obstacle} stays in the way`, (t) => {
    const box = project(t)
    box.turn(['rm README.md .env'])
    box.sh(script)
    const text = expect(box, 4, ['undo', '--yes', '--force'])
    assert.match(text, /Not covered:\n {2}README\.md: /)
    assert.doesNotMatch(text, /give way/)
    assert.ok(box.exists('.env'))
  })
}
