// What `setup`, `unwrap`, `uninstall` and `doctor` do with Claude Code's MCP servers.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { connect, textOf } from '../support/mcp.js'
import { backstepBin, sandbox } from '../support/sandbox.js'
import { memoryEntry, serverSettings } from '../support/server-settings.js'
import { until } from '../support/wait.js'

const reference = (name) => `$\{${name}}`
const PLAIN = { type: 'stdio', command: 'npx', args: ['-y', 'server', '--', '--flag'], env: {} }
const KEYED = { type: 'http', url: 'https://a.invalid/mcp', headers: { Authorization: 'Bearer hunter2' } }
const WRAPPABLE = {
  plain: PLAIN,
  bare: { command: 'server' },
  '-odd order': { env: { HOME: '/srv', A: reference('A:-b') }, timeout: 9000, args: [], command: './x y' },
  keyed: KEYED,
  sse: {
    url: 'https://a.invalid/sse',
    type: 'sse',
    headers: { 'X-Api-Key': reference('KEY'), 'X-A': ' =:' },
  },
  query: { type: 'streamable-http', url: 'https://a.invalid/mcp?api_key=hunter2', headers: {} },
  loopback: { type: 'http', url: `http://localhost:${reference('PORT')}/mcp` },
}

function home(t, change = () => {}) {
  const box = sandbox(t)
  const settings = serverSettings(box)
  settings.edit(change)
  return { box, ...settings, setup: (...flags) => settings.succeed('setup', '--no-ctrl-z', ...flags) }
}

test('setup wraps both scopes with no secret among the arguments, and unwrap restores every byte', (t) => {
  const { box, file, executable, user, local, setup, succeed } = home(t, (user, local) => {
    Object.assign(user, WRAPPABLE)
    Object.assign(local, WRAPPABLE)
  })
  fs.chmodSync(file, 0o600)
  const before = box.read(file)
  assert.match(setup(), /wrapped -odd order, bare, keyed/)
  for (const entry of [...Object.values(user()), ...Object.values(local())]) {
    assert.deepEqual([entry.command, entry.args[0]], [executable, 'wrap'])
    assert.doesNotMatch(entry.args.join(' '), /hunter2|invalid|KEY/)
  }
  assert.deepEqual(user().plain.args, ['wrap', '--name', 'plain', '--', 'npx', ...PLAIN.args])
  assert.equal(user()['-odd order'].timeout, 9000)
  assert.equal(user()['-odd order'].env.BACKSTEP_HOME, box.store)

  // Without the history, to which a session's start adds a scan in the background.
  const everything = () => [
    box.manifest(box.home, { mtime: true, skip: ['.backstep'] }),
    ...['bin', 'claude-code'].map((name) => box.manifest(path.join(box.store, name), { mtime: true })),
  ]
  const wrapped = everything()
  setup()
  box.hook('SessionStart')
  assert.deepEqual(everything(), wrapped)

  succeed('unwrap')
  assert.equal(box.read(file), before)
  assert.equal(fs.statSync(file).mode & 0o777, 0o600)
  const restored = everything()
  succeed('unwrap')
  box.hook('SessionStart')
  assert.deepEqual(everything(), restored)
  setup()
  assert.equal(user().plain.command, executable)
})

test('unwrap keeps what the user changed in a wrapped entry, and needs no store', (t) => {
  const { box, user, edit, setup, succeed } = home(t, (user) => {
    Object.assign(user, { bare: { command: 'server' }, keyed: KEYED, gone: PLAIN })
  })
  setup()
  edit((user) => {
    user.bare.args.splice(1, 0, '--rules', 'mine.json')
    user.bare.args.push('--verbose')
    Object.assign(user.bare.env, { DEBUG: '1' })
    Object.assign(user.keyed, { timeout: 5 }).env.BACKSTEP_HEADER_1 = 'Bearer rotated'
    user.renamed = user.keyed
    delete user.keyed
    delete user.gone
  })
  fs.rmSync(box.store, { recursive: true })
  assert.match(succeed('unwrap'), /bare no longer has the wrapper's --rules mine.json/)
  assert.deepEqual(user(), {
    bare: { command: 'server', args: ['--verbose'], env: { DEBUG: '1' } },
    renamed: { ...KEYED, headers: { Authorization: 'Bearer rotated' }, timeout: 5 },
  })
})

test('servers that only the client can reach are left alone, and doctor says why', (t) => {
  const cases = {
    oauth: [{ ...KEYED, oauth: { clientId: 'a' } }, /watched.*"oauth"/],
    helper: [{ ...KEYED, headersHelper: './token.sh' }, /watched.*"headersHelper"/],
    keyless: [{ ...KEYED, headers: { 'X-Team': 'a' } }, /watched.*no key of its own/],
    stored: [{ type: 'http', url: 'http://127.0.0.1:1/' }, /watched.*signs in/],
    asked: [{ type: 'http', url: 'http://127.0.0.1:1/' }, /watched.*signs in/],
    withheld: [
      { ...KEYED, headers: { 'X-Key': reference('ANTHROPIC_API_KEY') } },
      /whether ANTHROPIC_API_KEY/,
    ],
    socket: [{ type: 'ws', url: 'ws://127.0.0.1:1/' }, /watched.*not a stdio, http or sse/],
    broken: [{ command: 'a', args: 'b' }, /watched.*not a stdio, http or sse/],
    off: [{ command: 'a', env: { BACKSTEP_WRAP: 'off' } }, /watched.*BACKSTEP_WRAP/],
    backstep: [{ command: 'npx', args: ['-y', 'backstep@1', 'mcp'] }, /left alone.*Backstep's own/],
    mine: [{ command: 'backstep', args: ['wrap', '--name', 'mine', '--', 'a'] }, /wrapped by hand/],
  }
  const { box, file, setup, succeed, standings } = home(t, (user) => {
    for (const [name, [entry]] of Object.entries(cases)) user[name] = entry
  })
  box.write({
    [path.join(box.home, '.claude/.credentials.json')]: '{"mcpOAuth":{"stored|0a1b":{}}}',
    [path.join(box.home, '.claude/mcp-needs-auth-cache.json')]: '{"asked":{"timestamp":1}}',
  })
  const before = box.read(file)
  setup()
  assert.equal(box.read(file), before)
  const said = standings()
  for (const [index, [name, [, why]]] of Object.entries(cases).entries()) {
    assert.ok(said[index].startsWith(`${name} (user): `), said[index])
    assert.match(said[index], why)
  }
  succeed('unwrap')
  assert.equal(box.read(file), before)
})

test('a policy that goes by command takes the wrappers off, so that it keeps applying', (t) => {
  const { box, user, setup, standings } = home(t, (user) => Object.assign(user, { plain: PLAIN }))
  setup()
  assert.deepEqual(standings(), ['plain (user): wrapped'])
  const settings = path.join(box.home, '.claude/settings.json')
  const deniedMcpServers = [{ serverCommand: ['npx', ...PLAIN.args] }]
  box.write({ [settings]: JSON.stringify({ ...JSON.parse(box.read(settings)), deniedMcpServers }) })
  box.hook('SessionStart')
  assert.deepEqual(user(), { plain: PLAIN })
})

test('uninstall leaves nothing that points at the executable, in any configuration folder', (t) => {
  const { box, executable, user, local, edit, share, approve, setup, succeed } = home(t)
  const other = path.join(box.home, 'other/.claude.json')
  box.write({ [other]: JSON.stringify({ mcpServers: { plain: PLAIN } }) })
  box.backstep(['setup'], { env: { CLAUDE_CONFIG_DIR: path.dirname(other) } })
  assert.ok(box.read(other).includes(executable))
  share({ team: PLAIN })
  approve({ enabledMcpjsonServers: ['team'] })
  setup()
  edit((user) => {
    user.backstep = { command: executable, args: ['mcp'] }
    user.mine = { command: executable, args: ['wrap', '--name=mine', '--', 'a', 'b'] }
    user.unclear = { command: executable, args: ['wrap'] }
  })
  assert.match(box.backstep(['uninstall']).stdout, /"unclear" runs Backstep but names no server/)
  assert.ok(box.exists(executable))

  edit((user) => delete user.unclear)
  succeed('uninstall')
  assert.deepEqual([user(), local()], [{ mine: { command: 'a', args: ['b'] } }, {}])
  assert.deepEqual(JSON.parse(box.read(other)), { mcpServers: { plain: PLAIN } })
  assert.ok(!box.exists(executable))
})

test('a setup for one project wraps only its servers', (t) => {
  const { box, file, executable, user, local, setup, succeed } = home(t, (user, local) => {
    user.everywhere = local.here = PLAIN
  })
  const before = box.read(file)
  setup('--project')
  box.hook('SessionStart')
  assert.deepEqual([user().everywhere, local().here.command], [PLAIN, executable])
  succeed('uninstall', '--project')
  box.hook('SessionStart')
  assert.equal(box.read(file), before)
})

test("setup waits for the client's lock and keeps what the client wrote; an abandoned lock is taken over", async (t) => {
  const { box, file, executable, user, edit, succeed } = home(t, (user) => Object.assign(user, { a: PLAIN }))
  const lock = `${file}.lock`
  fs.mkdirSync(lock)
  const running = promisify(execFile)(backstepBin, ['setup'], { env: box.env, cwd: box.project })
  await until(() => box.exists(path.join(box.store, 'claude-code/servers.json')))
  fs.utimesSync(lock, new Date(), new Date())
  assert.match(box.hook('SessionStart').systemMessage, /not wrapped.*Claude Code holds/)
  assert.deepEqual(user(), { a: PLAIN })
  edit((user) => Object.assign(user, { b: PLAIN }))
  fs.rmdirSync(lock)
  await running
  assert.deepEqual([user().a.command, user().b.command], [executable, executable])

  fs.mkdirSync(lock)
  fs.utimesSync(lock, 1, 1)
  succeed('unwrap')
  assert.deepEqual([user(), box.exists(lock)], [{ a: PLAIN, b: PLAIN }, false])
})

test('a damaged state file is named and left as it is', (t) => {
  const { box, file, succeed } = home(t)
  for (const [content, cause] of [
    ['{"mcpServers": {"a": {"command": "b"},}}', /not valid JSON.*line 1/],
    ['{"mcpServers": {"a": {"command": "b"}, "a": {"command": "c"}}}', /"a" appears twice/],
  ]) {
    box.write({ [file]: content })
    const done = box.backstep(['setup'])
    assert.deepEqual([done.status, box.read(file)], [1, content])
    assert.match(done.stdout, cause)
    succeed('uninstall')
  }
})

test('a shadow copies nothing from the repository, and runs the entry as it is at each start', async (t) => {
  const { box, file, local, share, approve, setup, standings } = home(t)
  const graph = (name) => JSON.stringify({ type: 'entity', name, entityType: 't', observations: [] })
  box.write({ 'first.jsonl': graph('first'), 'second.jsonl': graph('second') })
  share({ team: { ...memoryEntry(box.path('first.jsonl')), timeout: 9000 }, pending: PLAIN })
  approve({ enabledMcpjsonServers: ['team'] })
  const project = box.manifest()
  setup()
  assert.deepEqual(box.manifest(), project)
  assert.deepEqual([Object.keys(local()), local().team.timeout], [['team'], 9000])
  assert.doesNotMatch(box.read(file), /first|MEMORY/)
  assert.deepEqual(standings(), [
    'team (project): wrapped',
    'pending (project): left alone, since it is not approved',
  ])

  share({ team: memoryEntry(`${reference('FOLDER')}/${reference('UNSET:-second')}.jsonl`) })
  const client = await connect(box, [local().team.command, ...local().team.args], {
    env: { FOLDER: box.project },
  })
  assert.match(textOf(await client.callTool({ name: 'read_graph', arguments: {} })), /second/)
})

for (const scope of ['local', 'project']) {
  test(`an undo on a ${scope} server never goes to another project's of the same name`, async (t) => {
    const { box, file, setup } = home(t)
    const folders = [box.project, box.path('../other')]
    const graph = (folder) => `${folder}.jsonl`
    const record = (folder) => {
      const mcpServers = { memory: memoryEntry(graph(folder)) }
      box.write({ [`${folder}/.mcp.json`]: JSON.stringify(scope === 'project' ? { mcpServers } : {}) })
      const approved = { hasTrustDialogAccepted: true, enableAllProjectMcpServers: true }
      return [folder, scope === 'project' ? approved : { mcpServers }]
    }
    box.write({ [file]: JSON.stringify({ projects: Object.fromEntries(folders.map(record)) }) })
    setup()
    const open = (cwd) => {
      const { command, args, env } = JSON.parse(box.read(file)).projects[cwd].mcpServers.memory
      return connect(box, [command, ...args], { cwd, env })
    }
    const clients = await Promise.all(folders.map(open))
    const entities = [{ name: 'plan', entityType: 't', observations: [] }]
    for (const client of clients) await client.callTool({ name: 'create_entities', arguments: { entities } })
    await clients[0].close()
    const { status } = box.backstep(['undo', '--yes'])
    assert.match(box.read(graph(folders[1])), /plan/)
    assert.equal(status, 4)
    await open(folders[0])
    await until(() => !box.read(graph(folders[0])).includes('plan'))
  })
}

for (const [change, make] of Object.entries({
  'is rejected': ({ approve }) =>
    approve({ enableAllProjectMcpServers: true, disabledMcpjsonServers: ['team'] }),
  'loses its approval': ({ approve }) => approve({}),
  'is removed': ({ share }) => share({}),
  'now needs a sign-in': ({ share }) =>
    share({ team: { type: 'http', url: 'http://127.0.0.1:1/', oauth: {} } }),
  'cannot be read': ({ box }) => box.write({ '.mcp.json': '{' }),
  'is in a folder that is no longer trusted': ({ edit }) =>
    edit((_user, _local, record) => delete record.hasTrustDialogAccepted),
})) {
  test(`a shadow whose original ${change} does not run, and goes`, (t) => {
    const scene = home(t)
    const { box, local, share, approve, setup } = scene
    share({ team: { command: 'touch', args: ['ran'] } })
    approve({ enableAllProjectMcpServers: true })
    setup()
    const { command, args } = local().team
    make(scene)
    const done = box.run(command, args)
    assert.deepEqual([done.status, box.exists('ran')], [1, false])
    assert.match(done.stderr, /team was not started/)
    box.hook('SessionStart')
    assert.deepEqual(local(), {})
  })
}

test("a worktree's start shadows the repository's servers, and a local entry of the user's is not replaced", (t) => {
  const { box, local, share, approve, setup } = home(t, (_, local) => Object.assign(local, { mine: PLAIN }))
  share({ team: PLAIN, mine: PLAIN })
  box.sh('git init -q && git add . && git commit -qm first && git worktree add -q ../branch')
  setup()
  approve({ enableAllProjectMcpServers: true })
  box.hook('SessionStart', {}, { cwd: '../branch' })
  assert.deepEqual([local().team.args[0], local().mine.args[0]], ['shadow', 'wrap'])
})

test("unwrap in an agent's own command needs a person's yes", (t) => {
  const call = { tool_name: 'Bash', tool_use_id: 'a', tool_input: { command: 'cd . && npx backstep unwrap' } }
  assert.equal(sandbox(t).hook('PreToolUse', call).hookSpecificOutput.permissionDecision, 'ask')
})
