// The real client with the mod out of the picture, as on older versions. BACKSTEP_TEST_CLAUDE can name one.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { scene } from '../support/claude-scene.js'

for (const [name, options, configure] of [
  ['classic hooks alone', {}, (settings) => delete settings.enabledPlugins],
  ['everything that setup installs', {}],
  ['a setup for one project', { setup: ['--project'] }],
]) {
  test(`with ${name}, a wrecked project comes back exactly and the model is told`, async (t) => {
    const { box, client, assertRestored, actions, editSettings } = await scene(t, options)
    if (configure) editSettings(configure)
    await client.print('tidy up')
    assert.deepEqual([box.exists('.env'), box.exists('src')], [false, false])
    assert.equal(actions().length, 4)

    const undo = box.backstep(['undo', '--yes'])
    assert.equal(undo.status, 0, undo.stdout + undo.stderr)
    assertRestored()

    // Some versions' --continue passes over print-mode sessions.
    await client.print('hello', ['--resume', actions().at(-1).session])
    assert.match(client.lastRequest(), /undid work of yours.{0,30}tidy up/)
  })
}

test("uninstall leaves nothing of Backstep in the client's records, and nothing is recorded after it", async (t) => {
  const { box, client, actions } = await scene(t)
  await client.print('hello')
  assert.equal(box.backstep(['uninstall']).status, 0)
  await client.print('drop the notes')
  assert.deepEqual(actions(), [])
  const mentions = box.sh('grep -rls backstep-local ~/.claude/plugins ~/.claude/*.json', { check: false })
  assert.equal(mentions.stdout, '')
})
