// The real OpenCode client on a scripted model, driven through the server that its own terminal interface uses.
import assert from 'node:assert/strict'
import { createInterface } from 'node:readline'
import { test } from 'node:test'
import { isDeepStrictEqual } from 'node:util'
import { withClients } from '../support/agent-clients.js'
import { assertReached, DENIED, merge, NEW_ISSUE, oneRun, scene, WIPE, work } from '../support/agent-scene.js'
import { expect, json } from '../support/project.js'
import { until } from '../support/wait.js'

const shell = (command, more) => ({ tool: 'bash', input: { command, description: 'x', ...more } })

const SCRIPT = {
  'tidy up': [
    [shell(WIPE)],
    [
      shell('rm util.js', { workdir: 'src/lib' }),
      { tool: 'write', input: { filePath: 'made.log', content: 'x' } },
    ],
    [{ tool: 'edit', input: { filePath: 'README.md', oldString: 'not there', newString: 'x' } }],
    [{ tool: 'task', input: { description: 'help', prompt: 'help out', subagent_type: 'general' } }],
    [{ tool: 'tracker_create_issue', input: NEW_ISSUE }],
    [shell(DENIED)],
    [{ text: 'Tidied.' }],
  ],
  'help out': [[shell('echo helped > helped.log')], [{ text: 'Helped.' }]],
  'patch it': [
    [
      {
        tool: 'apply_patch',
        input: { patchText: '*** Begin Patch\n*** Delete File: data/users.csv\n*** End Patch' },
      },
    ],
    [{ text: 'Patched.' }],
  ],
}

test('OpenCode', withClients, async (t) => {
  const { box, client, issues, remote } = await scene(
    t,
    'opencode',
    SCRIPT,
    (box, { argv, url, headers }) => {
      const mcp = { tracker: { type: 'local', command: argv }, hosted: { type: 'remote', url, headers } }
      merge(box, '.config/opencode/opencode.json', { mcp, permission: 'allow' })
    },
  )
  const before = work(box)
  let address
  for await (const line of createInterface({ input: client.start(['serve', '--port', '0']).stdout })) {
    address = line.match(/http:\/\/127\.0\.0\.1:\d+/)?.[0]
    if (address) break
  }
  const post = async (route, body = {}) => {
    const request = {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    }
    const response = await fetch(`${address}/session${route}`, request)
    assert.ok(response.ok, `${route}: ${await response.clone().text()}`)
    return response.json()
  }
  const { id } = await post('')
  const say = (text, modelID = 'model') =>
    post(`/${id}/message`, { model: { providerID: 'scripted', modelID }, parts: [{ type: 'text', text }] })
  const newest = (kind) =>
    until(() => json(box, ['log', '-n', '1']).some((it) => it.kind === kind && it.status === 'done'))
  const { info } = await say('tidy up')

  await t.test('its calls, a subagent’s and a failed one are one run, and the policy denies', () => {
    assert.deepEqual(['denied', '.env', 'helped.log'].map(box.exists, box), [false, false, true])
    assert.match(client.lastRequest(), /Not that one\./)
    const actions = oneRun(box, 'opencode', 'tidy up')
    assert.equal(actions.length, 6)
    assert.equal(actions.find(({ tool }) => tool === 'edit').status, 'failed')
    assertReached(remote)
    assert.match(expect(box, 0, ['doctor']), /ok +trial undo +the installed OpenCode/)
  })

  await t.test('its own undo and redo reach what git does not see', async () => {
    await post(`/${id}/revert`, { messageID: info.parentID })
    await newest('undo')
    assert.deepEqual(work(box), before)
    assert.equal(issues.state().issues[2].open, false)
    await post(`/${id}/unrevert`)
    await newest('redo')
    assert.deepEqual(['.env', '../sibling/keep.txt', 'made.log'].map(box.exists, box), [false, false, true])
    await post(`/${id}/revert`, { messageID: info.parentID })
    await until(() => isDeepStrictEqual(work(box), before))
  })

  await t.test(
    'a new prompt redoes nothing and tells the model, and `backstep undo` is one too',
    async () => {
      await say('patch it', 'gpt-5')
      assert.match(client.lastRequest(), /The user undid work of yours/)
      assert.deepEqual(['.env', 'data/users.csv'].map(box.exists, box), [true, false])
      await say('backstep undo')
      assert.deepEqual(work(box), before)
      assert.match(client.lastRequest(), /already run this command.*users\.csv/)
    },
  )
})
