// How quickly the dashboard answers with 100,000 actions in the journal, beside the same requests with 1,000.
// Ten real turns are recorded, and their rows are then copied under new ids, which needs python3 for its SQLite.
import { launch, serve, visit } from '../tests/support/dashboard.js'
import { Sandbox } from '../tests/support/sandbox.js'
import { median, megabytes, time } from './support/measure.js'

const COPY = `
import sqlite3, sys, uuid
db = sqlite3.connect(sys.argv[1])
db.create_function('renamed', 2, lambda id, n: 'x' + uuid.uuid5(uuid.NAMESPACE_OID, f'{id}{n}').hex[:9])
for table in ('runs', 'actions', 'effects'):
    db.execute(f'CREATE TEMP TABLE real_{table} AS SELECT * FROM {table}')
for n in range(1, int(sys.argv[2])):
    for table in ('runs', 'actions', 'effects'):
        names = [column[1] for column in db.execute(f'PRAGMA table_info({table})')]
        values = ['NULL' if name == 'seq' else f'renamed({name}, {n})' if name in ('id', 'run', 'action') else name for name in names]
        db.execute(f'INSERT INTO {table} SELECT {",".join(values)} FROM real_{table} ORDER BY seq')
db.execute('INSERT OR IGNORE INTO project_actions SELECT project, seq FROM actions')
db.commit()`

async function history(box, copies) {
  box.write({ 'src/app.js': '' })
  for (let turn = 0; turn < 10; turn++) {
    const writes = Array.from({ length: 8 }, (_, at) => ({ write: `src/part${at}.js`, content: `${turn}\n` }))
    box.turn([...writes, `mkdir gen${turn} && touch gen${turn}/{a,b,c}`, `echo ${turn} >> src/app.js`])
  }
  const copied = box.run('python3', ['-c', COPY, `${box.store}/journal.db`, String(copies)])
  if (copied.status !== 0) throw new Error(copied.stderr)
  return serve(box)
}

async function wholeSearch({ api }) {
  for (let before = ''; before !== null; ) before = (await api('GET', `runs?q=needle&before=${before}`)).next
}

const [boxes, browser] = [[new Sandbox(), new Sandbox()], await launch()]
const servers = [await history(boxes[0], 10), await history(boxes[1], 1000)]
const WORK = {
  'the check for news': ({ api }) => api('GET', 'pulse'),
  'the newest 30 runs': ({ api }) => api('GET', 'runs'),
  'the oldest 30 runs': ({ api }) => api('GET', 'runs?before=31'),
  'a search that finds many': ({ api }) => api('GET', 'runs?path=part3'),
  'a search that finds nothing, to the end': wholeSearch,
  'opening the page, to the first diff': async ({ address }) => {
    const page = await visit(browser, address)
    await page.locator('.change').first().waitFor()
    await page.context().close()
  },
}
for (const [name, work] of Object.entries(WORK)) {
  const times = [[], []]
  for (let round = 0; round < 7; round++) {
    for (const at of [0, 1]) times[at].push(await time(() => work(servers[at])))
  }
  const [few, many] = times.map(median)
  console.log(
    `${name}: ${few.toFixed(1)} ms with 1,000, ${many.toFixed(1)} ms with 100,000 (${(many / few).toFixed(1)} times)`,
  )
}
const { actions } = await servers[1].api('GET', 'status')
console.log(`peak memory with ${actions} actions: ${megabytes(servers[1].child.pid, 'VmHWM').toFixed(0)} MB`)
await browser.close()
for (const box of boxes) await box.remove()
