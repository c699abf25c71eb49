// `backstep wrap` in front of a program.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { connect, connectRaw, servers, textOf, wrap } from '../support/mcp.js'
import { sandbox } from '../support/sandbox.js'
import { until } from '../support/wait.js'
import { tour } from './tour.js'

/** Wraps a server that runs `code` for each `{ id, method }` after the handshake, with `reply(result)` at hand. */
function scripted(box, code, env) {
  const script = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { id, method } = JSON.parse(line)
    const reply = (result, to = id) => console.log(JSON.stringify({ jsonrpc: '2.0', id: to, result }))
    if (method === 'initialize') reply({})
    else if (id !== undefined) { ${code} }
  })`
  return connectRaw(box, wrap('scripted', [process.execPath, '-e', script]), { env })
}

function isRunning(box, pid) {
  return /^[^Z]/.test(box.run('ps', ['-o', 'stat=', '-p', pid]).stdout.trim())
}

test('the everything server behaves the same with and without the proxy', async (t) => {
  const box = sandbox(t)
  const commands = [servers.everything, wrap('everything', servers.everything)]
  const [direct, wrapped] = await Promise.all(commands.map((argv) => tour(box, argv)))
  assert.deepEqual(wrapped, direct)
})

test('the filesystem and memory servers work through it', async (t) => {
  const box = sandbox(t)
  const files = await connect(box, wrap('files', [...servers.filesystem, box.project]))
  await files.callTool({ name: 'write_file', arguments: { path: 'a.txt', content: 'x'.repeat(3 << 20) } })
  assert.equal(box.read('a.txt').length, 3 << 20)
  const env = { MEMORY_FILE_PATH: box.path('memory.jsonl') }
  const memory = await connect(box, wrap('memory', servers.memory), { env })
  const entities = [{ name: 'Ada', entityType: 'person', observations: [] }]
  await memory.callTool({ name: 'create_entities', arguments: { entities } })
  assert.match(textOf(await memory.callTool({ name: 'read_graph', arguments: {} })), /Ada/)
})

test('bytes pass unchanged in both directions', async (t) => {
  const sent = [
    '{ "z":1.0, "method":"x/new", "params":{"n":123456789012345678901234567890,"e":1e999}, "jsonrpc":"2.0" }\r\n',
    '[{"jsonrpc":"2.0","method":"a"} , {"jsonrpc":"2.0","method":"b","params":["\\ud83d\\u00e9"]}]\n',
    `{"jsonrpc":"2.0","method":"deep","params":${'['.repeat(5000)}${']'.repeat(5000)}}\n`,
  ].join('')
  const client = connectRaw(sandbox(t), wrap('mirror', ['cat']))
  client.child.stdin.end(sent)
  assert.equal(await client.exited, 0)
  assert.equal(client.stdout(), sent)
})

test("a client's probe for the newer era reaches the server, and so does its fallback", async (t) => {
  const client = connectRaw(sandbox(t), wrap('everything', servers.everything))
  const _meta = { 'io.modelcontextprotocol/protocolVersion': '2026-07-28' }
  assert.equal((await client.ask('server/discover', { _meta })).error.code, -32601)
  assert.equal((await client.initialize()).result.serverInfo.name, 'mcp-servers/everything')
})

test('a line from the client that is not JSON-RPC is refused', async (t) => {
  const client = scripted(sandbox(t), 'reply({})')
  client.child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"x","params":NaN}\n')
  assert.equal((await client.answerTo(null)).error.code, -32700)
  assert.deepEqual((await client.initialize()).result, {})
})

test('rubbish goes to stderr, and a damaged answer becomes an error', async (t) => {
  const client = scripted(
    sandbox(t),
    `console.log('Listening!'); console.error('a log line')
    if (method === 'bad') console.log('{"jsonrpc":"2.0","id":' + id + ',"result":NaN}'); else reply({})`,
  )
  await client.initialize()
  assert.deepEqual((await client.ask('good')).result, {})
  assert.match((await client.ask('bad')).error.message, /"scripted" sent an answer that is not valid JSON/)
  await until(() => /Listening!/.test(client.stderr()) && /a log line/.test(client.stderr()))
  assert.equal(client.lines().length, 3)
})

test('a server that dies fails every open request, and its status is passed on', async (t) => {
  const client = scripted(sandbox(t), `if (method === 'second') process.exit(7)`)
  await client.initialize()
  for (const { error } of await Promise.all([client.ask('first'), client.ask('second')])) {
    assert.match(error.message, /"scripted" exited with status 7\. Read its log/)
  }
  assert.equal(await client.exited, 7)
})

test('a server that cannot start says so in the handshake, without its arguments', async (t) => {
  const box = sandbox(t)
  const client = connectRaw(box, wrap('gone', [box.path('missing'), '--key=hunter2']))
  assert.match((await client.initialize()).error.message, /cannot start: .*missing.*Check its command/)
  assert.equal(await client.exited, 127)
  assert.doesNotMatch(client.stdout() + client.stderr(), /hunter2/)
})

test('a handshake that gets only rubbish is given up', async (t) => {
  const argv = wrap('mute', ['sh', '-c', 'echo Usage: mute; cat >/dev/null'])
  const client = connectRaw(sandbox(t), argv, { env: { BACKSTEP_MCP_TIMEOUT: '2' } })
  assert.match((await client.initialize()).error.message, /not JSON-RPC, and did not answer its handshake/)
})

test('a call may outlast the limit while pings are answered, but not in silence', async (t) => {
  const client = scripted(
    sandbox(t),
    `if (method === 'long') globalThis.long = { id, pings: 0 }
    if (method === 'ping' && globalThis.long) {
      reply({})
      if (++long.pings === 6) { reply({ done: true }, long.id); globalThis.long = null }
    }`,
    { BACKSTEP_MCP_TIMEOUT: '3' },
  )
  await client.initialize()
  assert.deepEqual((await client.ask('long')).result, { done: true })
  assert.match((await client.ask('hang')).error.message, /has said nothing for 3 s/)
  assert.equal(client.lines().length, 3)
})

test('answers still arrive after the client closes its end', async (t) => {
  const client = scripted(sandbox(t), `process.stdin.on('end', process.exit); setTimeout(reply, 200, {})`)
  await client.initialize()
  const answer = client.ask('slow')
  client.child.stdin.end()
  assert.deepEqual((await answer).result, {})
  assert.equal(await client.exited, 0)
})

for (const [how, stop, status] of [
  ['its input closes', (child) => child.stdin.end(), 0],
  ['it is sent SIGTERM', (child) => child.kill('SIGTERM'), 143],
  ['it is killed outright', (child) => child.kill('SIGKILL'), 'SIGKILL'],
]) {
  test(`no process is left when ${how}`, async (t) => {
    const box = sandbox(t)
    const script = `sh -c 'trap "" TERM; echo $PPID $$ >&2; exec sleep 100' & wait`
    const client = connectRaw(box, wrap('stubborn', ['sh', '-c', script]))
    const [, ...pids] = await until(() => client.stderr().match(/^(\d+) (\d+)\n/m))
    assert.ok(pids.every((pid) => isRunning(box, pid)))
    stop(client.child)
    await until(() => !pids.some((pid) => isRunning(box, pid)))
    assert.equal(await client.exited, status)
  })
}
