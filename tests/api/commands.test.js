// The rest of the command line, through the JS API.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { test } from 'node:test'
import api from 'backstep'
import { assertTyped, project } from '../support/api.js'
import { psql, withPostgres } from '../support/postgres.js'
import { json } from '../support/project.js'

/** Gives `call(name, ...args, options?)`, which adds the sandbox's place and keeps the result for its type check. */
function recording(here) {
  const results = []
  const call = async (name, args = [], options = {}) => {
    const result = await api[name](...args, { ...here, ...options })
    results.push([name, result])
    return result
  }
  return { call, results }
}

test('every command has a function, but those that take over their streams', async (t) => {
  const { box } = project(t)
  const streams = ['claude', 'completions', 'help', 'man', 'mcp', 'shell-init', 'wrap']
  const listed = box.backstep(['--help']).stdout.split('Commands:')[1].split('Options:')[0]
  const commands = [...listed.matchAll(/^ {2}([a-z-]+)/gm)].map(([, name]) =>
    name === 'hook' ? 'session' : name,
  )
  assert.deepEqual(commands.filter((name) => typeof api[name] !== 'function').sort(), streams)
  assert.match(box.run(await api.executable(), ['completions', 'bash']).stdout, /backstep/)
})

test('history, the store, settings, the policy and setup', async (t) => {
  const { box, here } = project(t)
  const { call, results } = recording(here)
  box.write({ '--all': 'a name like a flag\n' })
  box.turn(['rm -- a.txt --all'])
  box.turn(['rm .env'], { session: 'session-2' })
  assert.deepEqual(await call('sessions'), json(box, ['sessions']))
  assert.equal((await call('sessionFiles', ['session-2']))[0].path, box.path('.env'))
  const [, first] = await api.log(here)
  assert.equal((await call('plan', [], { inSession: 'session-1' })).runs[0].id, first.run)
  assert.match((await call('plan', [], { mine: true })).reason, /none of your commands/)
  for (const name of ['resumeUndo', 'abortUndo']) await assert.rejects(call(name), /cut short|unfinished/)

  await call('pin', [first.id])
  assert.deepEqual((await call('status')).pinned_runs, [first.run])
  assert.equal((await call('unpin', [first.id])).pinned, false)
  assert.equal((await call('purge', ['--all'])).path, box.path('--all'))
  assert.equal((await call('check', [], { content: true })).ok, true)
  await call('setConfig', ['keep_recent_minutes', 0])
  for (const session of ['session-1', 'session-2']) box.hook('SessionEnd', {}, { session })
  assert.equal((await call('gc', [], { dryRun: true, maxCount: 1, maxSize: '1GB' })).removed[0].id, first.run)
  await call('purgeAll')
  assert.deepEqual(await api.log(here), [])

  const patterns = ['a,b', 'c "d"\\']
  await call('setConfig', ['exclude', patterns])
  assert.deepEqual((await call('config')).exclude, patterns)
  assert.deepEqual((await call('resetConfig', ['exclude'])).value, [])
  assert.equal((await call('resetAllConfig')).keep_recent_minutes, 60)
  assert.deepEqual([await call('pause'), await call('resume')], [{ paused: true }, { paused: false }])

  assert.equal((await call('initPolicy', [], { project: true })).repository.length, 1)
  assert.equal((await call('tryPolicy', ['npm publish'])).decision, 'allow')
  await call('setPreset', ['careful'])
  assert.equal((await call('tryPolicy', ['npm publish'], { agent: 'codex' })).decision, 'ask')

  assert.equal((await call('doctor')).ok, false)
  await call('setup', [], { agents: ['gemini', 'claude-code'], ctrlZ: false })
  assert.match(box.read(`${box.home}/.gemini/settings.json`), /backstep/)
  await call('unwrap')
  await call('uninstall', [], { deleteHistory: true })
  assert.equal(box.exists(`${box.store}/journal.db`), false)
  assertTyped(box, results)
})

test('mistakes reject with a code, and an agent is refused what only a person may do', async (t) => {
  const { box, here } = project(t)
  box.turn(['echo agent > a.txt'])
  box.write({ 'a.txt': 'person\n' })
  const { call } = recording(here)
  for (const [code, ...args] of [
    ['usage', 'purge', [undefined]],
    ['usage', 'resetConfig', [undefined]],
    ['usage', 'gc', [], { dryrun: true }],
    ['usage', 'gc', [], { dryRun: 'yes' }],
    ['usage', 'gc', [], { maxAge: 'soon' }],
    ['usage', 'setup', [], { agents: [] }],
    ['usage', 'setConfig', ['no_such', 1]],
    ['usage', 'status', [], { cwd: box.path('gone') }],
    ['usage', 'undo', [], { mine: true, session: 'session-1' }],
    ['unknown_id', 'pin', ['nothing']],
  ]) {
    await assert.rejects(call(...args), { name: 'BackstepError', code }, JSON.stringify(args))
  }

  const inAgent = recording({ ...here, env: { ...box.env, CLAUDECODE: '1' } }).call
  for (const args of [
    ...['purgeAll', 'pause', 'resetAllConfig', 'initPolicy', 'neverOffer', 'uninstall', 'unwrap', 'ui'].map(
      (name) => [name],
    ),
    ['purge', ['a.txt']],
    ['unpin', ['x']],
    ['gc', [], { maxCount: 0 }],
    ['setConfig', ['keep_days', 1]],
    ['setPreset', ['default']],
    ['connect', ['postgres']],
    ['disconnect', ['postgres']],
    ['undo', [], { onConflict: 'force' }],
  ]) {
    await assert.rejects(inAgent(...args), { code: 'refused', message: /CLAUDECODE/ }, args[0])
  }
  assert.equal((await inAgent('status')).actions > 0, true)
  assert.equal(box.read('a.txt'), 'person\n')
})

test('the dashboard is served until it is closed', async (t) => {
  const { box, here } = project(t)
  const { url, close } = await api.ui({ ...here, port: 0 })
  box.onRemove(close)
  assert.ok((await fetch(url, { redirect: 'manual' })).status < 400)
  await assert.rejects(api.ui({ ...here, port: Number(new URL(url).port) }), { name: 'BackstepError' })
  await close()
  await assert.rejects(fetch(url))
})

withPostgres((start) => {
  test('a database is found, connected, undone in and disconnected', async (t) => {
    const { box, url, sql } = await start(t, { connect: false })
    const here = { cwd: box.project, env: box.env }
    const { call, results } = recording(here)
    fs.writeFileSync(box.path('.env'), `DATABASE_URL=${url}\n`)
    const [{ name }] = (await call('services')).found
    for (const how of [{}, { found: [name] }, { secret: url }]) {
      assert.equal((await call('connect', ['postgres'], how))[0].name, name)
    }
    const agent = await api.session({ ...here, agent: 'mine' })
    const command = psql('DELETE FROM orders')
    await agent.call({ name: 'bash', command }, () => box.sh(command))
    assert.equal((await api.undo(here)).outcome, 'done')
    assert.equal(sql('SELECT count(*) FROM orders'), '10')
    assert.equal((await call('status')).connections.length, 1)
    assert.deepEqual(await call('disconnect', ['postgres'], { name }), { disconnected: name })
    await api.neverOffer(here)
    assertTyped(box, results)
  })
})
