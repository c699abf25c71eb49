// Asking through the proxy and Backstep's own server: by the client's prompt, or by holding the call.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js'
import { dbhub } from '../support/database-servers.js'
import { connect, connectRaw, deleter, textOf, wrap } from '../support/mcp.js'
import { heldCall, setPolicy } from '../support/policy.js'
import { withPostgres } from '../support/postgres.js'
import { configure, expect, json, project } from '../support/project.js'
import { backstepBin } from '../support/sandbox.js'
import { tracker } from '../support/tracker.js'

const YES = { action: 'accept', content: { allow: true } }
const MAIL = { name: 'send_email', arguments: { to: 'someone@example.invalid' } }

function careful(t) {
  const box = project(t)
  setPolicy(box, { preset: 'careful' })
  return { box, issues: tracker(box) }
}

/** Options for a client whose person gives each of `answers` in turn. `asked` collects the questions. */
const prompting = (answers, asked = []) => ({
  capabilities: { elicitation: {} },
  prepare: (client) =>
    client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
      asked.push(params.message)
      return answers.shift()()
    }),
})

async function refusal(call) {
  const result = await call
  assert.equal(result.isError, true, textOf(result))
  return textOf(result)
}

test('a held call runs once when approved, and never when denied or out of time', async (t) => {
  const { box, issues } = careful(t)
  const client = await issues.connect()
  assert.ok(!(await client.call('create_issue', { title: 'can be undone' })).isError)

  const approved = client.callTool({ ...MAIL, arguments: { api_key: 'sk-very-secret-value-0123456789' } })
  const { id, tool, undoable } = await heldCall(box)
  assert.deepEqual([tool, undoable, issues.writes('send_email')], ['send_email', false, []])
  assert.doesNotMatch(
    expect(box, 0, ['approvals']) + box.read(`${box.store}/approvals/${id}.json`),
    /very-secret/,
  )
  assert.match(json(box, ['status']).waiting.join(), /send_email/)
  assert.ok(!(await client.call('get_issue', { number: 1 })).isError)
  assert.match(expect(box, 1, ['approve', id], { env: { CLAUDECODE: '1' } }), /only a person/)
  expect(box, 0, ['approve', id])
  assert.ok(!(await approved).isError)
  assert.match(expect(box, 1, ['approve', id]), /already been approved/)
  assert.match(expect(box, 1, ['approve', '../config']), /no held call/)

  const denied = client.callTool(MAIL)
  expect(box, 0, ['deny', (await heldCall(box)).id, '-m', 'Draft it first'])
  assert.match(await refusal(denied), /did not allow.*cannot be undone.*Draft it first/)

  configure(box, { approval_seconds: 0.2 })
  assert.match(await refusal(client.callTool(MAIL)), /none came within 0\.2 seconds/)
  const all = json(box, ['approvals', '--all'])
  assert.equal(all.map(({ status }) => status).join(), 'used,denied,expired')
  assert.match(expect(box, 1, ['approve', all[2].id]), /no answer came in time/)
  assert.equal(issues.writes('send_email').length, 1)
  assert.equal(
    json(box, ['log'])
      .map((action) => action.tool)
      .join(),
    'send_email,create_issue',
  )
})

test('a question and its approval outlive the wrapper, and count for that call alone', async (t) => {
  const { box, issues } = careful(t)
  const first = connectRaw(box, wrap('tracker', issues.argv))
  await first.initialize()
  first.send({ id: 'held', method: 'tools/call', params: MAIL })
  const { id } = await heldCall(box)
  first.child.kill('SIGKILL')
  await first.exited
  expect(box, 0, ['approve', id])

  configure(box, { approval_seconds: 0 })
  const second = connectRaw(box, wrap('tracker', issues.argv))
  await second.initialize()
  const isRefused = async (call) => Boolean((await second.ask('tools/call', call)).result.isError)
  const other = { ...MAIL, arguments: { to: 'everyone@example.invalid' } }
  assert.deepEqual(
    [await isRefused(other), await isRefused(MAIL), await isRefused(MAIL)],
    [true, false, true],
  )
  assert.equal(issues.writes('send_email').length, 1)
})

test('a yes does not count once the file or the remote object has changed', async (t) => {
  const [box, rules] = [project(t), [{ decision: 'ask', tool: ['delete_path', 'update_issue'] }]]
  setPolicy(box, { rules })
  const removing = (await deleter(box))('notes')
  const { id } = await heldCall(box)
  box.write({ 'notes/later.txt': 'written meanwhile' })
  assert.match(expect(box, 1, ['approve', id]), /target has changed/)
  assert.match(await refusal(removing), /has itself changed/)
  assert.ok(box.exists('notes/later.txt'))

  const issues = tracker(box)
  const client = await issues.connect()
  const update = async (meanwhile) => {
    const updating = client.call('update_issue', { number: 1, title: 'agent' })
    const { id } = await heldCall(box)
    issues.edit(meanwhile)
    box.backstep(['approve', id])
    return updating
  }
  assert.match(await refusal(update(({ issues }) => issues[1].labels.push('urgent'))), /has itself changed/)
  assert.deepEqual(issues.writes('update_issue'), [])
  assert.ok(!(await update(() => {})).isError)
})

test("the client's own prompt is used where it has one, and a dismissed one leaves the call held", async (t) => {
  const { box, issues } = careful(t)
  const [answers, asked] = [[() => YES, () => ({ action: 'decline' }), () => ({ action: 'cancel' })], []]
  const client = await issues.connect(prompting(answers, asked))
  assert.ok(!(await client.callTool(MAIL)).isError)
  assert.match(asked[0], /cannot be undone[\s\S]*someone@example\.invalid/)
  assert.match(await refusal(client.callTool(MAIL)), /did not allow/)
  assert.deepEqual(json(box, ['approvals', '--all']), [])
  const dismissed = client.callTool(MAIL)
  expect(box, 0, ['approve', (await heldCall(box)).id])
  assert.ok(!(await dismissed).isError)
  assert.equal(issues.writes('send_email').length, 2)
})

test("Backstep's own server follows the same policy, for a client of either era", async (t) => {
  const box = project(t)
  const rules = [
    { decision: 'deny', path: '.env' },
    { decision: 'deny', tool: 'read_old_version' },
    { decision: 'ask', operation: 'delete' },
  ]
  setPolicy(box, { rules })
  const remove = (path) => ({ name: 'delete_file', arguments: { path } })
  const overtaken = () => {
    box.write({ 'README.md': 'edited while the prompt was open' })
    return YES
  }
  const client = await connect(box, [backstepBin, 'mcp'], prompting([overtaken, () => YES]))
  assert.match(await refusal(client.callTool(remove('.env'))), /policy does not let the agent delete \.env/)
  assert.match(await refusal(client.callTool(remove('README.md'))), /has itself changed/)
  await client.callTool(remove('README.md'))
  assert.deepEqual([box.exists('.env'), box.exists('README.md')], [true, false])

  const plain = await connect(box, [backstepBin, 'mcp'])
  const held = plain.callTool(remove('src/app.js'))
  expect(box, 0, ['approve', (await heldCall(box)).id])
  assert.deepEqual([Boolean((await held).isError), box.exists('src/app.js')], [false, false])

  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientInfo': { name: 'modern', version: '2' },
    'io.modelcontextprotocol/clientCapabilities': { elicitation: { form: {} } },
  }
  const own = [backstepBin, 'mcp']
  for (const [argv, path] of [
    [own, 'notes/ideas.txt'],
    // The inner server has a store of its own, so that only the wrapper asks.
    [wrap('inner', ['env', `BACKSTEP_HOME=${box.root}/inner`, ...own]), 'data/users.csv'],
  ]) {
    const { ask } = connectRaw(box, argv)
    const call = { ...remove(box.path(path)), _meta }
    const { resultType, requestState } = (await ask('tools/call', call)).result
    assert.deepEqual([resultType, box.exists(path)], ['input_required', true])
    const { result } = await ask('tools/call', { ...call, requestState, inputResponses: { allow: YES } })
    assert.equal(box.exists(path), false, JSON.stringify(result))
  }
})

test('a wrapper stops a read that a rule denies, and every write if it fails closed', async (t) => {
  const box = project(t)
  const issues = tracker(box)
  setPolicy(box, { rules: [{ decision: 'deny', tool: 'peek' }] })
  configure(box, { fail_closed: true })
  box.write({ [`${box.store}/journal.db/in-the-way`]: '' })
  const client = await issues.connect()
  assert.match(await refusal(client.call('peek')), /rule 1/)
  assert.match(await refusal(client.call('create_issue', { title: 'x' })), /fail_closed/)
  assert.ok(!(await client.call('get_issue', { number: 1 })).isError)
  assert.deepEqual(issues.state().writes, [])
})

withPostgres((start) => {
  test('SQL is denied or held by table, rows that came meanwhile void the yes, and a loss is told', async (t) => {
    const { box, url, sql, dump } = await start(t, { connect: false })
    const rules = [
      { decision: 'deny', table: 'public.customers' },
      { decision: 'ask', table: 'events', operation: 'delete' },
    ]
    setPolicy(box, { preset: 'careful', rules })
    const [send, before] = [await dbhub(box, url), dump()]
    assert.match(
      await refusal(send('DELETE FROM orders; UPDATE customers SET plan = NULL')),
      /table customers/,
    )
    assert.deepEqual(dump(), before)
    assert.doesNotMatch(textOf(await send('DELETE FROM orders WHERE id = 1')), /Backstep/)
    assert.equal(sql('SELECT count(*) FROM orders'), '9')

    const drop = async (meanwhile) => {
      const dropping = send('DROP TABLE events')
      const { id } = await heldCall(box)
      sql(meanwhile)
      box.backstep(['approve', id])
      return dropping
    }
    assert.match(await refusal(drop("INSERT INTO events VALUES ('new')")), /has itself changed/)
    assert.match(textOf(await drop('SELECT 1')), /dropped public\.events with 3 rows\. `backstep undo \w+`/)
    sql('INSERT INTO orders (total) SELECT generate_series(1, 150)')
    assert.match(textOf(await send('DELETE FROM orders')), /deleted 159 rows from public\.orders/)
  })
})
