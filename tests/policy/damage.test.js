// Damage notices: what earns one, what it says, and what stays quiet.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { deleter, textOf } from '../support/mcp.js'
import { configure, expect, files, notices, project } from '../support/project.js'

const many = (folder, ending = 'txt') =>
  Object.fromEntries(
    Array.from({ length: 25 }, (_, at) => [`${folder}/${at}.${ending}`, `${folder} ${at}\n`]),
  )

test('a loss is told to the user and the model at once, in one line, and its way back works', (t) => {
  const box = project(t)
  box.write({ ...many('data/photos'), 'tidy.sh': 'rm -r data/photos; exit 1' })
  box.sh('git add tidy.sh && git commit -qm tidy')
  const before = files(box)
  for (const [step, loss] of [
    ['rm -r data/photos', /deleted 25 files in data\/photos\./],
    ['sh tidy.sh', /deleted 25 files/],
    [': > README.md', /emptied README\.md\./],
    [{ write: 'src/lib/util.js', content: '' }, /emptied src\/lib\/util\.js\./],
    ['git reset -q --hard', /discarded uncommitted work in src\/app\.js\./],
    ['git checkout -- src', /discarded uncommitted work in src\/app\.js\./],
    ['git clean -qfd', /discarded uncommitted work in notes\/ideas\.txt\./],
    ['rm .env notes/*', /discarded uncommitted work in \.env, notes\/ideas\.txt\./],
    ['rm -rf .git', /deleted the git repository/],
  ]) {
    const answers = box.turn([step])
    const [told, { systemMessage, hookSpecificOutput }] = [notices(answers), answers[2]]
    assert.match(told, loss)
    assert.deepEqual([told, told.includes('\n')], [systemMessage, false])
    assert.match(hookSpecificOutput.additionalContext, loss)
    expect(box, 0, ['undo', told.match(/`backstep undo (\w+)`/)[1], '--yes'])
    assert.deepEqual(files(box), before)
  }
  assert.match(notices(box.turn(['git stash -q', 'git stash drop -q'])), /^[^\n]*dropped a stash[^\n]*$/)
  assert.match(expect(box, 0, ['exec', '--', 'rm', '-r', 'data']), /deleted 26 files in data/)
})

test('a file that another session sees half-written is no loss', (t) => {
  const box = project(t)
  const call = { tool_use_id: 'call', tool_name: 'Bash', tool_input: { command: 'tee README.md' } }
  box.hook('PreToolUse', call)
  box.write({ 'README.md': '' })
  box.turn(['./unknown-tool || true'], { session: 'other' })
  box.write({ 'README.md': '# rewritten\n' })
  assert.deepEqual(box.hook('PostToolUse', call), {})
})

test('rows that leave a SQLite file are counted', (t) => {
  const box = project(t)
  const sql = (text) => `python3 -c "import sqlite3; sqlite3.connect('data/app.db').executescript('${text}')"`
  const rows = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 150) SELECT i FROM n'
  box.sh(sql(`CREATE TABLE items AS ${rows}`))
  assert.equal(notices(box.turn([sql('DELETE FROM items WHERE i < 6')])), '')
  assert.match(notices(box.turn([sql('DELETE FROM items WHERE i > 10')])), /deleted 140 rows from items/)
  assert.match(notices(box.turn([sql('DROP TABLE items')])), /dropped items with 5 rows/)
})

test('builds, installs and everyday work stay quiet', (t) => {
  const box = project(t)
  box.write({
    ...many('node_modules/left-pad', 'js'),
    ...many('dist', 'js'),
    ...many('objects', 'o'),
    ...many('public/assets', 'css'),
    ...many('docs', 'md'),
    'debug.log': 'lines\n',
  })
  box.sh('git add docs && git commit -qm docs')
  const steps = [
    'rm -rf node_modules && mkdir -p node_modules/left-pad && echo new > node_modules/left-pad/index.js',
    'rm -rf dist objects/*.o',
    'rm public/assets/* && for n in $(seq 25); do echo "$n" > public/assets/hash-$n.css; done',
    ': > debug.log',
    'mkdir data/report && for n in $(seq 25); do echo "$n" > data/report/$n.html; done',
    'rm -r data/report',
    'git clone -q . "$TMPDIR/copy"',
    'rm -rf "$TMPDIR/copy"',
    'mv docs manual && git add -A docs manual && git commit -qm move',
    'git stash -qu',
    'git checkout -q HEAD~2',
    'git checkout -q main',
    'git stash pop -q',
    'gzip notes/ideas.txt',
    'gunzip notes/ideas.txt.gz',
    'echo try > scratch.py',
    'rm scratch.py README.md',
    'git restore README.md',
    "sed -i 's/line 1$/first/' src/app.js",
    { write: 'notes/ideas.txt', content: 'rewritten\n' },
    'git commit -qam work',
  ]
  const answers = box.turn(steps)
  assert.deepEqual(
    answers.filter((answer) => Object.keys(answer).length > 0),
    [],
  )
  configure(box, { damage_files: 0 })
  assert.equal(notices(box.turn(['rm -r manual .env'])), '')
})

test('without hooks, the notice comes with the result, and a name cannot break its line', async (t) => {
  const box = project(t)
  box.write({ ...many('a\nb\x1b[2J'), 'one.txt': '' })
  const remove = await deleter(box)
  assert.equal(textOf(await remove('one.txt')), 'deleted')
  assert.match(
    textOf(await remove('a\nb\x1b[2J')),
    /^deleted\nBackstep: delete_path deleted 25 files in a\?b\?\[2J\. .*$/,
  )
})
