export const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1]

/** In milliseconds. */
export async function time(work) {
  const start = performance.now()
  await work()
  return performance.now() - start
}
