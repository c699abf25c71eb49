// Capture and undo in a table of 2 million rows, beside the simple method: copy the table before the call, and to
// undo, delete every row and insert the copy. `node bench/postgres.js [ROWS]`. Linux only.
import path from 'node:path'
import { findServers, startServer } from '../scripts/support/postgres.js'
import { supabase } from '../tests/support/database-servers.js'
import { backstepBin, Sandbox } from '../tests/support/sandbox.js'
import { median, megabytes, time } from './support/measure.js'

const ROWS = Number(process.argv[2] ?? 2_000_000)
const MANY = ROWS / 20
const { bin, major } = findServers().at(-1)
const server = await startServer(bin, { isDurable: true })
const box = new Sandbox()
box.env.PATH = `${bin}${path.delimiter}${box.env.PATH}`
box.env.BACKSTEP_RUN_GAP_SECONDS = '0'

const succeed = (done) => {
  if (done.status !== 0 || done.isError) throw new Error(JSON.stringify(done))
  return done
}
const sql = (url, text) =>
  succeed(box.run('psql', ['-XAtq', '-v', 'ON_ERROR_STOP=1', url, '-c', text])).stdout
const backstep = (...args) => succeed(box.backstep(args))
const row = (name, ms, against, base) =>
  console.log(
    `${name.padEnd(44)} ${ms.toFixed(1).padStart(9)} ms  ${base ? `${ratio(ms / base)} of ${against}` : ''}`,
  )
const ratio = (share) => (share < 1 ? `1/${(1 / share).toFixed(1)}` : `${share.toFixed(1)} times`)

/** A shell call as hooks report it, with the time of the hooks alone. */
async function hooked(command) {
  const call = { tool_use_id: String(performance.now()), tool_name: 'Bash', tool_input: { command } }
  box.hook('UserPromptSubmit', { prompt: 'bench' })
  const before = await time(() => box.hook('PreToolUse', call))
  const run = await time(() => box.sh(command))
  const after = await time(() => box.hook('PostToolUse', call))
  return { total: before + run + after, hooks: before + after }
}

try {
  console.log(`Postgres ${major}, ${ROWS} rows, medians`)
  const small = server.createDatabase('small')
  sql(
    small,
    Array.from({ length: 100 }, (_, at) => `CREATE TABLE t${at} (id serial PRIMARY KEY, note text);`).join(
      '',
    ),
  )
  box.sh('ln -s /bin/true unknown-tool')
  const idle = { without: [], connected: [] }
  for (let round = 0; round < 3; round++) {
    for (const [name, change] of [
      ['without', ['connect', 'postgres', small]],
      ['connected', ['disconnect', 'postgres']],
    ]) {
      for (let call = 0; call < 15; call++) idle[name].push((await hooked('./unknown-tool')).hooks)
      backstep(...change)
    }
  }
  row('hooks of a command, no database', median(idle.without))
  row('gain with 100 tables connected', median(idle.connected) - median(idle.without))

  const url = server.createDatabase('large')
  const fill = (from, to) =>
    `INSERT INTO items SELECT n, md5(n::text), repeat('x', 50), n % 1000, now() FROM generate_series(${from}, ${to}) n`
  sql(
    url,
    `CREATE TABLE items (id int PRIMARY KEY, name text, note text, amount int, made timestamptz); ${fill(1, ROWS)}`,
  )
  const settle = () => {
    sql(url, 'VACUUM ANALYZE items')
    server.admin('CHECKPOINT')
  }
  const [copies, reinserts] = [[], []]
  for (let round = 0; round < 3; round++) {
    settle()
    copies.push(await time(() => sql(url, 'CREATE TABLE copied AS TABLE items')))
    if (round === 0)
      reinserts.push(await time(() => sql(url, 'DELETE FROM items; INSERT INTO items TABLE copied')))
    sql(url, 'DROP TABLE copied')
  }
  sql(url, 'VACUUM FULL items')
  const [copy, reinsert] = [median(copies), median(reinserts)]
  row('full table copy', copy)
  row('delete and reinsert', reinsert)

  const update = (round) => `UPDATE items SET amount = amount + 1 WHERE id = ${round + 7}`
  const remove = (count) => `DELETE FROM items WHERE id <= ${count}`
  const [wrapped, direct] = [await supabase(box, url), await supabase(box, url, null)]
  const viaShell = (text) => `psql -Xq ${url} -c "${text}"`
  const ways = [
    ['proxy', (text) => time(() => wrapped(text)), (text) => time(() => direct(text))],
    [
      'shell',
      async (text) => (await hooked(viaShell(text))).total,
      (text) => time(() => box.sh(viaShell(text))),
    ],
  ]
  for (const [way, covered, bare] of ways) {
    if (way === 'shell') backstep('connect', 'postgres', url)
    const times = { one: [], undoOne: [], many: [], undoMany: [], bare: [] }
    settle()
    // The first calls warm the server up.
    for (let round = -20; round < 21; round++) {
      const spent = await covered(update(round + 20))
      if (round >= 0) times.one.push(spent)
    }
    for (const _ of times.one) times.undoOne.push(await time(() => backstep('undo', '--yes')))
    for (let round = 0; round < 3; round++) {
      settle()
      times.bare.push(await bare(remove(MANY)))
      sql(url, fill(1, MANY))
      settle()
      times.many.push(await covered(remove(MANY)))
      times.undoMany.push(await time(() => backstep('undo', '--yes')))
    }
    row(`${way}: UPDATE of one row`, median(times.one), 'the copy', copy)
    row(`${way}: its undo`, median(times.undoOne), 'delete and reinsert', reinsert)
    row(`${way}: DELETE of ${MANY} rows`, median(times.many), 'the bare statement', median(times.bare))
    row(`${way}: its undo`, median(times.undoMany), 'delete and reinsert', reinsert)
  }

  await hooked(viaShell(remove(MANY * 10)))
  const keeper = megabytes(box.read(`${box.store}/keeper.pid`), 'VmHWM')
  const undo = succeed(box.run('/usr/bin/time', ['-f', '%M', backstepBin, 'undo', '--yes']))
    .stderr.trim()
    .split('\n')
    .at(-1)
  if (Number(sql(url, 'SELECT count(*) FROM items')) !== ROWS) throw new Error('rows are missing')
  console.log(
    `peak memory at ${MANY * 10} rows: keeper ${keeper.toFixed(0)} MB, undo ${(undo / 1024).toFixed(0)} MB`,
  )
} finally {
  await box.remove()
  await server.stop()
}
