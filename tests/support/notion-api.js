// A stand-in for the parts of Notion's API that its MCP server writes to. It runs as a process of its own, so that
// it answers while a test waits for Backstep. It prints its address, and `GET /state` gives all that it holds.
import http from 'node:http'
import { text } from 'node:stream/consumers'

const things = {}
let count = 0
const make = (object, fields) => {
  const id = `00000000-0000-4000-8000-${String(++count).padStart(12, '0')}`
  things[id] = { object, id, archived: false, in_trash: false, ...fields }
  return things[id]
}
const typeOf = (value) => value.type ?? Object.keys(value)[0]
const typed = (value) => ({ type: typeOf(value), ...value })

function update(thing, { properties = {}, archived, in_trash, ...fields }) {
  for (const [name, value] of Object.entries(properties)) {
    if (value === null) delete thing.properties[name]
    else thing.properties[name] = typed(value)
  }
  const trashed = in_trash ?? archived ?? thing.in_trash
  return Object.assign(thing, fields, { archived: trashed, in_trash: trashed })
}

function route(method, [kind, id, part], body) {
  if (kind === 'state') return things
  if (kind === 'search') return { object: 'list', results: [] }
  if (method === 'POST' && !id) {
    const blank = {
      properties: {},
      parent: typed(body.parent),
      icon: null,
      cover: null,
      markdown: '',
      title: [],
      description: [],
    }
    return update(make(kind.slice(0, -1), blank), { ...body, parent: blank.parent })
  }
  const thing = things[id]
  if (!thing) return undefined
  if (part === 'move') return update(thing, { parent: typed(body.parent) })
  if (part === 'children') return { results: body.children.map((child) => make('block', typed(child))) }
  if (part === 'markdown') {
    if (body.replace_content) thing.markdown = body.replace_content.new_str
    for (const edit of body.update_content?.content_updates ?? [])
      thing.markdown = thing.markdown.replace(edit.old_str, edit.new_str)
    return { object: 'page_markdown', id, markdown: thing.markdown, truncated: false, unknown_block_ids: [] }
  }
  return {
    ...update(thing, method === 'DELETE' ? { archived: true } : body),
    last_edited_time: String(++count),
  }
}

const server = http.createServer(async (request, response) => {
  const parts = new URL(request.url, 'http://stand-in').pathname.replace(/^(\/v1)?\//, '').split('/')
  const answer = route(request.method, parts, JSON.parse((await text(request)) || '{}'))
  response.writeHead(answer ? 200 : 404, { 'content-type': 'application/json' })
  response.end(JSON.stringify(answer ?? { object: 'error', status: 404, code: 'object_not_found' }))
})
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`))
