// The real client in a project with a database.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { bash, reply, scene } from '../support/claude-scene.js'
import { psql, withPostgres } from '../support/postgres.js'
import { json } from '../support/project.js'
import { inTerminal } from '../support/terminal.js'

withPostgres((start) => {
  async function open(t) {
    const script = { 'drop it': [bash(psql('DROP TABLE customers CASCADE')), reply('Dropped it.')] }
    const { box, client } = await scene(t, { script })
    const database = await start(t, { box, connect: false })
    box.write({ '.env': `DATABASE_URL=${database.url}\n` })
    const terminal = await client.open([], /Connect the Postgres database owner@127\.0\.0\.1/)
    return { client, terminal, ...database }
  }

  test('the mod asks to connect, and the key brings a table back', inTerminal, async (t) => {
    const { client, terminal, dump } = await open(t)
    const before = dump()
    await client.choose('Connect')
    await terminal.see(/Connected\./)
    await client.ask('drop it', /Dropped it\./)
    assert.notDeepEqual(dump(), before)
    terminal.press('C-z')
    await client.choose('Undo')
    await terminal.see(/Undid this/)
    assert.deepEqual(dump(), before)
  })

  test('"Not now" asks again at the next start, and "Don\'t ask" does not', inTerminal, async (t) => {
    const { box, client } = await open(t)
    const isOffered = () =>
      Boolean(box.hook('BackstepOffer', { backstep_mod: { root: box.project } }).backstep)
    await client.choose('Not now')
    assert.ok(isOffered())
    const terminal = await client.open([], /Connect the Postgres/)
    await client.choose("Don't ask for this project")
    await terminal.see(/Nothing was connected/)
    assert.deepEqual([isOffered(), json(box, ['status']).connections], [false, []])
  })
})
