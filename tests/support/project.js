// A small project as people really leave one: committed, staged, unsaved, untracked and ignored work side by side.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { sandbox } from './sandbox.js'

export const numbered = (count, word = 'line') =>
  Array.from({ length: count }, (_, at) => `${word} ${at + 1}\n`).join('')

/** A sandbox whose project has work in every state. With `git: false` it is a plain folder. */
export function project(t, { git = true } = {}) {
  const box = sandbox(t)
  box.write({
    '.gitignore': '.env\ndata/\nnode_modules/\n*.log\n',
    'README.md': '# app\n',
    'src/app.js': numbered(30),
    'src/lib/util.js': 'export const one = 1\n',
  })
  if (git) box.sh('git init -q -b main . && git add -A && git commit -qm start')
  box.write({
    '.env': 'API_KEY=very-secret-value\n',
    'data/users.csv': 'id,name\n1,first\n',
    'notes/ideas.txt': 'never committed\n',
    'src/app.js': `${numbered(30)}unsaved work\n`,
    '../../Documents/tax.txt': 'outside the project\n',
    '../sibling/keep.txt': 'next door\n',
  })
  return box
}

/** Replaces `config.toml`. */
export function configure(box, settings) {
  const lines = Object.entries(settings).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`)
  fs.mkdirSync(box.store, { recursive: true, mode: 0o700 })
  box.write({ [`${box.store}/config.toml`]: lines.join('') })
}

/** Everything under HOME but the store and git's own files. */
export function files(box, options) {
  return box.manifest(box.home, { skip: ['.backstep', 'work/app/.git'], mtime: true, ...options })
}

/** Runs Backstep, checks its exit status, and gives what it printed on both streams. */
export function expect(box, status, args, options) {
  const done = box.backstep(args, options)
  assert.equal(done.status, status, `backstep ${args.join(' ')}\n${done.stdout}${done.stderr}`)
  return done.stdout + done.stderr
}

/** The same with `--json`, giving the parsed answer. */
export function json(box, args, { status = 0, ...options } = {}) {
  const done = box.backstep([...args, '--json'], options)
  assert.equal(done.status, status, `backstep ${args.join(' ')}\n${done.stdout}${done.stderr}`)
  return JSON.parse(done.stdout)
}

/** Plays a turn, then checks that undo gives back what was before it and redo what was after. */
export function roundTrip(box, steps, options) {
  const before = files(box)
  box.turn(steps, options)
  const after = files(box)
  assert.notDeepEqual(after, before, 'the turn changed nothing')
  expect(box, 0, ['undo', '--yes'])
  assert.deepEqual(files(box), before)
  expect(box, 0, ['redo', '--yes'])
  assert.deepEqual(files(box), after)
}

/** Reports that a shell call begins, and gives a function that reports its end. */
export function beginCall(box, command, { id = command, input = {}, fields = {}, ...options } = {}) {
  const call = { tool_use_id: id, tool_name: 'Bash', tool_input: { command, ...input }, ...fields }
  box.hook('PreToolUse', call, options)
  return (response = {}) => box.hook('PostToolUse', { ...call, tool_response: response }, options)
}

/** What the hooks told the user during a turn. */
export const notices = (answers) => answers.flatMap((answer) => answer.systemMessage ?? []).join('\n')
