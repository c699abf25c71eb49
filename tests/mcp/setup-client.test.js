// The real Claude Code client on the entries that `setup` writes, and on Backstep's own server.
import assert from 'node:assert/strict'
import path from 'node:path'
import { test } from 'node:test'
import { mcp, reply, scene } from '../support/claude-scene.js'
import { KEY, sseServer, streamableServer } from '../support/mcp-http.js'
import { memoryEntry, serverSettings } from '../support/server-settings.js'
import { until } from '../support/wait.js'

const remember = (name) =>
  mcp('memory__create_entities', { entities: [{ name, entityType: 'note', observations: [] }] })

async function start(t) {
  const script = {
    'remember one': [remember('one'), reply('Remembered.')],
    'remember two': [remember('two'), reply('Remembered.')],
    echo: [mcp('http__echo', { message: 'a' }), mcp('sse__echo', { message: 'b' }), reply('Echoed.')],
    write: [mcp('backstep__write_file', { path: 'notes.txt', content: 'new' }), reply('Written.')],
    'take back': [mcp('backstep__undo', { id: '' }), reply('Asked.')],
  }
  const made = await scene(t, { script })
  const settings = serverSettings(made.box)
  const allow = ['mcp__memory', 'mcp__http', 'mcp__sse', 'mcp__backstep']
  made.editSettings((settings) => Object.assign(settings, { permissions: { allow } }))
  const graph = path.join(made.box.root, 'graph.jsonl')
  const wasWrapped = () => made.actions().find((action) => action.tool === 'create_entities').via === 'proxy'
  return { ...made, ...settings, script, graph, wasWrapped }
}

test('the mod wraps a new server as the client starts, and its first call goes through the wrapper', async (t) => {
  const { client, edit, user, executable, graph, wasWrapped } = await start(t)
  edit((user) => Object.assign(user, { memory: memoryEntry(graph) }))
  const terminal = await client.open()
  await terminal.see(/Reconnected.*memory/i)
  assert.equal(user().memory.command, executable)
  await client.ask('remember one', /Remembered/)
  assert.ok(wasWrapped())
})

test('classic hooks alone wrap a new server for the next start', async (t) => {
  const { client, edit, editSettings, graph, wasWrapped } = await start(t)
  editSettings((settings) => delete settings.enabledPlugins)
  edit((user) => Object.assign(user, { memory: memoryEntry(graph) }))
  await client.print('hello')
  await client.print('remember one')
  assert.ok(wasWrapped())
})

test("a project's server is shadowed once approved, and does not run once rejected", async (t) => {
  const { box, client, local, share, approve, graph, wasWrapped } = await start(t)
  share({ memory: memoryEntry(graph) })
  approve({ enabledMcpjsonServers: ['memory'] })
  const terminal = await client.open()
  await terminal.see(/Reconnected.*memory/i)
  await client.ask('remember one', /Remembered/)
  assert.ok(wasWrapped())
  await client.say('/exit')
  await terminal.seeNo(/mode on/)

  share({ memory: { command: 'touch', args: [box.path('ran')] } })
  approve({ disabledMcpjsonServers: ['memory'] })
  assert.equal(local().memory.args[0], 'shadow')
  await client.print('hello')
  assert.deepEqual([box.exists('ran'), local()], [false, {}])
})

test('wrapped remote servers get their keys, which are in no process arguments', async (t) => {
  const { box, client, edit, succeed } = await start(t)
  const [http, sse] = [await streamableServer(box), await sseServer(box)]
  box.env.TEAM_KEY = KEY
  edit((user, local) => {
    user.http = { type: 'http', url: http.url, headers: { Authorization: `Bearer $\{TEAM_KEY}` } }
    local.sse = { type: 'sse', url: sse.url, headers: { Authorization: `Bearer ${KEY}` } }
  })
  succeed('setup')
  assert.doesNotMatch(await client.run(['mcp', 'list']), /Warning|Failed/)
  await client.open()
  const wrappers = () =>
    box
      .sh('ps -A -ww -o args')
      .stdout.split('\n')
      .filter((line) => line.startsWith(`${box.store}/bin/backstep wrap`))
  await until(() => wrappers().length === 2)
  await client.ask('echo', /Echoed/)
  assert.match(client.lastRequest(), /Echo: a.*Echo: b/)
  assert.doesNotMatch(wrappers().join('\n'), new RegExp(`${KEY}|127.0.0.1`))
})

test("a call to Backstep's own server is one action in the prompt's run, and the client asks about an undo", async (t) => {
  const { box, client, script, edit, executable, actions } = await start(t)
  edit((user) => Object.assign(user, { backstep: { command: executable, args: ['mcp'] } }))
  await client.print('write the notes')
  const [action, ...others] = actions()
  assert.deepEqual(
    [action.tool, action.prompt, action.coverage, others],
    ['write_file', 'write the notes', 'full', []],
  )

  script['take back'][0][0].input.id = action.id
  const terminal = await client.open()
  await client.say('take back')
  await terminal.see(/needs your yes[\s\S]*revert notes.txt/)
  assert.equal(box.read('notes.txt'), 'new')
  // The client ignores keys for a moment after a dialog opens.
  const pressFor = async (key, pattern) => {
    terminal.press(key)
    return until(() => pattern.test(terminal.screen()), undefined, 3000).catch(() => false)
  }
  await until(
    () => pressFor('Space', /Undo this\*: +Yes/),
    () => terminal.screen(),
  )
  terminal.press('Down')
  await terminal.see(/❯ Accept/)
  await until(
    () => pressFor('Enter', /Asked\./),
    () => terminal.screen(),
  )
  assert.equal(box.read('notes.txt'), 'notes\n')
})
