// What Backstep adds to a turn of one shell command, beside doover and shadow git. `node bench/files.js [FILES]…`
import { Sandbox } from '../tests/support/sandbox.js'
import { report, timeEach } from './support/measure.js'
import {
  assertFullCoverage,
  backstep,
  commit,
  doover,
  fill,
  hookTimes,
  shadow,
  shadowOfFiles,
  turn,
  undo,
} from './support/tools.js'

const SIZES = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1000, 10_000, 100_000]
const SCRIPT = 'sh tidy.sh'

/** Runs the measurements in turn, `count` times over, and reports the first beside the rest. */
function compare(work, count, ours, others) {
  const measures = [['backstep', ours], ...Object.entries(others).filter(([, measure]) => measure)]
  const rounds = Array.from({ length: count }, () => measures.map(([, measure]) => measure()))
  const [[, own], ...rest] = measures.map(([name], at) => [name, rounds.map((round) => round[at])])
  report(work, own, Object.fromEntries(rest))
}

function measure(box, files, small) {
  const cold = (tool) => () => {
    // The store is cold and the page cache warm, for each tool alike.
    box.sh(`rm -rf ${tool.store}; sync; find . -type f -exec cat {} + >/dev/null`)
    const time = turn(box, tool, SCRIPT)
    if (tool === backstep) assertFullCoverage(box)
    return time
  }
  const tar = () => timeEach(box, [[['tar', 'cf', `${box.env.TMPDIR}/all.tar`, '.']]])[0]
  compare(`${files} files, first snapshot`, 3, cold(backstep), { 'shadow git': cold(shadow), tar })

  // Without the sync, a tool that flushes would pay for what the one before it left unflushed.
  const warm = (tool, command, where = box) => tool && (() => box.sh('sync') && turn(where, tool, command))
  compare(`${files} files, script`, 31, warm(backstep, SCRIPT), {
    'shadow git': warm(shadow, SCRIPT),
    'its files alone': warm(shadowOfFiles, SCRIPT),
    [`${SIZES[0]} files`]: small && warm(backstep, SCRIPT, small),
  })
  compare(`${files} files, rm`, 31, warm(backstep, 'rm victim.txt'), {
    doover: warm(doover, 'rm victim.txt'),
  })

  const slowestHook = () => Math.max(...hookTimes(box, backstep, 'ls -la').slice(1, 3))
  compare(`${files} files, read-only command, slower hook`, 101, slowestHook, {
    'empty process': () => timeEach(box, [[['true']], [['/bin/true']]])[1],
  })

  const undone = (tool) => () => turn(box, tool, SCRIPT) && undo(box, tool)
  compare(`${files} files, undo`, 11, undone(backstep), { 'shadow git': undone(shadow) })
  assertFullCoverage(box)
}

const boxes = []
try {
  for (const files of SIZES) {
    const [box, small] = [new Sandbox(), boxes[0]]
    boxes.push(box)
    fill(box, files)
    commit(box)
    measure(box, files, small)
  }
} finally {
  for (const box of boxes) await box.remove()
}
