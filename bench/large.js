// Large files: the time to save one before `rm`, beside doover, and the memory to save and restore one.
import fs from 'node:fs'
import { backstepBin, Sandbox } from '../tests/support/sandbox.js'
import { heldFiles } from '../tests/support/store.js'
import { until } from '../tests/support/wait.js'
import { report, sum } from './support/measure.js'
import { assertFullCoverage, backstep, commit, doover, fill, hookTimes } from './support/tools.js'

const box = new Sandbox()
try {
  fill(box, 1000)
  commit(box)
  box.backstep(['snapshot'])
  const [ours, theirs] = [[], []]
  const remove = (tool) => {
    box.sh('head -c 1G /dev/urandom > large; sync')
    return sum(hookTimes(box, tool, 'rm large'))
  }
  for (const _ of [1, 2, 3]) {
    ours.push(remove(backstep))
    await until(() => heldFiles(box).length === 0)
    if (doover) theirs.push(remove(doover))
  }
  assertFullCoverage(box)
  report('rm of 1 GB', ours, doover && { doover: theirs })

  box.sh('rm -rf ~/.backstep ~/.doover; head -c 2G /dev/urandom > large')
  const peak = (...args) =>
    (box.run('/usr/bin/time', ['-f', '%M', backstepBin, ...args]).stderr.match(/\d+\s*$/) / 1024).toFixed(0)
  const [saving, restoring] = [peak('exec', '--', 'truncate', '-s', '0', 'large'), peak('undo', '--yes')]
  if (fs.statSync(box.path('large')).size !== 2 ** 31) throw new Error('the large file is not back')
  console.log(`peak memory for a 2 GB file: ${saving} MB to save, ${restoring} MB to restore`)
} finally {
  await box.remove()
}
