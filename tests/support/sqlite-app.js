// A program that keeps a SQLite database open, as a dev server would, using a SQLite that is not Backstep's.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'

const found = spawnSync('python3', ['-c', 'import sqlite3, sys; print(sys.executable)'], { encoding: 'utf8' })
export const python = found.status === 0 ? found.stdout.trim() : undefined

const APP = `
import json, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=60)
for line in sys.stdin:
    try:
        rows = [db.execute(sql).fetchall() for sql in json.loads(line)][-1]
        print(json.dumps({'rows': rows}), flush=True)
    except sqlite3.Error as error:
        print(json.dumps({'error': str(error)}), flush=True)
db.close()
`
const ONCE = `import sqlite3, sys; db = sqlite3.connect(sys.argv[1], timeout=60); db.executescript(sys.argv[2]); db.close()`

/** A shell command that runs `script` on `file`. */
export const sql = (file, script) => `'${python}' -c '${ONCE}' ${file} "${script}"`

/** `run` takes statements and gives the rows of the last; `stop` closes the database, or is a crash with a signal. */
export function app(box, file) {
  const child = spawn(python, ['-c', APP, box.path(file)], {
    env: box.env,
    stdio: ['pipe', 'pipe', 'inherit'],
  })
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  const exited = once(child, 'exit')
  const stop = async (signal) => {
    if (signal) child.kill(signal)
    else child.stdin.end()
    await exited
  }
  box.onRemove(() => stop('SIGKILL'))
  const run = async (...statements) => {
    child.stdin.write(`${JSON.stringify(statements)}\n`)
    const { rows, error } = JSON.parse((await lines.next()).value)
    if (error) throw new Error(error)
    return rows
  }
  return { run, stop, pid: child.pid }
}

/** The rows of one query, through a connection of its own. */
export async function query(box, file, statement) {
  const reader = app(box, file)
  return reader.run(statement).finally(() => reader.stop())
}
