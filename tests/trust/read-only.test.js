// A command that is taken for a read gets no scan, so the list had better be right. Each program on it is really run,
// with every short option and every long one in its help. Whatever then changes a file must not pass for a read.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { test } from 'node:test'
import { isDeepStrictEqual } from 'node:util'
import { isLong } from '../support/crash.js'
import { needs } from '../support/programs.js'
import { beginCall, json } from '../support/project.js'
import { repository, sandbox } from '../support/sandbox.js'

const source = (name) => fs.readFileSync(`${repository}/crates/intent/src/shell/${name}`, 'utf8')
const entries = [...source('commands.toml').matchAll(/^"?([^\s"#]+)"? = (.*)/gm)]
const reads = entries.filter(([, , fields]) => /^\{ trust = "read"/.test(fields)).map(([, name]) => name)
const aliases = entries
  .filter(([, , fields]) => reads.includes(/like = "(.*?)"/.exec(fields)?.[1]))
  .map(([, name]) => name)
const gitReads = /const READS: &str = "([^"]*)"/.exec(source('programs/git.rs'))[1].match(/[a-z-]+/g)

const LETTERS = [...'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'].map((letter) => `-${letter}`)
const OPERANDS = ['a b', 'new a']
/** Their options can reach past the sandbox, to the machine's clock or to a daemon, so they are run bare. */
const BARE_ONLY = ['date', 'uuidgen']
const WITH_SCRIPTS = [
  "sed -n 'w new' a",
  "sed 's/1/2/w new' a",
  "sed -n '1e touch new' a",
  'sed -ni p a',
  'sed --in-pl p a',
  'sort --out=new a',
  'sort -ronew a',
  `awk '{ print > "new" }' a`,
  `awk 'BEGIN { system("touch new") }'`,
  `awk '{ print | "tee new" }' a`,
  'find . -name a -delete',
  'find . -name a -fprint new',
  'find . -name a -fls new',
  'find . -name a -fprintf new %p',
  'echo a | xargs rm',
  'cat a 1<> new',
  'git diff --output=new',
  'git log --outp=new',
  'git branch new',
  'git tag new',
  'git config user.name new',
]

test('nothing that passes for a read changes a file', (t) => {
  const box = sandbox(t)
  box.write({ a: '2\n1\n', b: '3\n' })
  box.sh(`git init -q -b main; git add .; git commit -qm start; echo 4 >> b; cp -a . ${box.root}/clean`)
  // Git rewrites the index's cache of file times whenever it looks.
  const state = () => box.manifest(box.home, { skip: ['work/app/.git/index'] })
  const clean = state()
  const programs = [...reads, ...aliases].filter((name) => !needs(name).skip)
  const run = (commands) =>
    box.sh(commands.map((command) => `timeout -s KILL 1 ${command}`).join('\n'), { check: false })

  let [count, writers] = [0, []]
  /** Runs them together, and halves them only if something changed. */
  const tryOut = (commands, start = run) => {
    start(commands)
    if (isDeepStrictEqual(state(), clean)) return
    box.sh(`rm -rf ${box.home}; mkdir -p ${box.home}/work; cp -a ${box.root}/clean ${box.project}`, {
      cwd: box.root,
    })
    if (commands.length === 1) return writers.push(commands[0])
    for (const half of [commands.slice(0, commands.length >> 1), commands.slice(commands.length >> 1)])
      tryOut(half, start)
  }
  for (const program of [...programs, ...gitReads.map((verb) => `git ${verb}`)]) {
    const isGit = program.startsWith('git ')
    const help = () =>
      Object.values(run([`${program} ${isGit ? '--git-completion-helper-all' : '--help'}`])).join(' ')
    const options =
      isLong && !BARE_ONLY.includes(program)
        ? [...LETTERS, ...new Set(help().match(/--[a-z][a-z0-9-]+/g))]
        : []
    const commands = ['', ...options].flatMap((option) =>
      OPERANDS.map((rest) => `${program} ${option} ${rest}`),
    )
    if (!BARE_ONLY.includes(program)) commands.push(`${program} -o new a`, `${program} a`)
    count += commands.length
    tryOut(commands)
  }
  for (const command of WITH_SCRIPTS) tryOut([command], ([script]) => box.sh(script, { check: false }))

  assert.ok(writers.includes('sort -o new a'), 'no change would have been noticed')
  for (const command of writers) beginCall(box, command)
  const recorded = json(box, ['log']).map(({ summary }) => summary.replaceAll(/ +/g, ' '))
  assert.deepEqual(
    writers.filter((command) => !recorded.includes(command.replaceAll(/ +/g, ' '))),
    [],
  )
  t.diagnostic(
    `${programs.length} of ${reads.length + aliases.length} programs and ${gitReads.length} git commands: ${count + WITH_SCRIPTS.length} lines, of which ${writers.length} wrote`,
  )
})
