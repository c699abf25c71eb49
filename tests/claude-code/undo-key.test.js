// The real client, from `setup` through a destructive turn to the undo key.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { bash, reply, scene } from '../support/claude-scene.js'

test('ctrl+z brings a wrecked project back exactly, and the model is told once', async (t) => {
  const { box, client, assertRestored, actions } = await scene(t)
  const terminal = await client.open()
  await client.ask('tidy up', /Tidied/)
  assert.deepEqual([box.exists('.env'), box.exists('src'), box.read('NEW.md')], [false, false, 'newer\n'])
  // One action a call: the classic hooks stood down.
  assert.deepEqual(
    actions().map((action) => action.tool),
    ['Bash', 'Edit', 'Write', 'Bash'],
  )

  terminal.type('my draft')
  await terminal.see(/❯\smy draft/)
  terminal.press('C-z')
  await terminal.see(/restore +src\/[\s\S]*❯ 1\. Undo *\n/)
  await client.choose('Undo')
  await terminal.see(/Undid/)
  assertRestored()
  await terminal.see(/❯\smy draft/)

  terminal.press('C-u')
  await client.ask('hello', /Hi there/)
  await client.ask('drop the notes', /Dropped/)
  const [told, later] = [client.requestFor('hello'), client.lastRequest()]
  assert.match(told, /undid[^"]*tidy up/i)
  assert.equal(later.match(/undid/gi).length, told.match(/undid/gi).length)
})

test('without the launcher: alt+z, ctrl+x u and the /backstep commands', async (t) => {
  const { box, client, assertRestored } = await scene(t, { setup: ['--no-ctrl-z'] })
  const terminal = await client.open()
  terminal.press('M-z')
  await terminal.see(/Nothing to undo/)
  await client.ask('drop the notes', /Dropped/)

  await client.ask('/backstep list', /rm notes\.txt/)
  await client.ask('/backstep diff', /-notes/)
  terminal.press('M-z')
  await client.choose('Cancel')
  await terminal.see(/Nothing was changed/)
  assert.equal(box.exists('notes.txt'), false)

  terminal.press('C-x', 'u')
  await client.choose('Undo')
  await terminal.see(/Undid/)
  assertRestored()

  await client.say('/backstep redo')
  await client.choose('Redo')
  await terminal.see(/Redid/)
  assert.equal(box.exists('notes.txt'), false)

  assert.equal(box.backstep(['config', 'set', 'confirm_undo', 'false']).status, 0)
  terminal.press('M-z')
  await terminal.see(/Redid[\s\S]*Undid/)
  assertRestored()
})

test('the conversation can be rewound with the files, back to its start', async (t) => {
  const { box, client, assertRestored } = await scene(t)
  const terminal = await client.open()
  await client.ask('drop the notes', /Dropped/)
  await client.ask('tidy up', /Tidied/)

  terminal.press('C-z')
  await client.choose('Undo and rewind the conversation')
  await terminal.see(/─\n❯\stidy up/)
  assert.deepEqual([box.exists('.env'), box.exists('notes.txt')], [true, false])
  terminal.press('C-u')
  await client.ask('hello', /Hi there/)
  assert.match(client.lastRequest(), /Dropped\./)
  assert.doesNotMatch(client.lastRequest(), /Tidied\./)

  terminal.press('C-z')
  await client.choose('Undo and rewind the conversation')
  await terminal.see(/─\n❯\sdrop the notes/)
  await terminal.seeNo(/Dropped/)
  assertRestored()
})

test("Enter leaves a person's later edit alone; overwriting it is a choice", async (t) => {
  const script = { rewrite: [bash('echo agent > notes.txt; rm .env'), reply('Rewritten.')] }
  const { box, client, assertRestored } = await scene(t, { script })
  const terminal = await client.open()
  await client.ask('rewrite', /Rewritten/)
  box.write({ 'notes.txt': 'mine\n' })

  terminal.press('C-z')
  await terminal.see(/❯ 1\. Undo the rest/)
  await client.choose('Undo the rest, and leave the conflicts as they are')
  await terminal.see(/Undid/)
  assert.deepEqual([box.exists('.env'), box.read('notes.txt')], [true, 'mine\n'])

  await client.say('/backstep redo')
  await client.choose('Redo')
  await terminal.see(/Redid/)
  terminal.press('C-z')
  await client.choose('Undo everything, overwriting the later edits')
  await terminal.see(/Redid[\s\S]*Undid/)
  assertRestored()
})

test('the key works when the whole project is gone, and the client carries on in it', async (t) => {
  const script = { wreck: [bash('cd .. && rm -rf app'), reply('Wrecked.')] }
  const { box, client, assertRestored } = await scene(t, { script })
  const terminal = await client.open()
  await client.ask('wreck', /Wrecked/)
  assert.equal(box.exists('.'), false)
  terminal.press('C-z')
  await client.choose('Undo')
  await terminal.see(/Undid/)
  assertRestored()
  await client.ask('drop the notes', /Dropped/)
  assert.equal(box.exists('notes.txt'), false)
})

test('a draft with a long paste in it outlasts the dialog', async (t) => {
  const { client } = await scene(t)
  const terminal = await client.open()
  await client.ask('drop the notes', /Dropped/)
  terminal.type('hello ')
  terminal.paste(`${'a pasted line\n'.repeat(200)}the last one`)
  await terminal.see(/Pasted text/)
  terminal.press('C-z')
  await client.choose('Cancel')
  await terminal.see(/Nothing was changed[\s\S]*─\n❯\shello/)
  terminal.press('Enter')
  await terminal.see(/Hi there/)
  assert.match(client.lastRequest(), /a pasted line\\nthe last one/)
})

test('a run that was put back by hand does not hold the key up', async (t) => {
  const script = { scribble: [bash('echo x > scribble'), reply('Scribbled.')] }
  const { box, client, assertRestored } = await scene(t, { script })
  const terminal = await client.open()
  await client.ask('drop the notes', /Dropped/)
  await client.ask('scribble', /Scribbled/)
  box.sh('rm scribble')
  terminal.press('C-z')
  await terminal.see(/already as it was[\s\S]*goes on to the one before/)
  terminal.press('C-z')
  await client.choose('Undo')
  await terminal.see(/Undid/)
  assertRestored()
})
