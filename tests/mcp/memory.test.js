// The built-in rules against the real memory server.
import assert from 'node:assert/strict'
import path from 'node:path'
import { test } from 'node:test'
import { connect, servers, wrap } from '../support/mcp.js'
import { expect, json } from '../support/project.js'
import { seeded } from '../support/random.js'
import { sandbox } from '../support/sandbox.js'

const entity = (name, ...observations) => ({ name, entityType: 'thing', observations })
const relation = (from, to) => ({ from, to, relationType: 'knows' })

/** `agent` goes through the wrapper, and `other` straight to the same graph. */
async function start(t) {
  const box = sandbox(t)
  const env = { MEMORY_FILE_PATH: path.join(box.root, 'graph.jsonl') }
  const clients = await Promise.all(
    [wrap('kg', servers.memory), servers.memory].map((argv) => connect(box, argv, { env })),
  )
  const [agent, other] = clients.map((client) => (name, args) => client.callTool({ name, arguments: args }))
  await other('create_entities', { entities: [entity('a', '1', '2'), entity('b', '3')] })
  await other('create_relations', { relations: [relation('a', 'b'), relation('b', 'a')] })
  const graph = async () => {
    const { entities, relations } = (await other('read_graph', {})).structuredContent
    const lines = entities.map(({ name, observations }) => `${name}: ${observations.toSorted()}`)
    return [...lines, ...relations.map(({ from, to }) => `${from} > ${to}`)].sort()
  }
  return { box, agent, other, graph }
}

test('every write is undone and redone, and what was there first stays', async (t) => {
  const { box, agent, graph } = await start(t)
  assert.deepEqual(json(box, ['status']).problems, [])
  const before = await graph()
  for (const [name, args] of [
    ['create_entities', { entities: [entity('a', 'exists'), entity('c', '4')] }],
    ['create_relations', { relations: [relation('a', 'b'), relation('a', 'a')] }],
    ['add_observations', { observations: [{ entityName: 'a', contents: ['1', 'new'] }] }],
    ['delete_entities', { entityNames: ['a', 'nobody'] }],
    ['delete_observations', { deletions: [{ entityName: 'a', observations: ['1', 'never there'] }] }],
    ['delete_relations', { relations: [relation('a', 'b'), relation('b', 'b')] }],
  ]) {
    await agent(name, args)
    const after = await graph()
    assert.notDeepEqual(after, before)
    for (const [verb, state] of [
      ['undo', before],
      ['redo', after],
      ['undo', before],
    ]) {
      expect(box, 0, [verb, '--yes'])
      assert.deepEqual(await graph(), state, `${verb} ${name}`)
    }
  }
})

test('an entity that someone has since added to is a conflict; other additions stay', async (t) => {
  const { box, agent, other, graph } = await start(t)
  await agent('delete_observations', { deletions: [{ entityName: 'a', observations: ['1'] }] })
  await agent('create_entities', { entities: [entity('c')] })
  await other('add_observations', {
    observations: ['a', 'c'].map((entityName) => ({ entityName, contents: ['theirs'] })),
  })
  expect(box, 3, ['undo', '--yes'])
  expect(box, 4, ['undo', '--yes', '--skip-conflicts'])
  assert.deepEqual(await graph(), ['a > b', 'a: 1,2,theirs', 'b > a', 'b: 3', 'c: theirs'])
})

for (let seed = 1; seed <= Number(process.env.BACKSTEP_TEST_SEEDS ?? 4); seed++) {
  test(`a random run, seed ${seed}`, async (t) => {
    const { box, agent, graph } = await start(t)
    const pick = seeded(seed)
    const [name, note] = [() => pick(['a', 'b', 'c', 'd']), () => pick(['1', '2', '3'])]
    const before = await graph()
    await agent('create_entities', { entities: [entity('marker')] })
    for (let step = 0; step < 14; step++) {
      const call = pick([
        () => ['create_entities', { entities: [entity(name(), note())] }],
        () => ['create_relations', { relations: [relation(name(), name())] }],
        () => ['add_observations', { observations: [{ entityName: name(), contents: [note()] }] }],
        () => ['delete_entities', { entityNames: [name()] }],
        () => ['delete_observations', { deletions: [{ entityName: name(), observations: [note()] }] }],
        () => ['delete_relations', { relations: [relation(name(), name())] }],
      ])()
      if (process.env.BACKSTEP_TEST_SEEDS) t.diagnostic(JSON.stringify(call))
      await agent(...call)
    }
    const after = await graph()
    for (const [verb, state] of [
      ['undo', before],
      ['redo', after],
    ]) {
      expect(box, 0, [verb, '--yes'])
      assert.deepEqual(await graph(), state, verb)
    }
  })
}
