// Calls whose first answer is not their outcome: tasks, requests for input, and cancellations.
import assert from 'node:assert/strict'
import path from 'node:path'
import { test } from 'node:test'
import { connectRaw, wrap } from '../support/mcp.js'
import { expect, json } from '../support/project.js'
import { repository, sandbox } from '../support/sandbox.js'
import { until } from '../support/wait.js'

const _meta = { 'io.modelcontextprotocol/protocolVersion': '2026-07-28' }
const rule = { tool: 'create_note', inverse: { tool: 'delete_note', args: { id: '{{result.id}}' } } }

/** `era` is what each request carries. Without `_meta`, a session is opened. */
async function start(t, era = { _meta }, env = {}) {
  const box = sandbox(t)
  box.write({ '../rules.json': JSON.stringify({ rules: [rule] }), 'a.txt': 'mine\n' })
  const server = [process.execPath, path.join(repository, 'tests/support/deferring-server.js')]
  const client = connectRaw(box, wrap('notes', server, ['--rules', '../rules.json']), { env })
  if (!era._meta) await client.initialize()
  const ask = (method, params) => client.ask(method, { ...era, ...params })
  const call = (name, args, more) => ask('tools/call', { name, arguments: args, ...more })
  return { box, client, ask, call, notes: () => box.read('../notes.log') }
}

for (const [name, era, fetch] of [
  ['a session', { task: {} }, 'tasks/result'],
  ['the stateless era', { _meta }, 'tasks/get'],
]) {
  test(`a task of ${name} is named while it runs, and undone when it has ended`, async (t) => {
    const { box, ask, call, notes } = await start(t, era)
    await call('create_note', { title: 'x', how: 'task' })
    await ask('tasks/get', { taskId: 't' })
    assert.match(expect(box, 4, ['undo', '--yes']), /create_note \(\w+\) is still running/)
    await ask('work')
    await ask(fetch, { taskId: 't' })
    expect(box, 0, ['undo', '--yes'])
    assert.equal(notes(), '+x\n-x\n')
  })
}

test('a task that writes a file is undone', async (t) => {
  const { box, ask, call } = await start(t)
  await call('write_file', { path: 'a.txt', how: 'task' })
  await ask('work')
  await ask('tasks/get', { taskId: 't' })
  expect(box, 0, ['undo', '--yes'])
  assert.equal(box.read('a.txt'), 'mine\n')
})

test('a task whose result nobody fetched is marked', async (t) => {
  const { box, client, call } = await start(t)
  await call('create_note', { title: 'x', how: 'task' })
  client.child.stdin.end()
  await client.exited
  assert.match(json(box, ['log'])[0].reason, /outcome was never seen/)
})

test('a call and its repeat with input are one action, saved as things were at the repeat', async (t) => {
  const { box, call, notes } = await start(t)
  for (const [name, args] of [
    ['create_note', { title: 'x', how: 'ask' }],
    ['write_file', { path: 'a.txt', how: 'ask' }],
  ]) {
    await call(name, args)
    box.write({ 'a.txt': `edited while asked about ${name}\n` })
    await call(name, Object.fromEntries(Object.entries(args).reverse()), { inputResponses: {} })
  }
  assert.deepEqual(
    json(box, ['log'])
      .map((action) => `${action.kind} ${action.status} ${action.coverage}`)
      .sort(),
    ['external done full', 'tool done full', 'tool done full'],
  )
  expect(box, 0, ['undo', '--yes'])
  assert.deepEqual([notes(), box.read('a.txt')], ['+x\n-x\n', 'edited while asked about write_file\n'])
})

test('a call is not filed under a like one whose question was never answered', async (t) => {
  const { box, call, notes } = await start(t, { _meta }, { BACKSTEP_RUN_GAP_SECONDS: '0' })
  await call('create_note', { title: 'x', how: 'ask' })
  await call('create_note', { title: 'between' })
  await call('create_note', { title: 'x', how: 'ask' })
  await call('create_note', { title: 'x', how: 'ask' }, { inputResponses: {} })
  expect(box, 0, ['undo', '--yes'])
  assert.equal(notes(), '+between\n+x\n-x\n')
})

test('a cancelled write, which its server may still make, does not pass for covered', async (t) => {
  const { box, client, ask, call } = await start(t)
  const params = { _meta, name: 'write_file', arguments: { path: 'a.txt', how: 'silent' } }
  client.send({ id: 'slow', method: 'tools/call', params })
  // Writes keep their order, so the server has had the first.
  await call('create_note', { title: 'x' })
  client.send({ method: 'notifications/cancelled', params: { requestId: 'slow' } })
  await ask('tools/list')
  await until(() => json(box, ['log'])[1].status === 'interrupted')
  assert.match(expect(box, 4, ['undo', '--yes']), /write_file: it was cut off/)
})
