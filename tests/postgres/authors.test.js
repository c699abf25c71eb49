// Telling a call's rows from those of clients that come and go while it runs.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { dbhub } from '../support/database-servers.js'
import { connectRaw } from '../support/mcp.js'
import { application, psql, withPostgres } from '../support/postgres.js'
import { beginCall, expect } from '../support/project.js'
import { until } from '../support/wait.js'

const COUNTS = 'SELECT (SELECT count(*) FROM orders), count(*) FROM events'
const THEIRS = "INSERT INTO events VALUES ('theirs')"
const undo = (box, status) => expect(box, status, ['undo', '--yes'])

withPostgres(
  (start) => {
    test('a client that comes and goes during psql is not taken for it', async (t) => {
      const { box, sql } = await start(t)
      const command = psql('DELETE FROM customers WHERE id < 4')
      const end = beginCall(box, command)
      sql(THEIRS)
      box.sh(command)
      end()
      undo(box, 4)
      assert.equal(sql(COUNTS), '10|3')
    })

    test('nor during an MCP call without the gate', async (t) => {
      const { box, url, sql } = await start(t, { connect: false })
      const [send, holder] = [await dbhub(box, url), await application(box)]
      await holder.query("SET application_name = 'backstep'; SELECT pg_advisory_lock(1)")
      const call = send('DELETE FROM orders WHERE (SELECT pg_advisory_xact_lock(1)) IS NOT NULL')
      await until(() => sql('SELECT count(*) FROM pg_locks WHERE NOT granted') === '1')
      sql(THEIRS)
      await holder.query('SELECT pg_advisory_unlock(1)')
      await call
      undo(box, 4)
      assert.equal(sql(COUNTS), '10|3')
    })

    test('a client that is still there when a command has ended was not the command', async (t) => {
      const { box, sql } = await start(t)
      const end = beginCall(box, 'npm install')
      await (await application(box)).query(THEIRS)
      end()
      assert.match(undo(box, 4), /other clients/)
      assert.equal(sql(COUNTS), '10|3')
    })

    test('nor is a writer that connects for each row, and goes on afterwards', async (t) => {
      const { box, sql } = await start(t)
      const end = beginCall(box, 'npm install')
      const writer = connectRaw(box, [
        'sh',
        '-c',
        `until [ -e ../stop ]; do ${psql(THEIRS)}; done; echo stopped`,
      ])
      await until(() => writer.lines().length > 5)
      end()
      box.write({ '../stop': '' })
      await until(() => writer.lines().at(-1) === 'stopped')
      const written = sql(COUNTS)
      undo(box, 4)
      assert.equal(sql(COUNTS), written)
    })

    test("a command's own connections, and an application's idle one, leave no doubt", async (t) => {
      const { box, roundTrip } = await start(t)
      await application(box)
      const insert = psql("INSERT INTO events VALUES ('own')")
      for (const command of [
        `for n in 1 2 3 4; do ${insert}; done`,
        `${insert}; ${insert}`,
        `for n in $(cat ../list); do ${insert}; done`,
      ]) {
        box.write({ '../list': '1 2 3' })
        await roundTrip(() => box.turn([command]))
      }
    })

    test("what a person does through a server in the background stays, and later work is still the agent's", async (t) => {
      const { box, sql } = await start(t)
      box.write({ 'server.js': "import pg from 'pg'", 'clean.js': "import pg from 'pg'" })
      const launch = (id) =>
        beginCall(box, 'node server.js', { id, input: { run_in_background: true } })({ backgroundTaskId: id })
      launch('first')
      sql(THEIRS)
      assert.match(undo(box, 4), /background job/)
      launch('second')
      const end = beginCall(box, 'node clean.js')
      sql('DELETE FROM orders')
      end()
      undo(box, 4)
      assert.equal(sql(COUNTS), '10|3')
    })

    test('rows that an application deletes stay deleted if a command might have dropped the database, and did not', async (t) => {
      const { box, sql } = await start(t)
      const app = await application(box)
      const end = beginCall(box, 'docker rm cache')
      await app.query('DELETE FROM orders WHERE id = 1')
      end()
      undo(box, 4)
      assert.equal(sql(COUNTS), '9|2')
    })
  },
  { everyVersion: true },
)
