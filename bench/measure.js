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
