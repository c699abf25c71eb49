// What `backstep wrap` adds to a read call, and how much memory it idles in. Linux only.
// Calls alternate between a direct and a wrapped connection to the real everything server.
import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { servers, wrap } from '../tests/support/mcp.js'
import { Sandbox } from '../tests/support/sandbox.js'
import { median, megabytes } from './support/measure.js'

const [WARM_UP, CALLS] = [500, 3000]
const box = new Sandbox()

async function open([command, ...args]) {
  const child = spawn(command, args, { cwd: box.project, env: box.env, stdio: ['pipe', 'pipe', 'ignore'] })
  box.onRemove(() => child.kill())
  let [id, answer] = [0, () => {}]
  createInterface(child.stdout).on('line', (line) => JSON.parse(line).id === id && answer())
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
  const ask = (method, params) =>
    new Promise((resolve) => {
      answer = resolve
      send({ id: ++id, method, params })
    })
  await ask('initialize', {
    protocolVersion: '2025-11-25',
    capabilities: {},
    clientInfo: { name: 'bench', version: '1' },
  })
  send({ method: 'notifications/initialized' })
  await sleep(500)
  await ask('tools/list', {})
  return { child, ask, times: [] }
}

const [direct, wrapped] = [await open(servers.everything), await open(wrap('everything', servers.everything))]
for (let call = -WARM_UP; call < CALLS; call++) {
  for (const { ask, times } of call % 2 ? [direct, wrapped] : [wrapped, direct]) {
    const start = performance.now()
    await ask('tools/call', { name: 'get-sum', arguments: { a: call, b: 1 } })
    if (call >= 0) times.push(performance.now() - start)
  }
}
await sleep(1000)
const [resident, own] = ['VmRSS', 'RssAnon'].map((field) => megabytes(wrapped.child.pid, field).toFixed(1))
const [bare, through] = [direct, wrapped].map(({ times }) => median(times))
console.log(`read call, median: ${bare.toFixed(3)} ms direct, ${through.toFixed(3)} ms wrapped`)
console.log(`gain ${(through - bare).toFixed(3)} ms (${(through / bare).toFixed(2)} times)`)
console.log(`idle wrapper: ${resident} MB resident, ${own} MB of it private`)
await box.remove()
