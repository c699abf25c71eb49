// A person goes on working after the agent. Undo keeps that work, or changes nothing.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { expect, files, json, numbered, project } from '../support/project.js'

test('files that the agent did not touch stay as the person left them', (t) => {
  const box = project(t)
  box.turn(['./unknown-tool; rm .env'])
  box.sh('echo mine >> README.md; echo new > src/mine.js; rm notes/ideas.txt')
  const { 'work/app/.env': gone, ...theirs } = files(box)
  assert.equal(gone, undefined)
  expect(box, 0, ['undo', '--yes'])
  const { 'work/app/.env': back, ...rest } = files(box)
  assert.ok(back)
  assert.deepEqual(rest, theirs)
})

test('an edit between two calls of one run is not the agent’s', (t) => {
  const box = project(t)
  box.turn(['./unknown-tool; rm .env'])
  box.sh('echo mine >> README.md')
  box.turn(['./unknown-tool; rm -r data'])
  expect(box, 0, ['undo', '--last', '2', '--yes'])
  assert.equal(box.read('README.md'), '# app\nmine\n')
  assert.ok(box.exists('.env') && box.exists('data/users.csv'))
})

for (const ending of ['\n', '\r\n']) {
  test(`an edit to other lines is merged, with ${JSON.stringify(ending)} line ends`, (t) => {
    const box = project(t)
    const text = numbered(30).replaceAll('\n', ending)
    box.write({ 'src/app.js': text })
    box.turn(['sed -i "s/^line 3\\b/agent/" src/app.js'])
    box.sh('sed -i "s/^line 25/person/" src/app.js')
    assert.match(expect(box, 0, ['undo', '--yes']), /merge\s+src\/app\.js/)
    assert.equal(box.read('src/app.js'), text.replace('line 25', 'person'))
  })
}

const conflicts = {
  'the same line': ['sed -i "s/^line 3$/agent/" src/app.js', 'sed -i s/agent/person/ src/app.js'],
  'a binary file': ['printf "a\\0b" > src/app.js', 'printf "\\0c" >> src/app.js'],
  'a file made again': ['rm src/app.js', 'echo person > src/app.js'],
  'a new file, then edited': ['echo agent > made.js', 'echo person >> made.js'],
  'a file that became a folder': [
    'echo agent > src/app.js',
    'rm src/app.js; mkdir src/app.js; touch src/app.js/x',
  ],
}

for (const [name, [agent, person]] of Object.entries(conflicts)) {
  test(`${name}: a conflict, until forced, and then redo gives the person’s work back`, (t) => {
    const box = project(t)
    const start = files(box)
    box.turn([`${agent}; rm .env`])
    box.sh(person)
    const theirs = files(box)
    assert.match(expect(box, 3, ['undo', '--yes']), /Nothing was changed/)
    assert.deepEqual(files(box), theirs)
    expect(box, 0, ['undo', '--yes', '--force'])
    assert.deepEqual(files(box), start)
    expect(box, 0, ['redo', '--yes'])
    assert.deepEqual(files(box), theirs)
  })
}

test('--skip-conflicts does the rest, and names what it left', (t) => {
  const box = project(t)
  box.turn(['echo agent > README.md; rm .env'])
  box.write({ 'README.md': 'person\n' })
  const report = json(box, ['undo', '--yes', '--skip-conflicts'], { status: 4 })
  assert.deepEqual(
    report.conflicts.map((conflict) => conflict.path),
    [box.path('README.md')],
  )
  assert.equal(box.read('README.md'), 'person\n')
  assert.ok(box.exists('.env'))
})

test('forcing what was skipped leaves alone what had come back and was edited since', (t) => {
  const box = project(t)
  box.turn(['echo agent > README.md; rm .env'])
  const [{ id }] = json(box, ['log'])
  box.write({ 'README.md': 'person\n' })
  expect(box, 4, ['undo', '--yes', '--skip-conflicts'])
  box.write({ '.env': 'newer\n' })
  expect(box, 0, ['undo', id, '--yes', '--force'])
  assert.deepEqual([box.read('README.md'), box.read('.env')], ['# app\n', 'newer\n'])
})

test('a person’s file keeps the agent’s new folder alive', (t) => {
  const box = project(t)
  box.turn(['mkdir made && echo agent > made/a'])
  box.write({ 'made/mine': 'person\n' })
  expect(box, 0, ['undo', '--yes'])
  assert.equal(box.read('made/mine'), 'person\n')
  assert.ok(!box.exists('made/a'))
})

test('a file that the person already put back is no conflict', (t) => {
  const box = project(t)
  box.turn(['rm README.md .env'])
  box.sh('git checkout -q README.md')
  expect(box, 0, ['undo', '--yes'])
  assert.ok(box.exists('.env'))
})

test('undoing an action twice is harmless', (t) => {
  const box = project(t)
  box.turn(['echo agent > README.md; rm .env'])
  const [{ id }] = json(box, ['log'])
  expect(box, 0, ['undo', id, '--yes'])
  box.sh('echo person >> README.md')
  const before = files(box)
  assert.match(expect(box, 1, ['undo', id, '--yes']), /already undone/)
  assert.deepEqual(files(box), before)
})
