import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { test } from 'node:test'
import { expect, files, json, project } from '../support/project.js'
import { backstepBin } from '../support/sandbox.js'

test('streams and the exit status pass through, and the command can be undone', (t) => {
  const box = project(t)
  const before = files(box)
  const script = 'cat; echo err >&2; rm -r src ~/Documents; exit 7'
  const { status, stdout, stderr } = box.backstep(['exec', '--', 'sh', '-c', script], { input: 'in\n' })
  assert.deepEqual([status, stdout], [7, 'in\n'])
  assert.match(stderr, /^err\nbackstep: .*discarded uncommitted work.*\n$/)
  assert.equal(json(box, ['log'])[0].status, 'failed')
  expect(box, 0, ['undo', '--yes'])
  assert.deepEqual(files(box), before)
})

test('a signal reaches the command, and its work is recorded', async (t) => {
  const box = project(t)
  const args = ['exec', '--', 'sh', '-c', 'rm .env; echo ready; exec sleep 60']
  const child = spawn(backstepBin, args, { cwd: box.project, env: box.env })
  await once(child.stdout, 'data')
  child.kill('SIGTERM')
  assert.deepEqual(await once(child, 'exit'), [143, null])
  assert.equal(json(box, ['log'])[0].status, 'interrupted')
  expect(box, 0, ['undo', '--yes'])
  assert.ok(box.exists('.env'))
})

test('a program that does not exist', (t) => {
  assert.match(expect(project(t), 127, ['exec', '--', 'no-such-program']), /cannot run no-such-program/)
})
