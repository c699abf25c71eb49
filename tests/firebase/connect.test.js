// `connect firebase`, as far as it goes without starting the server; undo.test.js starts the one that it adds.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { projectFiles } from '../support/firebase.js'
import { expect, json, notices } from '../support/project.js'
import { sandbox } from '../support/sandbox.js'
import { serverSettings } from '../support/server-settings.js'

const theirs = { type: 'stdio', command: 'npx', args: ['-y', 'firebase-tools@15', 'mcp', '--only', 'auth'] }

function start(t, files = projectFiles('demo-one')) {
  const box = sandbox(t)
  const bin = path.join(box.root, 'bin')
  box.write({ ...files, '../../.claude/settings.json': '{}' })
  box.sh('git init -q')
  // Whether or not this machine has the Firebase CLI, the sandbox has none.
  fs.mkdirSync(bin)
  box.env.PATH = bin
  for (const name of ['npx', 'firebase'])
    fs.writeFileSync(path.join(bin, name), '', { mode: name === 'npx' ? 0o755 : 0o644 })
  const settings = serverSettings(box)
  settings.edit(() => {})
  const health = () =>
    json(box, ['status']).connections.map(({ name, health }) => `${name} ${health.cause ?? health.state}`)
  return { box, bin, settings, health }
}

test('a project with no server gets a wrapped one, on a yes, and disconnect takes it away', (t) => {
  const { box, settings, health } = start(t)
  const untouched = box.read(settings.file)
  assert.match(
    expect(box, 2, ['connect']),
    /Firebase project demo-one at googleapis.com.*npx -y firebase-tools@latest mcp/,
  )
  assert.match(expect(box, 2, ['connect', 'firebase', 'demo-other']), /not this folder's default/)
  assert.equal(box.read(settings.file), untouched)

  assert.match(expect(box, 0, ['connect', '--yes']), /Protected:\n {2}demo-one/)
  expect(box, 0, ['connect', 'firebase', '--yes'])
  const { firebase, ...others } = settings.local()
  assert.deepEqual([firebase.command, others], [settings.executable, {}])
  assert.equal(firebase.args.join(' '), 'wrap --name firebase -- npx -y firebase-tools@latest mcp')
  assert.deepEqual(health(), ['demo-one ok'])
  assert.ok(!box.exists(path.join(box.store, 'connections.json')))

  expect(box, 0, ['disconnect', 'firebase', 'demo-one'])
  assert.equal(box.read(settings.file), untouched)
  assert.match(expect(box, 1, ['disconnect', 'firebase']), /not connected/)
})

test('unwrap leaves the added server, and uninstall removes it', (t) => {
  const { box, settings } = start(t)
  settings.edit((user) => Object.assign(user, { firebase: { command: 'npx', args: ['firebase-mcp'] } }))
  expect(box, 0, ['connect', 'firebase', '--yes'])
  expect(box, 0, ['unwrap'])
  assert.equal(settings.local()['firebase-2'].command, 'npx')
  assert.match(expect(box, 0, ['uninstall']), /firebase-2 was added by `backstep connect`/)
  assert.deepEqual([settings.local(), Object.keys(settings.user())], [{}, ['firebase']])
})

test('a server that is there is wrapped, never doubled and never removed', (t) => {
  const { box, settings, health } = start(t)
  settings.edit((user) => Object.assign(user, { fb: theirs }))
  assert.deepEqual(health(), [])
  expect(box, 0, ['connect', 'firebase', '--yes'])
  assert.deepEqual([settings.user().fb.command, settings.local()], [settings.executable, {}])
  assert.match(expect(box, 1, ['disconnect', 'firebase']), /fb is your own/)
  settings.edit((_, __, record) => Object.assign(record, { disabledMcpServers: ['fb'] }))
  assert.deepEqual(health(), ['demo-one fb is switched off in Claude Code'])

  settings.edit((user) => delete user.fb)
  settings.share({ team: theirs })
  assert.match(expect(box, 1, ['connect', 'firebase', '--yes']), /team in \.mcp\.json is not approved/)
  assert.deepEqual(settings.local(), {})
  settings.approve({ enabledMcpjsonServers: ['team'] })
  expect(box, 0, ['connect', 'firebase', '--yes'])
  assert.deepEqual([settings.local().team.args[0], health()], ['shadow', ['demo-one ok']])
})

test('the Firebase plugin’s server is left to the mod', (t) => {
  const { box, settings } = start(t)
  settings.approve({ enabledPlugins: { 'firebase@firebase': true } })
  assert.match(expect(box, 1, ['connect', 'firebase', '--yes']), /backstep setup/)
  assert.deepEqual(settings.local(), {})
})

test('an app in a subfolder, with the user’s own CLI, which then goes missing', (t) => {
  const aliases = '\ufeff// ours\r\n{"projects": {"staging": "demo-two",}}\r\n'
  const { box, bin, settings, health } = start(t, {
    'apps/api/firebase.json': '{}',
    'apps/api/.firebaserc': aliases,
  })
  fs.chmodSync(path.join(bin, 'firebase'), 0o755)
  expect(box, 0, ['connect', 'firebase', '--yes'])
  assert.deepEqual(settings.local().firebase.args.slice(4), [
    'firebase',
    'mcp',
    '--dir',
    box.path('apps/api'),
  ])
  fs.rmSync(path.join(bin, 'firebase'))
  assert.deepEqual(health(), ['demo-two firebase needs firebase, which is not there'])
})

test('what counts as using Firebase', (t) => {
  const { box } = start(t, { 'node_modules/x/firebase.json': '{}', 'package.json': '{"name": "firebase"}' })
  const list = () => json(box, ['connect', '--list'])
  assert.deepEqual(list().found, [])
  box.write({ 'api/requirements.txt': 'flask\r\nfirebase-admin==7\r\n' })
  assert.equal(list().found[0].source, 'api/requirements.txt')
  box.write({ 'package.json': '{"dependencies": {"firebase-admin": "13"}}' })
  assert.deepEqual([list().found[0].name, list().found[0].source], ['firebase', 'package.json'])
  box.write({ '.firebaserc': '{"projects": ' })
  assert.match(list().problems[0], /\.firebaserc cannot be read/)
})

test('in the shell, deploys and writes are marked, and nothing else is', (t) => {
  const box = sandbox(t)
  const told = (command) => {
    const call = { tool_use_id: command, tool_name: 'Bash', tool_input: { command } }
    return notices([box.hook('PreToolUse', call), box.hook('PostToolUse', { ...call, tool_response: {} })])
  }
  box.write({ 'package.json': '{"scripts": {"ship": "firebase -P prod deploy --only hosting"}}' })
  assert.match(told('npm run ship'), /firebase deploy is irreversible/)
  assert.match(told('npx -y firebase-tools@latest firestore:delete -r users'), /not saved from a shell/)
  assert.match(told('pnpm firebase deploy'), /firebase deploy is irreversible/)
  assert.match(told('doppler run -c prd -- firebase functions:secrets:destroy KEY'), /not saved from a shell/)
  assert.equal(
    told('firebase deploy --dry-run; firebase projects:list; firebase target:remove hosting a'),
    '',
  )
})
