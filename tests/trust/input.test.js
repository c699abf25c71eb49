// Hook events that are mangled, huge or deeply nested. The hook always answers in JSON, and never crashes.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { test } from 'node:test'
import { isLong } from '../support/crash.js'
import { needs } from '../support/programs.js'
import { expect, json, notices, project, roundTrip } from '../support/project.js'
import { seeded } from '../support/random.js'
import { backstepBin } from '../support/sandbox.js'

const MB = 1 << 20
/** The event before a call and the one after it, and the shell tool's name. */
const DIALECTS = {
  'claude-code': ['PreToolUse', 'PostToolUse', 'Bash'],
  codex: ['PreToolUse', 'PostToolUse', 'Bash'],
  cursor: ['preToolUse', 'postToolUse', 'Shell'],
  gemini: ['BeforeTool', 'AfterTool', 'run_shell_command'],
}
const OTHER_EVENTS = [
  'UserPromptSubmit',
  'Stop',
  'SessionEnd',
  'PostToolUseFailure',
  'beforeShellExecution',
  'beforeMCPExecution',
  'BeforeAgent',
]
const OTHER_TOOLS = [
  'Write',
  'Edit',
  'NotebookEdit',
  'apply_patch',
  'write_file',
  'Delete',
  'mcp__a__b',
  'mcp__',
  'MCP:',
  'mcp_a_b',
]
const ODD = [
  undefined,
  null,
  true,
  -1,
  1e308,
  2 ** 63,
  '',
  ' ',
  '\0',
  'a\0b',
  '\ud800',
  'é'.repeat(5000),
  'a/'.repeat(3000),
  '\x1b[2J',
  '*** Begin Patch\n*** Delete File: ',
  [],
  [[]],
  ['rm', 1],
  {},
  { command: {} },
]

function answerTo(box, agent, input) {
  const { status, signal, stdout, stderr } = box.backstep(['hook', agent], { input })
  const story = `${agent}: ${String(input).slice(0, 1500)}\n${signal} ${stderr.slice(0, 1000)}`
  assert.equal(status, 0, story)
  assert.doesNotMatch(stdout + stderr, /panicked|Backstep crashed/, story)
  return JSON.parse(stdout)
}

test('mangled events', (t) => {
  const [box, pick, rounds] = [project(t), seeded('events'), isLong ? 3000 : 120]
  for (let round = 0; round < rounds; round++) {
    const agent = pick(Object.keys(DIALECTS))
    const [before, after, shell] = DIALECTS[agent]
    const tool_input = {
      command: 'rm README.md',
      file_path: 'README.md',
      timeout: 1,
      run_in_background: false,
    }
    const event = {
      hook_event_name: pick([before, before, after, pick(OTHER_EVENTS)]),
      session_id: 'session',
      conversation_id: 'session',
      cursor_version: agent === 'cursor' ? '3' : undefined,
      cwd: box.project,
      workspace_roots: [box.project],
      prompt: 'go on',
      tool_use_id: `call-${round >> 2}`,
      tool_name: pick([shell, pick(OTHER_TOOLS)]),
      tool_input,
      tool_response: {},
    }
    for (const part of [event, tool_input].slice(pick([0, 1]))) part[pick(Object.keys(part))] = pick(ODD)
    const bytes = Buffer.from(JSON.stringify(event))
    const at = pick([...bytes.keys()])
    if (round % 10 === 0) bytes[at] = pick([0, 0x22, 0x5c, 0x7b, 0xff])
    answerTo(box, agent, round % 10 === 1 ? bytes.subarray(0, at) : bytes)
  }
  box.hook('SessionEnd', {}, { session: 'session' })
  expect(box, 0, ['check', '--content'])
  expect(box, 0, ['log', '--all'])
  t.diagnostic(`${rounds} events`)
})

/** A project in which Backstep has this much memory to write to. */
function capped(t, megabytes = 512) {
  const box = project(t)
  box.backstep = (args, options) =>
    box.run('prlimit', [`--data=${megabytes * MB}`, backstepBin, ...args], options)
  return box
}

const event = (box, tool_name, input) =>
  `{"hook_event_name":"PreToolUse","session_id":"s","cwd":${JSON.stringify(box.project)},"tool_use_id":"${input.length}","tool_name":"${tool_name}","tool_input":${input}}`

test('events at and past their limits, in 512 MiB', needs('prlimit'), (t) => {
  const box = capped(t)
  const write = (content) =>
    answerTo(box, 'claude-code', event(box, 'Write', `{"file_path":"README.md","content":${content}}`))
  const text = (megabytes) => `"${'x'.repeat(megabytes * MB)}"`
  assert.deepEqual(write(text(isLong ? 63 : 2)), {})
  if (isLong) assert.deepEqual(write(`[${'0,'.repeat(990_000)}0]`), {})
  assert.match(write(`${'['.repeat(100_000)}${']'.repeat(100_000)}`).systemMessage, /recursion limit/)
  box.turn(['rm .env'])
  assert.match(write(text(isLong ? 400 : 65)).systemMessage, /over 64 MiB/)
  assert.match(
    write(`[${'0,'.repeat(isLong ? 30_000_000 : 1_000_000)}0]`).systemMessage,
    /over a million values/,
  )
  // What was refused is on record, so undo does not take the run before for it.
  expect(box, 4, ['undo', '--yes'])
  assert.ok(!box.exists('.env'))
})

test('commands past their limits are still undone, in 512 MiB', needs('prlimit'), (t) => {
  const box = capped(t)
  box.env.BACKSTEP_HOOK_SECONDS = '120'
  const commands = [
    `echo ${'x'.repeat(MB)}`,
    `${'$('.repeat(50_000)}${')'.repeat(50_000)}`,
    `${'if a; then '.repeat(20_000)}b${'; fi'.repeat(20_000)}`,
    `touch ${'{a,b}'.repeat(200)}`,
    `a=x; ${'a=$a$a; '.repeat(200)} touch $a`,
    `psql -c "select ${'('.repeat(100_000)}1${')'.repeat(100_000)}"`,
    `python3 -c "${'['.repeat(200_000)}"`,
  ]
  for (const [at, command] of commands.entries()) {
    // Only its effect is played.
    const call = {
      tool_use_id: `call-${at}`,
      tool_name: 'Bash',
      tool_input: { command: `rm .env; ${command}` },
    }
    box.hook('UserPromptSubmit', { prompt: 'go on' })
    box.hook('PreToolUse', call)
    fs.rmSync(box.path('.env'))
    box.hook('PostToolUse', call)
    const { status, stderr } = box.backstep(['undo', '--yes'])
    assert.ok([0, 4].includes(status) && box.exists('.env'), `${command.slice(0, 40)}: ${stderr}`)
  }
})

test('a makefile or PowerShell that multiplies its text is read only in part', needs('prlimit'), (t) => {
  const box = capped(t)
  const goals = Array.from({ length: 500 }, (_, at) => `goal${at}`).join(' ')
  box.write({
    recipes: `${goals}:\n${'\ta\n'.repeat(80_000)}`,
    prerequisites: `G = ${goals}\n${'$G:$G\n'.repeat(4000)}`,
    prefixes: `A = ${'a '.repeat(30_000)}\nx:\n\trm $(addprefix ${'b'.repeat(60_000)},$(A))\n`,
  })
  for (const [tool_name, command] of [
    ...['recipes', 'prerequisites', 'prefixes'].map((name) => ['Bash', `make -f ${name}`]),
    ['PowerShell', `rm ${'"a"+'.repeat(100_000)}"b"`],
  ]) {
    const call = { tool_use_id: command.slice(0, 30), tool_name, tool_input: { command } }
    box.hook('PreToolUse', call)
    assert.equal(json(box, ['log'])[0].coverage, 'partial', call.tool_use_id)
  }
})

test('a file larger than memory, and folders nested past the limit', needs('prlimit'), (t) => {
  const box = capped(t)
  if (isLong) {
    box.sh('head -c 700M /dev/urandom > large.bin')
    roundTrip(box, ['echo agent > large.bin'])
  }
  box.write({ [`${'d/'.repeat(190)}file`]: 'deep\n' })
  roundTrip(box, ['rm -r d'])
  box.write({ [`${'e/'.repeat(400)}file`]: 'too deep\n' })
  assert.match(notices(box.turn(['rm -r e'])), /protected/)
  assert.equal(json(box, ['log'])[0].coverage, 'partial')
})
