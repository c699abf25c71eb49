// Backstep and the two alternatives, each as the commands that it runs around a shell command, and to undo it.
import { randomBytes } from 'node:crypto'
import fs from 'node:fs'
import { needs } from '../../tests/support/programs.js'
import { backstepBin } from '../../tests/support/sandbox.js'
import { sum, timeEach } from './measure.js'

const event = (name, box, call) =>
  JSON.stringify({
    hook_event_name: name,
    session_id: 'session-1',
    cwd: box.project,
    prompt: 'tidy',
    ...call,
  })
const hook = (argv, name) => (box, call) => [argv, event(name, box, call)]
const ours = (name) => hook([backstepBin, 'hook', 'claude-code'], name)

/** A second repository, outside the project, that commits every file before each command. */
const shadowGit = (script) => () => [
  [
    'sh',
    '-ec',
    `export GIT_DIR=~/.shadow GIT_WORK_TREE=.; [ -d ~/.shadow ] || git init -q; git add -A; ${script}`,
  ],
]

export const backstep = {
  store: '~/.backstep',
  before: [ours('UserPromptSubmit'), ours('PreToolUse')],
  after: [ours('PostToolUse'), ours('Stop')],
  undo: () => [[backstepBin, 'undo', '--yes']],
}

const COMMIT = 'git update-ref refs/saved $(git commit-tree -m before $(git write-tree))'
const NOTE_GIT_STATE = `unset GIT_DIR GIT_WORK_TREE; cd "$(git rev-parse --show-toplevel)"
  git symbolic-ref HEAD > ~/.shadow/own-head; git for-each-ref > ~/.shadow/own-refs
  cp "$(git rev-parse --git-path index)" ~/.shadow/own-index`

/** It also notes the project's HEAD, refs and index, without which a reset could not be undone. */
export const shadow = {
  store: '~/.shadow',
  before: [shadowGit(`${COMMIT}; ${NOTE_GIT_STATE}`)],
  after: [],
  undo: shadowGit('git read-tree --reset -u refs/saved'),
}

export const shadowOfFiles = { ...shadow, before: [shadowGit(COMMIT)] }

export const doover = needs('doover').skip
  ? console.log('doover is not on PATH, so its figures are left out. It is a crate on crates.io.')
  : {
      before: [hook(['doover', 'hook', 'pre'], 'PreToolUse')],
      after: [hook(['doover', 'hook', 'post'], 'PostToolUse')],
    }

/** Plays a turn of one command. Gives the time of each of the tool's hooks, without the command's own. */
export function hookTimes(box, tool, command) {
  const call = {
    tool_name: 'Bash',
    tool_use_id: randomBytes(8).toString('hex'),
    tool_input: { command },
    tool_response: { stdout: '', stderr: '', interrupted: false },
  }
  const [before, after] = [tool.before, tool.after].map((hooks) => hooks.map((hook) => hook(box, call)))
  return timeEach(box, [...before, [['sh', '-c', command]], ...after]).toSpliced(before.length, 1)
}

/** The time that the tool adds to a turn that finds a new `victim.txt`. */
export function turn(box, tool, command) {
  box.write({ 'victim.txt': randomBytes(16) })
  return sum(hookTimes(box, tool, command))
}

export function undo(box, tool) {
  const [time] = timeEach(box, [tool.undo()])
  if (!box.exists('victim.txt')) throw new Error('the undo did not bring the file back')
  return time
}

/** Text files of about 1 KB unless `empty`, 25 to a folder, and a script that deletes `victim.txt`. */
export function fill(box, count, { from = 0, empty = false } = {}) {
  for (let at = from; at < count; at++) {
    const folder = box.path(`src/${Math.floor(at / 1000)}/${Math.floor(at / 25)}`)
    if (at % 25 === 0) fs.mkdirSync(folder, { recursive: true })
    fs.writeFileSync(`${folder}/${at}.txt`, empty ? '' : randomBytes(500).toString('hex'))
  }
  box.write({ 'tidy.sh': 'rm -f victim.txt\n' })
}

export function commit(box) {
  // git reads a file again if it is as young as the index.
  box.sh(
    'sleep 1; git init -q; git -c core.bigFileThreshold=1 add .; git -c gc.auto=0 commit -qm first; sync',
  )
}

export function assertFullCoverage(box) {
  const actions = JSON.parse(box.backstep(['log', '--json', '-n', '1000']).stdout)
  const partial = actions.find((action) => action.coverage !== 'full')
  if (partial) throw new Error(`coverage was not full: ${partial.reason}`)
}
