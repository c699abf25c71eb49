import fs from 'node:fs'

export const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1]

/** In milliseconds. */
export async function time(work) {
  const start = performance.now()
  await work()
  return performance.now() - start
}

/** A memory field of a running process, such as `VmRSS`. */
export const megabytes = (pid, field) =>
  fs.readFileSync(`/proc/${pid}/status`, 'utf8').match(`${field}:\\s+(\\d+)`)[1] / 1024

/**
 * Runs each `[argv, input]` in turn, and gives their times in milliseconds. Bash starts them, since a start from Node
 * would cost more than most hooks.
 */
export function timeEach(box, commands) {
  const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`
  const lines = commands.map(([argv, input = ''], at) => {
    const file = `${box.env.TMPDIR}/input-${at}`
    fs.writeFileSync(file, input)
    const command = `${argv.map(quoted).join(' ')} <${quoted(file)} >/dev/null`
    return `start=$EPOCHREALTIME; ${command}; echo $start $EPOCHREALTIME`
  })
  const { stdout } = box.sh(lines.join('\n'))
  return [...stdout.matchAll(/(\S+) (\S+)/g)].map(([, start, end]) => (end - start) * 1000)
}

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0)

/** Prints the median of `ours`, beside each of `others` with the ratio. */
export function report(work, ours, others = {}) {
  const shown = (times) => `${Number(median(times).toPrecision(3))} ms`
  const beside = ([name, times]) =>
    `; ${name} ${shown(times)}, ratio ${Number((median(ours) / median(times)).toPrecision(2))}`
  console.log(`${work}: ${shown(ours)}${Object.entries(others).map(beside).join('')}`)
}
