// What is sent, and when nothing is, as a collector on loopback sees it.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import { test } from 'node:test'
import { output, readJson } from '../../scripts/support/run.js'
import { ClaudeClient } from '../support/claude-client.js'
import { bash, reply } from '../support/claude-scene.js'
import { listen } from '../support/release.js'
import { repository, sandbox } from '../support/sandbox.js'
import { until } from '../support/wait.js'

const manifest = readJson('package.json')

/** The package with the endpoint in its manifest, as staging leaves it. */
async function released(t) {
  const box = sandbox(t)
  delete box.env.DO_NOT_TRACK
  const collector = await listen(box)
  const folder = path.join(box.root, 'package')
  fs.cpSync(path.join(repository, 'js'), path.join(folder, 'js'), { recursive: true })
  fs.symlinkSync(path.join(repository, 'native'), path.join(folder, 'native'))
  const stage = (fields) =>
    box.write({ [`${folder}/package.json`]: JSON.stringify({ ...manifest, ...fields }) })
  stage({ telemetry: `${collector.url}/v1` })
  const launcher = path.join(folder, 'js/launcher.cjs')
  return {
    box,
    collector,
    folder,
    stage,
    saved: path.join(box.store, 'telemetry.json'),
    events: () => collector.requests.map(({ url }) => url),
    /** Gives both streams. */
    run: (args, env) =>
      output('sh', ['-c', '"$@" 2>&1', 'sh', launcher, ...args], {
        cwd: box.project,
        env: { ...box.env, ...env },
      }),
  }
}

function assertFiveFields(box, { method, headers, body }) {
  assert.deepEqual(JSON.parse(body), {
    install_id: box.read(path.join(box.store, 'install-id')).trim(),
    version: manifest.version,
    os: process.platform,
    arch: process.arch,
    node: Number(process.versions.node.split('.')[0]),
  })
  assert.deepEqual(
    [method, headers.cookie, headers.authorization, headers['x-api-key']],
    ['POST', undefined, undefined, undefined],
  )
}

test('setup sends install once for a version, says so, and does not wait for the answer', async (t) => {
  const { box, collector, folder, stage, saved, events, run } = await released(t)
  for (const [name, value] of [
    ['BACKSTEP_TELEMETRY', '0'],
    ['BACKSTEP_TELEMETRY', ' Off'],
    ['BACKSTEP_TELEMETRY', 'disabled'],
    ['DO_NOT_TRACK', '1'],
    ['DO_NOT_TRACK', 'true'],
  ]) {
    assert.match(await run(['setup'], { [name]: value }), new RegExp(`Telemetry is off: ${name} is set`))
  }
  assert.match(await run(['setup']), /Telemetry is off, as at an earlier setup/)
  fs.rmSync(saved)
  await run(['setup', '--help'])
  await run(['log', '--path', 'setup'])
  box.write({ '../../.claude/settings.json': '{ not JSON' })
  await assert.rejects(run(['setup']))
  fs.rmSync(path.join(box.home, '.claude/settings.json'))
  assert.equal(box.exists(saved), false)

  let isWaiting = false
  collector.answer = (_, response) => {
    isWaiting = true
    response.on('close', () => (isWaiting = false))
  }
  const printed = await run(['setup'], { DO_NOT_TRACK: '0' })
  assert.match(printed, /BACKSTEP_TELEMETRY=0 or DO_NOT_TRACK=1 turns that off\.\nTelemetry is on\./)
  await until(() => isWaiting)
  assertFiveFields(box, collector.requests[0])
  assert.equal(fs.statSync(saved).mode & 0o777, 0o600)
  await run(['setup'])

  // The next version's event comes after any that should not have been sent.
  collector.answer = (_, response) => response.writeHead(500).end()
  stage({ telemetry: `${collector.url}/v2`, version: '99.0.0' })
  const { setup } = createRequire(import.meta.url)(folder)
  assert.equal((await setup({ cwd: box.project, env: box.env })).telemetry, 'Telemetry is on.')
  await until(() => events().includes('/v2/install'))
  assert.deepEqual(events(), ['/v1/install', '/v2/install'])

  // What the mod would go by is removed in each of these ways.
  box.sh('DO_NOT_TRACK=1 ~/.backstep/bin/backstep setup')
  assert.deepEqual(JSON.parse(box.read(saved)), { isOff: true })
  assert.match(await run(['setup'], { BACKSTEP_TELEMETRY: '1' }), /Telemetry is on/)
  await run(['uninstall'])
  assert.equal(box.exists(saved), false)
  box.write({ [saved]: '{}' })
  stage({})
  assert.match(await run(['setup']), /is off: this build has nowhere to send it/)
  assert.equal(box.exists(saved), false)
})

test('in the real client the mod sends active at most daily, and a silent collector holds nothing up', async (t) => {
  const { box, collector, saved, events, run } = await released(t)
  // The client does not wait for an event either, so a turn that expects one stays until it has come.
  const stay = bash('for _ in $(seq 600); do test -e heard && break; sleep 0.05; done')
  const client = await ClaudeClient.install(box, {
    hello: [reply('Hi there.')],
    stay: [stay, reply('Hi there.')],
  })
  box.env.BACKSTEP_HOME = '~/.backstep'
  await run(['setup'])
  await until(() => events().length > 0)
  const greet = async (cue = 'hello') => assert.equal(await client.print(cue), 'Hi there.\n')

  box.env.BACKSTEP_TELEMETRY = '0'
  await greet()
  delete box.env.BACKSTEP_TELEMETRY
  assert.deepEqual(events(), ['/v1/install'])

  collector.answer = (_, response) => response.end(box.write({ heard: '' }))
  await Promise.all([greet('stay'), greet('stay')])
  await run(['setup'])
  await greet()
  assert.deepEqual(events(), ['/v1/install', '/v1/active'])
  assertFiveFields(box, collector.requests[1])
  assert.equal(fs.statSync(saved).mode & 0o777, 0o600)

  const record = JSON.parse(box.read(saved))
  record.lastActive -= 25 * 60 * 60 * 1000
  record.fields.project = box.project
  box.write({ [saved]: JSON.stringify(record) })
  fs.rmSync(box.path('heard'))
  collector.answer = () => box.write({ heard: '' })
  await greet('stay')
  assert.deepEqual(events(), ['/v1/install', '/v1/active', '/v1/active'])
  assertFiveFields(box, collector.requests[2])
})
