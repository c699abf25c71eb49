// Changes that no agent made, and the files of one session.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { expect, json, project } from '../support/project.js'

test('edits between runs are listed as external, in their place, and can be restored from', (t) => {
  const box = project(t)
  box.turn(['echo one > a.txt'])
  box.sh('echo mine >> README.md; rm -r notes; mkdir node_modules; echo x > node_modules/x')
  box.turn(['echo two > b.txt'])

  const [second, external, first] = json(box, ['log'])
  assert.deepEqual([second.agent, external.agent, first.agent], ['claude-code', 'external', 'claude-code'])
  const changes = (id) =>
    json(box, ['diff', id]).map(({ change, path }) => `${change} ${path.slice(box.project.length + 1)}`)
  assert.deepEqual(changes(external.id), ['changed README.md', 'deleted notes', 'deleted notes/ideas.txt'])
  assert.deepEqual(changes(second.id), ['added b.txt'])
  assert.match(expect(box, 0, ['log']), /external edits to README\.md, notes/)
  assert.equal(json(box, ['log', '--path', 'ideas.txt'])[0].id, external.id)
  assert.equal(json(box, ['sessions']).length, 1)

  expect(box, 0, ['undo', '--last', '9', '--yes'])
  assert.deepEqual(
    [box.exists('a.txt'), box.exists('notes'), box.read('README.md')],
    [false, false, '# app\nmine\n'],
  )
  expect(box, 0, ['restore', external.id, 'notes', '--yes'])
  assert.deepEqual([box.exists('notes/ideas.txt'), box.read('README.md')], [true, '# app\nmine\n'])
  expect(box, 0, ['undo', external.id, '--yes'])
  assert.equal(box.read('README.md'), '# app\n')
})

test('within a run, a change to ignored files alone is no entry', (t) => {
  const box = project(t)
  const call = (id) => ({ tool_use_id: id, tool_name: 'Bash', tool_input: { command: 'make' } })
  for (const [id, name] of Object.entries({ a: 'server.log', b: 'README.md', c: 'server.log' })) {
    box.hook('PreToolUse', call(id))
    box.hook('PostToolUse', call(id))
    box.write({ [name]: id })
  }
  assert.deepEqual(
    json(box, ['log']).map(({ summary }) => summary),
    ['make', 'edits to README.md', 'make', 'make'],
  )
})

test('--files gives the sum of what a session did and that still stands', (t) => {
  const box = project(t)
  box.turn([
    'echo x > passing; echo x > kept; rm -r notes; mkdir empty',
    { write: 'README.md', content: 'new' },
  ])
  box.turn(['rm .env'], { session: 'other' })
  box.write({ mine: 'x' })
  box.turn(['rm passing; echo y > kept'])
  box.turn(['rm -r src'])
  expect(box, 0, ['undo', '--yes'])
  assert.equal(
    expect(box, 0, ['log', '--session', 'session-1', '--files']),
    'changed README.md\nadded   empty/ (0 files)\nadded   kept\ndeleted notes/ideas.txt\n',
  )
  assert.deepEqual(json(box, ['log', '--session', 'oth', '--files']), [
    { path: box.path('.env'), kind: 'file', change: 'deleted' },
  ])
  expect(box, 2, ['log', '--files'])
  assert.match(expect(box, 1, ['log', '--session', 'nobody', '--files']), /no session/)
})
