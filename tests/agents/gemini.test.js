// The real Gemini CLI on a scripted model.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setTimeout } from 'node:timers/promises'
import { withClients } from '../support/agent-clients.js'
import {
  ASKED,
  assertReached,
  DENIED,
  merge,
  NEW_ISSUE,
  oneRun,
  scene,
  WIPE,
  work,
} from '../support/agent-scene.js'
import { expect } from '../support/project.js'
import { inTerminal, Terminal } from '../support/terminal.js'

const shell = (command, more) => ({ tool: 'run_shell_command', input: { command, ...more } })

const SCRIPT = {
  'tidy up': [
    [shell(WIPE)],
    // The client finds this file in `src/lib` by itself.
    [
      {
        tool: 'replace',
        input: { file_path: 'util.js', old_string: 'one', new_string: 'two', instruction: 'x' },
      },
    ],
    [
      shell('rm app.js; false', { dir_path: 'src' }),
      { tool: 'write_file', input: { file_path: 'new.txt', content: 'x' } },
    ],
    [{ tool: 'mcp_tracker_create_issue', input: NEW_ISSUE }],
    [shell(DENIED)],
    [shell(ASKED)],
    [{ text: 'Tidied.' }],
  ],
  'go on': [[{ text: 'Going on.' }]],
}

test('Gemini CLI: the policy asks in its prompt, and /undo takes a turn back', {
  skip: withClients.skip || inTerminal.skip,
}, async (t) => {
  const { box, client, issues, remote } = await scene(t, 'gemini', SCRIPT, (box, { argv, url, headers }) => {
    const mcpServers = {
      tracker: { command: argv[0], args: argv.slice(1) },
      hosted: { httpUrl: url, headers },
    }
    merge(box, '.gemini/settings.json', { mcpServers })
  })
  assert.match(expect(box, 0, ['doctor']), /ok +Gemini CLI trust.*\nok +trial undo/)
  const before = work(box)
  const terminal = new Terminal(box, {
    argv: [...client.argv, '--yolo', '-i', 'tidy up'],
    env: client.env,
    rows: 100,
  })
  const say = async (text) => {
    await terminal.see(/Type your message/)
    await terminal.seeNo(/esc to cancel|Executing Hook/)
    terminal.type(text)
    await terminal.see(new RegExp(`[*>] ${text.trim()}`))
    await terminal.seeNo(/Type your message/)
    // It takes an Enter within 30 ms of another key for part of a paste.
    await setTimeout(200)
    terminal.send('\x1b[13u')
  }

  await terminal.see(/Backstep: .*rule.*[\s\S]*Allow once/)
  assert.ok(!box.exists('asked'))
  terminal.press('Enter')
  await terminal.see(/Tidied\./)
  assert.deepEqual(['asked', 'denied', '.env', 'new.txt'].map(box.exists, box), [true, false, false, true])
  assert.match(box.read('src/lib/util.js'), /two/)
  assert.match(client.lastRequest(), /Not that one\./)
  assert.equal(oneRun(box, 'gemini', 'tidy up').length, 6)
  assertReached(remote)

  const requests = client.model.requests.length
  await say('/undo ')
  await terminal.see(/Done\. .?backstep redo.? takes this back/)
  assert.deepEqual(work(box), before)
  assert.equal(issues.state().issues[2].open, false)
  assert.equal(client.model.requests.length, requests)

  await say('go on')
  await terminal.see(/Going on\./)
  assert.match(client.lastRequest(), /The user undid work of yours.*\.env/)
})
