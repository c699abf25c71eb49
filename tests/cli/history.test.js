// Reading history: log, show, sessions, diff and status.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { test } from 'node:test'
import { expect, json, numbered, project } from '../support/project.js'
import { backstepBin } from '../support/sandbox.js'

test('log lists runs under their prompts, and its JSON has the promised fields', (t) => {
  const box = project(t)
  box.turn(['rm .env', 'echo x > made; echo y > README.md'], { prompt: 'clean up' })
  const text = expect(box, 0, ['log'])
  for (const line of [/clean up/, /deleted \.env/, /added\s+made/, /changed README\.md/, /backstep undo/])
    assert.match(text, line)
  const [newest, oldest] = json(box, ['log'])
  const { id, run, time, ...rest } = oldest
  assert.deepEqual(
    ['session', 'agent', 'tool', 'summary', 'status', 'coverage', 'reason'].map((field) => rest[field]),
    ['session-1', 'claude-code', 'Bash', 'rm .env', 'done', 'full', undefined],
  )
  assert.ok(Date.parse(time) > 0 && run === newest.run && id !== newest.id)
  assert.equal(json(box, ['log', '-n', '1']).length, 1)
  assert.deepEqual(json(box, ['log'], { cwd: '../sibling' }), [])
  assert.equal(json(box, ['log', '--all'], { cwd: '../sibling' }).length, 2)
})

test('log --path finds a file that went with its folder, by its name alone, and the way back works', (t) => {
  const box = project(t)
  box.turn(['rm -r src'])
  box.turn(['rm .env'])
  const [, words] = expect(box, 0, ['log', '--path', 'util.js']).match(/backstep (restore .*)/)
  expect(box, 0, [...words.split(' '), '--yes'])
  assert.ok(box.exists('src/lib/util.js') && !box.exists('src/app.js'))
})

test('show and sessions', (t) => {
  const box = project(t)
  box.turn(['rm -r src'], { prompt: 'first prompt' })
  const [{ id, run }] = json(box, ['log'])
  assert.match(expect(box, 0, ['show', id]), /rm -r src.*first prompt.*deleted src\/ \(2 files\)/s)
  assert.equal(json(box, ['show', run]).actions[0].id, id)
  assert.deepEqual(
    json(box, ['sessions']).map((session) => [session.id, session.first_prompt]),
    [['session-1', 'first prompt']],
  )
  assert.equal(json(box, ['status']).actions, 1)
})

test('diff shows lines, and masks secrets unless asked', (t) => {
  const box = project(t)
  box.turn(['sed -i "s/^line 2$/agent/" src/app.js; echo API_KEY=another-secret > .env'])
  const text = expect(box, 0, ['diff'])
  assert.match(text, /^-line 2\n\+agent$/m)
  assert.match(text, /API_KEY/)
  assert.doesNotMatch(text, /very-secret|another-secret/)
  assert.match(expect(box, 0, ['diff', '--reveal', '--path', '.env']), /very-secret-value/)
  assert.equal(json(box, ['diff', '--path', 'src']).length, 1)
})

test('secrets in commands and prompts never reach the journal', (t) => {
  const box = project(t)
  const token = `ghp_${'a1B2'.repeat(9)}`
  box.turn([`PGPASSWORD=hunter2pass ./tool postgres://u:s3cretpw@localhost/db --token ${token}; rm .env`], {
    prompt: `use ${token}`,
  })
  assert.match(json(box, ['log'])[0].summary, /postgres:\/\/u:/)
  for (const name of fs.readdirSync(box.store).filter((name) => name.startsWith('journal')))
    assert.doesNotMatch(fs.readFileSync(`${box.store}/${name}`, 'latin1'), /hunter2pass|s3cretpw|ghp_a1B2/)
})

test('names, prompts and contents cannot drive the terminal', (t) => {
  const box = project(t)
  box.write({ '\x1b]0;name\x07': '\x1b[2Jcontent\n' })
  box.turn(['rm ./*name*'], { prompt: '\x1b[31mprompt' })
  const [{ id }] = json(box, ['log'])
  for (const args of [['log'], ['show', id], ['diff'], ['sessions'], ['undo', '--dry-run']]) {
    const text = expect(box, 0, args, { env: { CLICOLOR_FORCE: '1' } })
    for (const raw of ['\x1b]0;', '\x07', '\x1b[2J', '\x1b[31mprompt']) assert.ok(!text.includes(raw), text)
  }
})

test('output into a closed pipe ends quietly', (t) => {
  const box = project(t)
  box.write({ long: numbered(50_000) })
  box.turn(['rm long'])
  assert.equal(box.run('sh', ['-c', '"$0" diff | head -1', backstepBin]).stderr, '')
})
