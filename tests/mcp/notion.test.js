// The built-in rules against the real Notion server, on a stand-in for its API.
import assert from 'node:assert/strict'
import path from 'node:path'
import { test } from 'node:test'
import { connect, connectRaw, servers, textOf, wrap } from '../support/mcp.js'
import { expect, json } from '../support/project.js'
import { repository, sandbox } from '../support/sandbox.js'
import { until } from '../support/wait.js'

const words = (content) => [{ type: 'text', text: { content } }]
const paragraph = (content) => ({ type: 'paragraph', paragraph: { rich_text: words(content) } })
const markdown = (new_str) => ({ type: 'replace_content', replace_content: { new_str } })

async function start(t) {
  const box = sandbox(t)
  const api = connectRaw(box, [process.execPath, path.join(repository, 'tests/support/notion-api.js')])
  const url = await until(() => api.lines()[0])
  const direct = async (method, route, body) =>
    (await fetch(`${url}/v1/${route}`, { method, body: JSON.stringify(body) })).json()
  const parent = { workspace: true }
  const home = await direct('POST', 'pages', { parent })
  const page = await direct('POST', 'pages', {
    parent: { page_id: home.id },
    properties: { Name: { title: words('plan') }, Size: { number: 1 } },
  })
  await direct('PATCH', `pages/${page.id}/markdown`, markdown('one\ntwo\nthree\nfour\n'))
  const [block] = (await direct('PATCH', `blocks/${page.id}/children`, { children: [paragraph('text')] }))
    .results
  const source = await direct('POST', 'data_sources', {
    parent,
    title: words('tasks'),
    properties: { Name: { title: {} } },
  })
  const client = await connect(box, wrap('notes', servers.notion), {
    env: { BASE_URL: url, NOTION_TOKEN: 'dummy' },
  })
  const agent = async (name, args) =>
    JSON.parse(textOf(await client.callTool({ name: `API-${name}`, arguments: args })))
  // What is in the trash is gone, as far as a person can see.
  const visible = async () => Object.values(await direct('GET', 'state')).filter((thing) => !thing.in_trash)
  return {
    box,
    agent,
    direct,
    visible,
    home,
    page_id: page.id,
    block_id: block.id,
    data_source_id: source.id,
  }
}

test('every write that has an opposite is undone and redone', async (t) => {
  const { box, agent, visible, home, page_id, block_id, data_source_id } = await start(t)
  const before = await visible()
  for (const [name, args] of [
    ['post-page', { parent: { page_id }, properties: { Name: { title: words('new') } } }],
    ['patch-page', { page_id, properties: { Name: { title: words('renamed') } }, icon: { emoji: 'x' } }],
    ['patch-page', { page_id, in_trash: true }],
    ['move-page', { page_id: home.id, parent: { type: 'page_id', page_id } }],
    ['update-page-markdown', { page_id, ...markdown('all gone\n') }],
    ['patch-block-children', { block_id: page_id, children: [paragraph('a'), paragraph('b')] }],
    ['update-a-block', { block_id, paragraph: { rich_text: words('edited') } }],
    ['delete-a-block', { block_id }],
    ['create-a-data-source', { parent: { page_id }, properties: { Name: { title: {} } } }],
    ['update-a-data-source', { data_source_id, title: words('renamed'), properties: { Due: { date: {} } } }],
  ]) {
    await agent(name, args)
    const after = await visible()
    assert.notDeepEqual(after, before, name)
    assert.equal(json(box, ['log'])[0].coverage, 'full', name)
    for (const [verb, state] of [
      ['undo', before],
      ['redo', after],
      ['undo', before],
    ]) {
      expect(box, 0, [verb, '--yes'])
      assert.deepEqual(await visible(), state, `${verb} ${name}`)
    }
  }
})

test('someone else’s lines and properties stay', async (t) => {
  const { box, agent, direct, page_id } = await start(t)
  await agent('update-page-markdown', { page_id, ...markdown('agent\ntwo\nthree\nfour\n') })
  await agent('patch-page', { page_id, properties: { Name: { title: words('agent') } } })
  await direct('PATCH', `pages/${page_id}/markdown`, markdown('agent\ntwo\nthree\ntheirs\n'))
  await direct('PATCH', `pages/${page_id}`, { properties: { Size: { number: 2 } } })
  expect(box, 0, ['undo', '--yes'])
  const page = await direct('GET', `pages/${page_id}`)
  assert.deepEqual(
    [page.markdown, page.properties.Name.title, page.properties.Size.number],
    ['one\ntwo\nthree\ntheirs\n', words('plan'), 2],
  )
})

test('a search is a read, a comment is final, and an error without isError is an error', async (t) => {
  const { box, agent, page_id } = await start(t)
  await agent('post-search', { query: 'plan' })
  await agent('create-a-comment', { parent: { page_id }, rich_text: words('hello') })
  await agent('patch-page', { page_id: page_id.replace('0000', 'ffff'), in_trash: true })
  const [missing, comment, ...rest] = json(box, ['log'])
  assert.match(missing.reason, /could not be read.*404/)
  assert.match(comment.reason, /irreversible/)
  assert.deepEqual(rest, [])
})
