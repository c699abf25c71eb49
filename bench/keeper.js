// The keeper's memory as a project grows to a million files, and its use of the processor when nothing happens.
import fs from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Sandbox } from '../tests/support/sandbox.js'
import { keeperPid, warmUp } from '../tests/support/watcher.js'
import { megabytes, report } from './support/measure.js'
import { assertFullCoverage, backstep, fill, turn } from './support/tools.js'

const IDLE_SECONDS = 20

/** Of all its threads, as the scheduler counts it. */
function processorMs(pid) {
  const nanoseconds = (task) =>
    Number.parseInt(fs.readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8'), 10)
  return fs.readdirSync(`/proc/${pid}/task`).reduce((total, task) => total + nanoseconds(task) / 1e6, 0)
}

const box = new Sandbox()
try {
  let from = 0
  for (const files of [100_000, 1_000_000]) {
    fill(box, files, { from, empty: true })
    from = files
    box.backstep(['snapshot'])
    const pid = keeperPid(warmUp(box))
    report(
      `${files} files, script`,
      Array.from({ length: 11 }, () => turn(box, backstep, 'sh tidy.sh')),
    )
    assertFullCoverage(box)
    await sleep(1000)
    const before = processorMs(pid)
    await sleep(IDLE_SECONDS * 1000)
    const idle = `${(processorMs(pid) - before).toFixed(1)} ms of processor in ${IDLE_SECONDS} idle seconds`
    console.log(`${files} files, keeper: ${megabytes(pid, 'VmHWM').toFixed(0)} MB at most; ${idle}`)
  }
} finally {
  await box.remove()
}
