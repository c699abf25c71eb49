// Undo rules from outside: an SDK client, the real wrapper, and a tracker whose state the test can see.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { Ajv2020 } from 'ajv/dist/2020.js'
import { connectRaw, wrap } from '../support/mcp.js'
import { expect, json } from '../support/project.js'
import { repository, sandbox } from '../support/sandbox.js'
import { exampleRules, tracker } from '../support/tracker.js'
import { until } from '../support/wait.js'

const ownRules = '../../.backstep/rules.json'
const closing = (number) => ({ tool: 'close_issue', args: { repo: '{{args.repo}}', number } })
const rules = (...list) => JSON.stringify({ rules: list }, null, 1)

async function start(t, options) {
  const box = sandbox(t)
  const issues = tracker(box)
  return { box, issues, client: await issues.connect(options) }
}

for (const source of ['--rules', 'BACKSTEP_RULES', 'rules.json']) {
  test(`a rule from ${source} calls the opposite, with its values' types, once`, async (t) => {
    const box = sandbox(t)
    const [issues, file] = [tracker(box), box.path(source === 'rules.json' ? ownRules : 'mine.json')]
    box.write({
      [file]: rules({ server: 'tracker', tool: 'create_issue', inverse: closing('{{result.number}}') }),
    })
    const client = await issues.connect({
      flags: source === '--rules' ? [source, file] : [],
      env: source === 'BACKSTEP_RULES' ? { [source]: file } : {},
    })
    await client.call('create_issue', { title: 'oops' })
    const [action] = json(box, ['log'])
    assert.deepEqual(
      [action.tool, action.agent, action.coverage],
      ['create_issue', 'test-client 1.0.0', 'full'],
    )
    assert.match(expect(box, 0, ['show', action.id]), /an undo rule \(.*line 3\)/)
    assert.match(expect(box, 0, ['undo', '--dry-run']), /call\s+tracker close_issue/)
    expect(box, 0, ['undo', '--yes'])
    expect(box, 1, ['undo', action.id, '--yes'])
    assert.deepEqual(issues.writes('close_issue'), [
      { name: 'close_issue', args: { repo: 'app', number: 2 } },
    ])
  })
}

test('without a rule for the opposite, redo repeats the call, and the next undo follows the new id', async (t) => {
  const { box, issues, client } = await start(t)
  await client.call('create_issue', { title: 'oops' })
  for (const verb of ['undo', 'redo', 'undo']) expect(box, 0, [verb, '--yes'])
  assert.deepEqual(
    issues.writes('close_issue').map(({ args }) => args.number),
    [2, 3],
  )
})

test('an update goes back around other people’s changes, and redo too', async (t) => {
  const { box, issues, client } = await start(t)
  await client.call('update_issue', { number: 1, labels: ['b'] })
  assert.match(expect(box, 0, ['diff']), /^-\s+"a"\n\+\s+"b"$/m)
  issues.edit((state) => Object.assign(state.issues[1], { title: 'theirs', labels: ['b', 'c'] }))
  expect(box, 0, ['undo', '--yes'])
  assert.deepEqual(issues.state().issues[1], { title: 'theirs', labels: ['c', 'a'], open: true })
  expect(box, 0, ['redo', '--yes'])
  assert.deepEqual(issues.state().issues[1], { title: 'theirs', labels: ['b', 'c'], open: true })
})

test('a change to the same field is a conflict; forcing it can be redone', async (t) => {
  const { box, issues, client } = await start(t)
  const title = () => issues.state().issues[1].title
  await client.call('update_issue', { number: 1, title: 'agent' })
  await client.call('create_issue', { title: 'more' })
  issues.edit((state) => Object.assign(state.issues[1], { title: 'theirs' }))
  assert.match(expect(box, 3, ['undo', '--yes']), /changed since \(its `title`\)/)
  assert.deepEqual([title(), issues.writes('close_issue')], ['theirs', []])
  expect(box, 0, ['undo', '--yes', '--force'])
  assert.equal(title(), 'first')
  expect(box, 0, ['redo', '--yes'])
  assert.equal(title(), 'theirs')
})

test('later calls on the same subject are taken along, newest first', async (t) => {
  const { box, issues, client } = await start(t)
  for (const title of ['second', 'third']) await client.call('update_issue', { number: 1, title })
  await client.call('create_issue', { title: 'unrelated' })
  assert.match(expect(box, 0, ['undo', json(box, ['log']).at(-1).id, '--yes']), /taken along/)
  assert.deepEqual([issues.state().issues[1].title, issues.state().issues[2].open], ['first', true])
})

test('of two calls sent together, each is saved against what the one before it left', async (t) => {
  const { box, issues, client } = await start(t)
  issues.edit((state) => Object.assign(state, { slow: 'update_issue' }))
  await Promise.all(['second', 'third'].map((title) => client.call('update_issue', { number: 1, title })))
  expect(box, 0, ['undo', json(box, ['log'])[0].id, '--yes'])
  assert.equal(issues.state().issues[1].title, 'second')
})

test('a check that failed after the call does not pass for one that found no change', async (t) => {
  const { box, issues, client } = await start(t, { flags: [] })
  const check = { tool: 'get_issue', args: { number: '{{result.number}}' }, keep: '{{read.title}}' }
  box.write({ [ownRules]: rules({ tool: 'create_issue', check, inverse: closing('{{result.number}}') }) })
  issues.edit((state) => Object.assign(state, { refuse: 'get_issue' }))
  await client.call('create_issue', { title: 'x' })
  issues.edit((state) => delete state.refuse)
  assert.match(expect(box, 3, ['undo', '--yes']), /could not be read after the call/)
})

test('one call for each item; after a refusal, only the rest is sent', async (t) => {
  const { box, issues, client } = await start(t)
  await client.call('import_issues', { titles: ['x', 'y'], dry_run: true })
  assert.deepEqual(json(box, ['log']), [])
  await client.call('import_issues', { titles: ['x', 'y'] })
  issues.edit((state) => delete state.issues[5])
  assert.match(expect(box, 4, ['undo', '--yes']), /no such issue/)
  issues.edit((state) => Object.assign(state.issues, { 5: {} }))
  expect(box, 0, ['undo', '--yes'])
  assert.deepEqual(
    issues.writes('close_issue').map(({ args }) => args.number),
    [4, 5],
  )
})

test('with no wrapper running, the user is told what to start, and the next one sends it once', async (t) => {
  const { box, issues, client } = await start(t)
  await client.call('create_issue', { title: 'oops' })
  await client.close()
  assert.match(expect(box, 4, ['undo', '--yes']), /backstep wrap --name tracker/)
  assert.match(expect(box, 0, ['status']), /waiting.*create_issue/)
  await issues.connect({ name: 'another' })
  assert.deepEqual(issues.writes('close_issue'), [])
  await Promise.all([issues.connect({ flags: [] }), issues.connect({ flags: [] })])
  await until(() => json(box, ['log'])[0].counts.calls === 1)
  await issues.connect()
  assert.deepEqual([issues.writes('close_issue').length, json(box, ['status']).waiting], [1, []])
})

test('a wrapper started by hand, with no client, sends it too', async (t) => {
  const { box, issues, client } = await start(t)
  await client.call('create_issue', { title: 'oops' })
  await client.close()
  expect(box, 4, ['undo', '--yes'])
  connectRaw(box, wrap('tracker', issues.argv))
  await until(() => issues.writes('close_issue').length === 1)
})

test('redo withdraws a waiting call', async (t) => {
  const { box, issues, client } = await start(t)
  await client.call('create_issue', { title: 'oops' })
  await client.close()
  expect(box, 4, ['undo', '--yes'])
  assert.match(expect(box, 0, ['redo', '--yes']), /cancel/)
  assert.deepEqual(json(box, ['status']).waiting, [])
  await issues.connect()
  expect(box, 0, ['undo', '--yes'])
  assert.equal(issues.writes('close_issue').length, 1)
})

test('a waiting call that meets a conflict is not made, and can be tried again', async (t) => {
  const { box, issues, client } = await start(t)
  await client.call('update_issue', { number: 1, title: 'agent' })
  await client.close()
  expect(box, 4, ['undo', '--yes'])
  issues.edit((state) => Object.assign(state.issues[1], { title: 'theirs' }))
  const next = await issues.connect()
  await until(() => /waiting undo failed/.test(next.stderr()))
  assert.match(expect(box, 0, ['status']), /changed since/)
  expect(box, 3, ['undo', '--yes'])
  assert.equal(issues.state().issues[1].title, 'theirs')
})

test('a call whose answer was lost is never repeated unasked', async (t) => {
  const { box, issues, client } = await start(t)
  await client.call('create_issue', { title: 'oops' })
  issues.edit((state) => Object.assign(state, { die: 'close_issue' }))
  assert.match(expect(box, 4, ['undo', '--yes']), /may or may not/)
  issues.edit((state) => delete state.die)
  await issues.connect()
  assert.match(expect(box, 3, ['undo', '--yes']), /answer to the last try was lost/)
  assert.equal(issues.writes('close_issue').length, 1)
  expect(box, 0, ['undo', '--yes', '--force'])
  assert.equal(issues.writes('close_issue').length, 2)
})

test('an error result is no proof that nothing changed', async (t) => {
  const { box, issues, client } = await start(t)
  issues.edit((state) => Object.assign(state, { refuse: 'update_issue' }))
  await client.call('update_issue', { number: 1, title: 'refused' })
  expect(box, 1, ['undo', '--yes'])
  issues.edit((state) => Object.assign(state, { refuse: null, lie: 'update_issue' }))
  assert.ok((await client.call('update_issue', { number: 1, title: 'changed' })).isError)
  issues.edit((state) => Object.assign(state, { lie: 'create_issue' }))
  expect(box, 0, ['undo', '--yes'])
  assert.equal(issues.state().issues[1].title, 'first')
  await client.call('create_issue', { title: 'made' })
  assert.match(json(box, ['log'])[0].reason, /reported an error, so what it changed is not known/)
})

test('a missing value or a failed read marks the action at once', async (t) => {
  const { box, client } = await start(t)
  await client.call('update_issue', { number: 99, title: 'x' })
  await client.callTool({ name: 'create_issue', arguments: { title: 'no repo' } })
  const [missing, unread] = json(box, ['log'])
  assert.deepEqual([missing.coverage, unread.coverage], ['none', 'none'])
  assert.match(missing.reason, /no value for \{\{args\.repo\}\}/)
  assert.match(unread.reason, /could not be read with get_issue/)
})

test('a bad rule is reported with its file and place, spoils no other, and an edit applies at once', async (t) => {
  const { box, client } = await start(t, { flags: [] })
  const good = JSON.stringify({ tool: 'create_issue', inverse: closing('{{result.number}}') })
  const lines = [
    '\ufeff// mine',
    '{"rules": [',
    '{"tool": "a", "inverse": {"tool": "b", "arg": {}}},',
    '{"tool": "c", "inverse": {"tool": "d", "args": {"x": "{{before.x}}"}}},',
    `${good},`,
    ']}',
  ]
  box.write({ [ownRules]: lines.join('\r\n') })
  await client.call('create_issue', { title: 'oops' })
  for (const text of [client.stderr(), expect(box, 0, ['status'])]) {
    assert.match(text, /rules\.json, line 3 \(rule 1\): inverse: unknown field `arg`/)
    assert.match(text, /rules\.json, line 4 \(rule 2\): .*no `before` read/)
  }
  assert.equal(json(box, ['log'])[0].coverage, 'full')
  for (const broken of ['{"rules": [\n{]', '[]', '['.repeat(100_000)]) {
    box.write({ [ownRules]: broken })
    assert.match(json(box, ['status']).problems[0], /rules\.json: /)
  }
})

test('a change that the rule does not put back is marked, whether or not its read shows it', async (t) => {
  const { box, client } = await start(t, { flags: ['--rules', 'mine.json', '--rules', exampleRules] })
  await client.call('update_issue', { number: 1, title: 'agent', open: false })
  await client.call('update_issue', { number: 1, title: 'agent', body: 'new' })
  const before = { tool: 'get_issue', args: { number: 1 }, keep: '{{read.title}}' }
  const inverse = { tool: 'update_issue', args: { number: 1, title: '{{before}}' } }
  const gaps = [{ when: { 'args.body': { exists: true } }, reason: 'the body stays' }]
  box.write({ 'mine.json': rules({ tool: 'update_issue', before, inverse, gaps }) })
  await client.call('update_issue', { number: 1, body: 'newer' })
  assert.deepEqual(
    json(box, ['log']).map((action) => `${action.coverage} ${action.reason.split(/[:)] /).at(-1)}`),
    ['none the body stays', 'none does not put `body` back', 'partial does not put `open` back'],
  )
})

test('a field that is put back under its other name is not marked', async (t) => {
  const { box, issues, client } = await start(t)
  issues.edit((state) => Object.assign(state.issues[1], { name: 'first' }))
  await client.call('update_issue', { number: 1, title: 'agent', name: 'agent' })
  assert.equal(json(box, ['log'])[0].coverage, 'full')
})

test('a call whose rule is for another server says so', async (t) => {
  const { box, client } = await start(t, { name: 'issues' })
  await client.call('create_issue', { title: 'x' })
  assert.match(json(box, ['log'])[0].reason, /line \d+\) is for the server "tracker", not "issues"/)
})

test('secrets in arguments reach the opposite call, and not the journal', async (t) => {
  const { box, issues, client } = await start(t)
  const repo = `ghp_${'a1B2'.repeat(9)}`
  await client.call('create_issue', { repo, title: 'x', password: 'hunter2pass' })
  const shown = [['log'], ['diff'], ['undo', '--yes']].map((args) => expect(box, 0, args))
  assert.equal(issues.writes('close_issue')[0].args.repo, repo)
  const journal = ['journal.db', 'journal.db-wal'].map((name) => `${box.store}/${name}`).filter(fs.existsSync)
  for (const text of [...shown, ...journal.map((file) => fs.readFileSync(file, 'latin1'))])
    assert.doesNotMatch(text, /ghp_a1B2|hunter2pass/)
})

test('the schema takes the shipped rules, and refuses a bad one', () => {
  const read = (file) => JSON.parse(fs.readFileSync(path.resolve(repository, file), 'utf8'))
  const isValid = new Ajv2020({ strict: false }).compile(read('docs/rules.schema.json'))
  const builtIn = fs
    .readdirSync(path.join(repository, 'crates/remote/rules'))
    .map((name) => `crates/remote/rules/${name}`)
  for (const file of [exampleRules, ...builtIn])
    assert.ok(isValid(read(file)), JSON.stringify(isValid.errors))
  assert.ok(!isValid({ rules: [{ tool: 'a' }] }))
})
