// What Backstep adds to a shell command, beside the shadow-git method: a second repository, outside the project,
// that commits every file before each command. `node bench/files.js [FILES]`. Linux only.
import { randomBytes } from 'node:crypto'
import fs from 'node:fs'
import { backstepBin, Sandbox } from '../tests/support/sandbox.js'
import { median, time } from './measure.js'

const FILES = Number(process.argv[2] ?? 10_000)
const box = new Sandbox()
const shadow = { GIT_DIR: `${box.home}/.shadow`, GIT_WORK_TREE: box.project }

/** The time that each tool adds to one turn with one script. */
const tools = {
  async backstep() {
    const call = {
      tool_use_id: String(performance.now()),
      tool_name: 'Bash',
      tool_input: { command: 'sh tidy.sh' },
    }
    const before = await time(() => [
      box.hook('UserPromptSubmit', { prompt: 'tidy' }),
      box.hook('PreToolUse', call),
    ])
    box.sh('sh tidy.sh')
    return before + (await time(() => [box.hook('PostToolUse', call), box.hook('Stop')]))
  },
  async shadow() {
    const save =
      '[ -d "$GIT_DIR" ] || git init -q; git add -A -f && git -c gc.auto=0 commit -q --allow-empty -m before'
    const spent = await time(() => box.sh(save, { env: shadow }))
    box.sh('sh tidy.sh')
    return spent
  },
}

async function compare(name, rounds, prepare) {
  const times = { backstep: [], shadow: [] }
  for (let round = 0; round < rounds; round++) {
    prepare()
    for (const [tool, turn] of Object.entries(tools)) {
      box.write({ 'victim.txt': randomBytes(16) })
      times[tool].push(await turn())
    }
  }
  const [ours, theirs] = [median(times.backstep), median(times.shadow)]
  console.log(
    `${name}: ${ours.toFixed(0)} ms, shadow git ${theirs.toFixed(0)} ms, ratio ${(ours / theirs).toFixed(2)}`,
  )
}

try {
  for (let at = 0; at < FILES; at++) {
    box.write({
      [`src/${Math.floor(at / 1000)}/${Math.floor(at / 25)}/${at}.txt`]: randomBytes(500).toString('hex'),
    })
  }
  box.write({ 'tidy.sh': 'rm -f victim.txt\n' })
  box.sh('sleep 1; git init -q; git -c core.bigFileThreshold=1 add .; git -c gc.auto=0 commit -qm first')
  await compare(`first snapshot of ${FILES} files`, 3, () => box.sh('rm -rf ~/.backstep ~/.shadow'))
  await compare('warm script', 21, () => {})
  const partial = JSON.parse(box.backstep(['log', '--json']).stdout).filter(
    (action) => action.coverage !== 'full',
  )
  if (partial.length > 0) throw new Error(`coverage was not full: ${partial[0].reason}`)

  box.sh('head -c 2G /dev/urandom > large')
  const peak = (...args) =>
    box
      .run('/usr/bin/time', ['-f', '%M', backstepBin, ...args])
      .stderr.trim()
      .split('\n')
      .at(-1) / 1024
  const [saving, restoring] = [peak('exec', '--', 'rm', 'large'), peak('undo', '--yes')]
  if (fs.statSync(box.path('large')).size !== 2 ** 31) throw new Error('the large file is not back')
  console.log(
    `peak memory for a 2 GB file: ${saving.toFixed(0)} MB to save, ${restoring.toFixed(0)} MB to restore`,
  )
} finally {
  await box.remove()
}
