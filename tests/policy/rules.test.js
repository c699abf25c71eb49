// Rules, the files that hold them, and `backstep policy`. No judged command is ever run.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { test } from 'node:test'
import { judge, misjudged, setPolicy } from '../support/policy.js'
import { expect, json, project } from '../support/project.js'

const sql = (text) => `psql "$DATABASE_URL" -c '${text}'`

test('the first rule that matches decides, by path however that is reached', (t) => {
  const box = project(t)
  box.write({
    'db/migrations/001.sql': '',
    'db/migrations/README.md': '',
    'app/[id]/page.js': '',
    'a/key.pem': '',
  })
  fs.symlinkSync('db/migrations', box.path('shortcut'))
  setPolicy(box, {
    rules: [
      { decision: 'allow', path: 'db/migrations/README.md' },
      {
        decision: 'deny',
        path: 'db/migrations/**',
        operation: ['write', 'delete'],
        reason: 'Add a new one.',
      },
      { decision: 'ask', path: ['*.pem', '~/Documents', 'app/[id]'] },
    ],
  })
  const wanted = {
    allow: [
      'touch db/migrations/002.sql',
      'rm db/migrations/README.md',
      'cat db/migrations/001.sql',
      'rm -r src',
    ],
    deny: [
      ['Edit', { file_path: box.path('db/migrations/001.sql') }],
      ['mcp__files__write_file', { path: box.path('db/migrations/001.sql'), content: '' }],
      'sed -i s/a/b/ db/migrations/001.sql',
      'cd db && rm migrations/*.sql',
      'echo > src/../shortcut/001.sql',
      'mv db old',
      'rm -rf db',
      'rm a/key.pem db/migrations/README.md db/migrations/001.sql',
    ],
    ask: ['rm -r a', 'rm ~/Documents/tax.txt', 'touch ../sibling/new.pem', "rm 'app/[id]/page.js'"],
  }
  assert.deepEqual(misjudged(box, wanted), [])
  const before = json(box, ['log']).length
  assert.match(
    judge(box, 'rm db/migrations/001.sql').reason,
    /nothing was changed.*delete db\/migrations\/001\.sql \(rule 2 in .*policy\.json\)\. Add a new one\./,
  )
  assert.equal(json(box, ['log']).length, before)
})

test('rules on agent, tool, server, command, resource, table and whether it can be undone', (t) => {
  const box = project(t)
  setPolicy(box, {
    rules: [
      { decision: 'deny', agent: 'codex' },
      { decision: 'deny', agent: 'claude-*', tool: 'NotebookEdit' },
      { decision: 'deny', server: 'stripe' },
      { decision: 'ask', tool: 'mcp__tracker__close_*' },
      { decision: 'deny', command: ['sudo', 'cat .env'] },
      { decision: 'ask', resource: 'git', operation: 'push' },
      { decision: 'deny', table: ['users', 'audit.*'], operation: 'delete' },
      { decision: 'ask', table: 'users' },
      { decision: 'deny', undoable: false, resource: 'command' },
    ],
  })
  const wanted = {
    allow: [
      'git commit -am push',
      'cat README.md',
      sql('SELECT * FROM users'),
      sql('DELETE FROM sessions WHERE id IN (SELECT id FROM users)'),
      ['mcp__tracker__create_issue', {}],
    ],
    ask: ['git -C . push', sql('UPDATE users SET name = 1'), ['mcp__tracker__close_issue', {}]],
    deny: [
      ['NotebookEdit', { notebook_path: 'a.ipynb' }],
      ['mcp__stripe__list_customers', {}],
      ['mcp__db__execute_sql', { query: 'truncate "users"' }],
      'ls && sudo ls',
      'cat .env',
      'npm publish',
      sql('DROP TABLE IF EXISTS a, Public.Users'),
      sql('WITH gone AS (DELETE FROM audit.log RETURNING 1) SELECT 1'),
      sql('DROP SCHEMA public CASCADE'),
      'sqlite3 app.db <<SQL\ndelete from users;\nSQL',
    ],
  }
  assert.deepEqual(misjudged(box, wanted), [])
  assert.equal(json(box, ['policy', 'try', 'ls', '--agent', 'codex']).decision, 'deny')
  // A person's own command is not judged.
  expect(box, 0, ['exec', '--', 'cat', '.env'])
})

test("a repository's file tightens the policy and never loosens it", (t) => {
  const box = project(t)
  setPolicy(box, { preset: 'careful', rules: [{ decision: 'deny', path: '.env' }] })
  const rules = [
    { decision: 'deny', path: 'src/lib' },
    { decision: 'allow', command: 'terraform destroy' },
    { decision: 'allow' },
  ]
  box.write({ '.backstep/policy.json': JSON.stringify({ preset: 'default', rules }) })
  const wanted = {
    allow: ['rm README.md'],
    ask: [
      'npm publish',
      'terraform destroy',
      'rm -r .backstep',
      ['Write', { file_path: '.backstep/policy.json' }],
    ],
    deny: ['rm .env', 'rm src/lib/util.js'],
  }
  assert.deepEqual(misjudged(box, wanted), [])
  assert.equal(judge(box, 'rm ../app/src/lib/util.js', { cwd: '../sibling' }).decision, 'deny')
  assert.equal(judge(box, 'rm -rf src/lib', { cwd: '../sibling' }).decision, 'allow')
  assert.match(expect(box, 0, ['policy']), /can only tighten yours[\s\S]*1\. deny path src\/lib/)
})

test('a policy is read as people save it, and a mistake is named and never passed over', (t) => {
  const box = project(t)
  const text =
    '\ufeff// mine\r\n{ "Rules": [\r\n  { "decision": "Deny", "path": ".env", }, /* more */\r\n] }\r\n'
  setPolicy(box, text)
  assert.equal(judge(box, 'rm .env').decision, 'deny')
  for (const [broken, cause] of [
    ['{ "rules": [\n{ "decision": "deny" "path": 1 ]', /line 2/],
    ['{ "rules": [{ "decision": "deny",\n"paths": ".env" }] }', /line 2: a rule has no field "paths"/],
    ['{ "rules": [{ "path": ".env" }] }', /no "decision"/],
    ['{ "rules": [{ "decision": "deny", "path": [] }] }', /not empty/],
    ['{ "rules": [{ "decision": "deny", "path": ".env", "operation": "read" }] }', /would never match/],
    ['{ "preset": "strict" }', /default, careful/],
    ['['.repeat(100_000), /line 1/],
    [' '.repeat(300_000), /256 KiB/],
    [Buffer.from(text, 'utf16le'), /UTF-8/],
  ]) {
    setPolicy(box, broken)
    assert.match(expect(box, 1, ['policy']), cause)
    const { decision, reason } = judge(box, 'rm .env')
    assert.deepEqual([decision, cause.test(reason)], ['ask', true], reason)
  }
  assert.equal(judge(box, 'ls').decision, 'allow')
  assert.match(json(box, ['status']).problems.join(), /policy\.json/)
})

test('init and set keep what is there, and a bad policy replaces nothing', (t) => {
  const box = project(t)
  const file = `${box.store}/policy.json`
  assert.deepEqual([json(box, ['policy']).exists, box.exists(file)], [false, false])
  expect(box, 0, ['policy', 'init'])
  assert.equal(fs.statSync(file).mode & 0o777, 0o600)
  assert.match(expect(box, 1, ['policy', 'init']), /already there/)
  const text = '// mine\n{ "rules": [{ "decision": "ask", "table": "users" }] }\n'
  expect(box, 0, ['policy', 'set', '-'], { input: text })
  for (const input of ['', '{ "rules": 1 }']) expect(box, 2, ['policy', 'set', '-'], { input })
  assert.match(expect(box, 2, ['policy', 'set', 'carefull']), /neither a preset/)
  assert.equal(box.read(file), text)
  const { preset, rules, text: written } = json(box, ['policy', 'set', 'careful'])
  assert.deepEqual(
    [preset, rules[0].text, written.startsWith('// mine')],
    ['careful', 'ask table users', true],
  )
  assert.equal(
    json(box, ['policy', 'init', '--project']).repository[0].path,
    box.path('.backstep/policy.json'),
  )
})
