// Two real clients in one project at once.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { AgentClient, withClients } from '../support/agent-clients.js'
import { expect, json, project } from '../support/project.js'

/** Each command waits for the other, so that both calls are open while either does its work. */
const meeting = (own, other, work) =>
  `touch "$TMPDIR/${own}"; until [ -e "$TMPDIR/${other}" ]; do sleep 0.05; done; ${work}`

test('Codex and Pi, at work in one project at once, are each undone alone', withClients, async (t) => {
  const box = project(t)
  const codex = await AgentClient.install(box, 'codex', {
    go: [[{ tool: 'exec_command', input: { cmd: meeting('a', 'b', 'rm -r notes'), yield_time_ms: 30_000 } }]],
  })
  const pi = await AgentClient.install(box, 'pi', {
    go: [[{ tool: 'bash', input: { command: meeting('b', 'a', 'rm .env') } }]],
  })
  expect(box, 0, ['setup', '--agent', 'codex', '--agent', 'pi'])
  // The other test of Codex trusts the hooks as a user does.
  await Promise.all([codex.run(['exec', '--dangerously-bypass-hook-trust', 'go']), pi.run(['-p', 'go'])])

  const there = () => ['notes', '.env'].filter(box.exists, box)
  assert.deepEqual(there(), [])
  for (const [agent, back] of Object.entries({ codex: 'notes', pi: '.env' })) {
    const { id } = json(box, ['sessions']).find((session) => session.agent === agent)
    expect(box, 0, ['undo', '--session', id, '--yes'])
    assert.deepEqual(there(), [back])
    expect(box, 0, ['redo', '--yes'])
  }
})
