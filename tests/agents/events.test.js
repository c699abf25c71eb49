// Hook events without their clients. Cursor's are built from its documentation, since it cannot be run without an account.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { text as readAll } from 'node:stream/consumers'
import { test } from 'node:test'
import { connect, wrap } from '../support/mcp.js'
import { setPolicy } from '../support/policy.js'
import { configure, expect, files, json, project } from '../support/project.js'
import { backstepBin } from '../support/sandbox.js'
import { exampleRules, tracker } from '../support/tracker.js'

/** Gives a function that sends one event to `backstep hook`, and gives the answer. */
function sender(box, agent, common) {
  return (hook_event_name, fields, to = agent) => {
    const child = spawn(backstepBin, ['hook', to], { cwd: box.home, env: box.env })
    child.stdin.end(`\ufeff${JSON.stringify({ hook_event_name, ...common, ...fields })}`)
    return readAll(child.stdout).then(JSON.parse)
  }
}

const cursor = (box, conversation_id = 'chat-1') =>
  sender(box, 'cursor', {
    conversation_id,
    cursor_version: '3.18.0',
    workspace_roots: [box.project],
    cwd: '',
  })

test('Cursor: writes, deletes, commands and MCP calls, and a whole conversation taken back', async (t) => {
  const box = project(t)
  const [send, issues, before] = [cursor(box), tracker(box), files(box)]
  const command = wrap('tracker', issues.argv, ['--rules', exampleRules])
  const server = await connect(box, command)
  const use = async (tool_name, tool_input, act) => {
    assert.deepEqual(await send('preToolUse', { tool_name, tool_input, tool_use_id: 'a' }), {})
    act()
    return send('postToolUse', { tool_name, tool_input, tool_use_id: 'a', tool_output: '{}' })
  }

  assert.deepEqual(await send('beforeSubmitPrompt', { prompt: 'one', generation_id: 'g1' }), {
    continue: true,
  })
  await use('Write', { file_path: box.path('README.md') }, () => box.write({ 'README.md': 'one\n' }))
  await use('Delete', { file_path: box.path('.env') }, () => box.sh('rm .env'))
  await send('stop', { status: 'completed' })

  await send('beforeSubmitPrompt', { prompt: 'two', generation_id: 'g2' })
  await use('Write', { file_path: 'README.md' }, () => box.write({ 'README.md': 'two\n' }))
  await send('beforeShellExecution', { command: 'rm -r lib; false', cwd: box.path('src') })
  box.sh('rm -r src/lib')
  await send('postToolUseFailure', { tool_name: 'Shell', tool_input: { command: 'rm -r lib; false' } })
  const issue = { title: 'x', repo: 'app' }
  const call = { tool_name: 'create_issue', tool_input: JSON.stringify(issue), mcp_server_name: 'tracker' }
  await send('beforeMCPExecution', { ...call, command: command.join(' ') })
  await server.callTool({ name: 'create_issue', arguments: { repo: 'app', title: 'x' } })
  await send('postToolUse', { tool_name: 'MCP:create_issue', tool_input: issue, tool_output: '{}' })

  assert.deepEqual(
    json(box, ['log']).map((it) =>
      [it.agent, it.session, it.prompt, it.tool, it.via, it.status, it.coverage].join(' '),
    ),
    [
      'cursor chat-1 two create_issue proxy done full',
      'cursor chat-1 two Shell hook failed full',
      'cursor chat-1 two Write hook done full',
      'cursor chat-1 one Delete hook done full',
      'cursor chat-1 one Write hook done full',
    ],
  )
  expect(box, 0, ['undo', '--session', 'chat-1', '--yes'])
  assert.deepEqual(files(box), before)
  assert.equal(issues.state().issues[2].open, false)

  // It is told at the prompt, and once more where the documentation promises that it is heard.
  assert.match((await send('beforeSubmitPrompt', { prompt: 'three' })).additional_context, /undid work/)
  assert.match((await send('postToolUse', { tool_name: 'Read' })).additional_context, /undid work/)
  assert.deepEqual(await send('postToolUse', { tool_name: 'Read' }), {})

  await send('beforeMCPExecution', {
    ...call,
    tool_name: 'send_email',
    mcp_server_name: 'mail',
    url: 'https://mail.invalid',
  })
  await send('postToolUse', { tool_name: 'MCP:send_email', tool_input: issue, tool_output: '{}' })
  assert.deepEqual(
    json(box, ['log', '-n', '1']).map(({ status, coverage }) => [status, coverage]),
    [['done', 'none']],
  )
})

test('an event that arrives twice is one action, and one undo', async (t) => {
  const box = project(t)
  const send = cursor(box)
  const twice = (name, fields) => Promise.all([send(name, fields), send(name, fields, 'claude-code')])
  for (const [generation_id, command] of Object.entries({ g1: 'rm .env', g2: 'rm README.md' })) {
    const call = { tool_name: 'Shell', tool_input: { command }, tool_use_id: generation_id }
    await twice('beforeSubmitPrompt', { prompt: command, generation_id })
    await Promise.all([twice('preToolUse', call), send('beforeShellExecution', { command })])
    box.sh(command)
    await twice('postToolUse', call)
  }
  assert.deepEqual(
    json(box, ['log']).map(({ agent, counts }) => [agent, counts.deleted]),
    [
      ['cursor', 1],
      ['cursor', 1],
    ],
  )
  assert.equal(json(box, ['sessions'])[0].runs, 2)

  const answers = await twice('beforeSubmitPrompt', { prompt: 'backstep undo', generation_id: 'g3' })
  assert.deepEqual(
    answers.map((answer) => answer.continue),
    [false, false],
  )
  assert.deepEqual([box.exists('README.md'), box.exists('.env')], [true, false])

  expect(box, 0, ['setup', '--agent', 'cursor'])
  assert.deepEqual(
    await send('beforeSubmitPrompt', { prompt: 'backstep undo', generation_id: 'g4' }, 'claude-code'),
    {},
  )
  assert.ok(!box.exists('.env'), 'with hooks of its own, the borrowed ones stand down')
})

test('Cursor: what a crash left open is settled at the next start', async (t) => {
  const box = project(t)
  await cursor(box)('beforeShellExecution', { command: 'rm -r notes' })
  box.sh('rm -r notes')
  await cursor(box, 'chat-2')('sessionStart')
  box.write({ 'mine.txt': 'later' })
  assert.equal(json(box, ['log']).find(({ kind }) => kind === 'tool').status, 'interrupted')
  expect(box, 0, ['undo', '--yes'])
  assert.ok(box.exists('notes/ideas.txt') && box.exists('mine.txt'))
})

test('two agents at work in one project at once are each undone alone', async (t) => {
  const box = project(t)
  const codex = sender(box, 'codex', { session_id: 'c', turn_id: 't', cwd: box.project })
  const gemini = sender(box, 'gemini', { session_id: 'g', cwd: box.project })
  const removal = {
    tool_name: 'Bash',
    tool_use_id: '1',
    tool_input: { command: 'rm -r notes; sed -i 1d src/app.js' },
  }
  const other = { tool_name: 'run_shell_command', tool_input: { command: 'rm .env; echo x > new.txt' } }
  const edit = { tool_name: 'replace', tool_input: { file_path: 'src/app.js' } }
  const original = box.read('src/app.js')

  await Promise.all([codex('UserPromptSubmit', { prompt: 'a' }), gemini('BeforeAgent', { prompt: 'b' })])
  await Promise.all([codex('PreToolUse', removal), gemini('BeforeTool', other)])
  box.sh(`${removal.tool_input.command}; ${other.tool_input.command}`)
  await Promise.all([codex('PostToolUse', removal), gemini('AfterTool', other)])
  await gemini('BeforeTool', edit)
  box.sh('echo by gemini >> src/app.js')
  await gemini('AfterTool', edit)

  const state = () => [...['notes', '.env', 'new.txt'].map(box.exists, box), box.read('src/app.js')]
  assert.match((await codex('UserPromptSubmit', { prompt: 'backstep undo' })).reason, /Done\./)
  assert.deepEqual(state(), [true, false, true, `${original}by gemini\n`])
  assert.match(
    (await codex('UserPromptSubmit', { prompt: 'backstep undo', turn_id: 'u' })).reason,
    /Nothing to undo/,
  )
  await codex('UserPromptSubmit', { prompt: 'backstep redo', turn_id: 'v' })
  await gemini('BeforeAgent', { prompt: 'backstep undo' })
  assert.deepEqual(state(), [false, true, false, original.replace('line 1\n', '')])

  assert.deepEqual(
    await codex('UserPromptSubmit', { prompt: 'backstep undo --force', turn_id: 'w', agent_id: 's' }),
    {},
  )
  assert.ok(!box.exists('notes'), 'a subagent’s prompt is no command')
})

test('Codex: a command that was refused does not answer for the person’s edit to the file that it named', async (t) => {
  const box = project(t)
  const send = sender(box, 'codex', { session_id: 'c', turn_id: 't', cwd: box.project })
  const tool_input = { command: 'sed -i 1d src/app.js' }
  await send('PreToolUse', { tool_name: 'Bash', tool_use_id: '1', tool_input })
  await send('Stop')
  box.write({ 'src/app.js': 'my own way\n' })
  const { reason } = await send('UserPromptSubmit', { prompt: 'backstep undo', turn_id: 'u' })
  assert.match(reason, /someone else may have made[\s\S]*src\/app\.js/)
  assert.equal(box.read('src/app.js'), 'my own way\n')
})

test('a path that starts with ~ is saved under both of its meanings', async (t) => {
  const box = project(t)
  const send = sender(box, 'codex', {
    session_id: 'c',
    cwd: box.project,
    tool_name: 'apply_patch',
    tool_use_id: '1',
  })
  const tool_input = { command: '*** Begin Patch\n*** Add File: ~/Documents/tax.txt\n+x\n*** End Patch' }
  const before = files(box)
  await send('PreToolUse', { tool_input })
  box.write({ '~/Documents/tax.txt': 'x', '../../Documents/tax.txt': 'x' })
  await send('PostToolUse', { tool_input })
  expect(box, 0, ['undo', '--yes'])
  assert.deepEqual(files(box), before)
})

test('a path outside the project is saved under the spelling that the client gives it', async (t) => {
  const box = project(t)
  box.write({ '../a b.txt': 'kept' })
  const before = files(box)
  for (const [agent, [begin, end], tool_name, tool_input, written] of [
    [
      'pi',
      ['PreToolUse', 'PostToolUse'],
      'write',
      { path: '@~/Documents/tax.txt' },
      '../../Documents/tax.txt',
    ],
    ['pi', ['PreToolUse', 'PostToolUse'], 'edit', { path: '../a\u00a0b.txt' }, '../a b.txt'],
    ['gemini', ['BeforeTool', 'AfterTool'], 'write_file', { file_path: '@../a b.txt' }, '../a b.txt'],
  ]) {
    const send = sender(box, agent, { session_id: agent, cwd: box.project, tool_name, tool_input })
    await send(begin)
    box.write({ [written]: 'lost' })
    await send(end)
    expect(box, 0, ['undo', '--yes'])
    assert.deepEqual(files(box), before)
  }
})

test('every agent goes through the policy, and a bad event lets its call run unless that is forbidden', async (t) => {
  const box = project(t)
  configure(box, { approval_seconds: 0.1 })
  const rules = [
    { decision: 'deny', path: '.env' },
    { decision: 'ask', path: 'README.md' },
  ]
  setPolicy(box, { rules })
  const held = /none came within/
  for (const [agent, event, tool_name, refusal, question] of [
    ['codex', 'PreToolUse', 'Bash', /"permissionDecision":"deny"/, held],
    ['cursor', 'preToolUse', 'Shell', /"permission":"deny"/, held],
    ['cursor', 'beforeShellExecution', 'Shell', /"permission":"deny"/, /"permission":"ask"/],
    ['gemini', 'BeforeTool', 'run_shell_command', /"decision":"deny"/, /"decision":"ask"/],
    ['opencode', 'PreToolUse', 'bash', /"refusal"/, held],
    ['pi', 'PreToolUse', 'bash', /"refusal"/, held],
  ]) {
    const send = sender(box, agent, { session_id: agent, cwd: box.project, tool_name })
    const say = async (command) => JSON.stringify(await send(event, { tool_input: { command } }))
    assert.match(await say('rm .env'), refusal)
    assert.match(await say('rm README.md'), question)
    const broken = (env) => expect(box, 0, ['hook', agent], { input: `{"hook_event_name":"${event}",`, env })
    assert.match(broken(), /may not be undoable/)
    assert.doesNotMatch(broken(), refusal)
    assert.match(broken({ BACKSTEP_FAIL_CLOSED: 'true' }), refusal)
  }
})
