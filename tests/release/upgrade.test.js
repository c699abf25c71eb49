// A newer `setup` over an older installation whose wrapper, keeper and hooks are at work.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { readJson } from '../../scripts/support/run.js'
import { connect, textOf } from '../support/mcp.js'
import { needs } from '../support/programs.js'
import { beginCall, configure, expect, files, json, project } from '../support/project.js'
import { backstepBin, repository } from '../support/sandbox.js'
import { serverSettings } from '../support/server-settings.js'
import { until } from '../support/wait.js'
import { keeperPid, watching } from '../support/watcher.js'

const { version } = readJson('package.json')
const OLD = version.replace(/\d/g, '0')

/** This build under an earlier version, which spares a second one. */
function olderExecutable(box) {
  const bytes = fs.readFileSync(backstepBin)
  for (let at = bytes.indexOf(version); at >= 0; at = bytes.indexOf(version, at + 1)) bytes.write(OLD, at)
  const file = path.join(box.root, 'older')
  fs.writeFileSync(file, bytes, { mode: 0o755 })
  return file
}

const skip = watching.skip || needs('python3').skip

test('setup upgrades in place, and what the old version started goes on', { skip }, async (t) => {
  const box = project(t)
  const { executable, edit, user } = serverSettings(box)
  edit((servers) => {
    servers.files = {
      command: process.execPath,
      args: [path.join(repository, 'tests/support/files-server.js')],
    }
  })
  configure(box, { watch_min_files: 0 })
  const installed = (args, options) => {
    const done = box.run(executable, args, options)
    assert.equal(done.status, 0, done.stdout + done.stderr)
    return done.stdout
  }
  const versions = () => [
    installed(['--version']).trim().split(' ')[1],
    JSON.parse(box.read(`${box.store}/claude-code/mod/.claude-plugin/plugin.json`)).version,
  ]
  const older = olderExecutable(box)
  assert.equal(box.run(older, ['setup', '--yes']).status, 0)
  assert.deepEqual(versions(), [OLD, OLD])
  const [before, id] = [files(box), box.read(`${box.store}/install-id`)]

  const { command, args, env } = user().files
  const wrapper = await connect(box, [command, ...args], { env })
  const remove = async (name) => {
    const result = await wrapper.callTool({ name: 'delete_path', arguments: { path: box.path(name) } })
    assert.match(textOf(result), /^deleted/)
  }
  for (const _ of [1, 2]) installed(['snapshot'])
  const oldKeeper = keeperPid(box)
  await remove('notes')
  // A hook of the old version sees this call begin, and one of the new version sees it end.
  box.backstep = (args, options) => box.run(executable, args, options)
  const endCall = beginCall(box, 'rm .env')
  box.sh('rm .env')

  const { steps } = JSON.parse(box.run(backstepBin, ['setup', '--json']).stdout)
  const changed = steps.filter((step) => step.change !== 'unchanged')
  assert.ok(changed.every((step) => step.change === 'installed' && step.path.startsWith(box.store)))
  assert.match(box.run(older, ['setup']).stdout, /FAILED +executable.*\n.*the later version/)
  assert.deepEqual(versions(), [version, version])
  assert.equal(box.read(`${box.store}/install-id`), id)

  endCall()
  // The old wrapper's file is gone, yet the keeper that it starts next is the new one.
  await until(() => !box.exists(`${box.store}/keeper.sock`))
  await remove('data')
  await until(() => {
    installed(['snapshot'])
    return keeperPid(box) !== oldKeeper
  })
  const calls = json(box, ['log']).filter((action) => action.kind === 'tool')
  assert.deepEqual(
    calls.map((action) => action.coverage),
    ['full', 'full', 'full'],
  )
  for (const call of calls) expect(box, 0, ['undo', call.id, '--yes'])
  assert.deepEqual(files(box), before)

  // A later format: the old wrapper must not write in it, nor stop the agent.
  const sql = (text) => {
    const code = 'import sqlite3, sys; print(sqlite3.connect(sys.argv[1]).execute(sys.argv[2]).fetchall())'
    return box.run('python3', ['-c', code, `${box.store}/journal.db`, text]).stdout
  }
  const count = sql('SELECT count(*) FROM actions')
  assert.match(count, /\d/)
  sql('PRAGMA user_version = 999')
  await remove('README.md')
  assert.equal(sql('SELECT count(*) FROM actions'), count)
  await until(() => /format 999.*restart the agent/.test(wrapper.stderr()), wrapper.stderr)
})
