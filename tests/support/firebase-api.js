// All that `firebase mcp` talks to, on one loopback port: the real Auth emulator, Firestore, and stand-ins for the
// rest. Its arguments are the firebase-tools folder and, if there is one, the Firestore emulator. It prints its address.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { createRequire } from 'node:module'
import { text } from 'node:stream/consumers'
import { firestoreTools, startFirestore } from './firestore-api.js'

const [tools, jar] = process.argv.slice(2)
process.stdin.resume().on('end', () => process.exit())
const starting = startFirestore(jar)
const { createApp } = createRequire(import.meta.url)(`${tools}/lib/emulator/auth/server.js`)
const emulatedAuth = await listen(await createApp('demo-one'))
const firestore = await starting

/** What a test has asked to go wrong or to happen in between; see `/control`. */
let control = {}
const [tree, templates] = [{}, {}]

async function auth(path, body) {
  const headers = { authorization: 'Bearer owner', 'content-type': 'application/json' }
  const answer = await fetch(`${emulatedAuth}/identitytoolkit.googleapis.com${path}`, {
    method: 'POST',
    headers,
    body: JSON.stringify(body),
  })
  return [answer.status, await answer.json()]
}

/** The emulator has no filter in `accounts:query`. */
async function findUser(project, { expression }) {
  if (control.failReads) return [503, { error: { message: 'unavailable' } }]
  const [, { users }] = await auth(`/v1/projects/${project}/accounts:lookup`, {
    localId: [expression[0].userId],
  })
  return [200, { userInfo: users }]
}

function database(method, path, body) {
  if (method === 'GET' && control.failReads) return control.failReads
  const keys = ['root', ...decodeURIComponent(path).split('/').filter(Boolean)]
  if (method === 'GET') return [200, keys.reduce((value, key) => value?.[key], tree) ?? null]
  const branch = (value) => (typeof value === 'object' ? value : {})
  const put = (value, [key, ...rest]) =>
    key ? { ...branch(value), [key]: put(branch(value)?.[key], rest) } : body
  tree.root = pruned(put(tree, keys))?.root
  return [200, body]
}

/** The database keeps no null and no empty branch. */
function pruned(value) {
  if (value === null || typeof value !== 'object' || Array.isArray(value)) return value ?? undefined
  const kept = Object.entries(value)
    .map(([key, inner]) => [key, pruned(inner)])
    .filter(([, inner]) => inner !== undefined)
  return kept.length > 0 ? Object.fromEntries(kept) : undefined
}

function remoteConfig(method, project, query, body) {
  templates[project] ??= []
  const versions = templates[project]
  if (method === 'GET')
    return control.failReads ? [503, { error: { message: 'unavailable' } }] : [200, versions.at(-1) ?? {}]
  const rollbackSource = query.get('versionNumber') ?? undefined
  const template = rollbackSource ? versions[rollbackSource - 1] : body
  const parts = Object.entries(template).filter(([, part]) => Object.keys(part).length > 0)
  versions.push({
    ...Object.fromEntries(parts),
    version: { versionNumber: String(versions.length + 1), rollbackSource },
  })
  return [200, versions.at(-1)]
}

async function callFirestore({ name, arguments: args }) {
  const isRead = name === 'get_document'
  if (!isRead && control.beforeWrite) await firestore('update_document', take('beforeWrite'))
  const value = isRead && control.failReads ? { error: control.failReads } : await firestore(name, args)
  if (!isRead && control.afterWrite) await firestore('update_document', take('afterWrite'))
  if (value.error)
    return {
      isError: true,
      content: [{ type: 'text', text: `${value.error.status}: ${value.error.message}` }],
    }
  return {
    content: [{ type: 'text', text: JSON.stringify(value) }],
    structuredContent: control.textOnly ? undefined : value,
  }
}

function steer(wishes) {
  control = wishes
  return [200, {}]
}

function take(key) {
  const value = control[key]
  delete control[key]
  return value
}

async function mcp({ id, method, params }, tools) {
  if (id === undefined) return [202, '']
  const answers = {
    initialize: () => ({
      protocolVersion: params.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: 'StatelessServer', version: '1' },
    }),
    'tools/list': () => ({ tools }),
    'tools/call': () => callFirestore(params),
  }
  const answer = answers[method]
    ? { result: await answers[method]() }
    : { error: { code: -32601, message: 'Method not found' } }
  return [200, { jsonrpc: '2.0', id, ...answer }]
}

async function answer(method, { pathname, searchParams }, body) {
  const routes = [
    [/^\/control$/, () => steer(body)],
    [/^\/direct\/(\w+)$/, async (tool) => [200, await firestore(tool, body)]],
    [
      /^(\/other)?\/mcp$/,
      (other) => (method === 'POST' ? mcp(body, other ? [] : firestoreTools) : [405, '']),
    ],
    [/^(.*)\.json$/, (path) => database(method, path, body)],
    [/projects\/([^/]+)\/accounts:query$/, (project) => findUser(project, body)],
    [/^(\/v1\/.*accounts.*)$/, (path) => auth(path, body)],
    [/projects\/([^/]+)\/remoteConfig/, (project) => remoteConfig(method, project, searchParams, body)],
    [/messages:send$/, () => [200, { name: 'sent' }]],
    [/\/services\//, () => [200, { state: 'ENABLED' }]],
    [/\/billingInfo$/, () => [200, { billingEnabled: false }]],
    [/^\/v1\/projects\/([^/]+)$/, (projectId) => [200, { projectId }]],
    [/^/, () => [404, { error: { message: `no stand-in for ${pathname}` } }]],
  ]
  const [pattern, handle] = routes.find(([pattern]) => pattern.test(pathname))
  return handle(pathname.match(pattern)[1])
}

async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1')
  await once(server, 'listening')
  return `http://127.0.0.1:${server.address().port}`
}

console.log(
  await listen(async (request, response) => {
    const sent = JSON.parse((await text(request)) || 'null')
    const [status, body] = await answer(request.method, new URL(`http://127.0.0.1${request.url}`), sent)
    // A string with an error status is a page, as a gateway sends.
    const isPage = typeof body === 'string' && status !== 200
    response.writeHead(status, { 'content-type': 'application/json', connection: 'close' })
    response.end(isPage ? body : JSON.stringify(body))
  }),
)
