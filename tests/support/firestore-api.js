// Google's Firestore MCP server is hosted only. This stands in for it, and passes each tool on to Firestore's REST API:
// the real emulator's where that is installed, and otherwise a small one in memory.
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { until } from './wait.js'

const precondition = (args) =>
  Object.entries(args.currentDocument ?? {}).map(([key, value]) => [`currentDocument.${key}`, value])
const masks = (args) =>
  ['mask', 'updateMask'].flatMap((mask) =>
    (args[mask]?.fieldPaths ?? []).map((field) => [`${mask}.fieldPaths`, field]),
  )

/** Each gives a method, a path, a query and a body. */
const TOOLS = {
  get_document: (args) => ['GET', args.name, masks(args)],
  add_document: (args) => [
    'POST',
    `${args.parent}/${args.collectionId}`,
    [...masks(args), ...(args.documentId ? [['documentId', args.documentId]] : [])],
    args.document,
  ],
  update_document: (args) => [
    'PATCH',
    args.document.name,
    [...masks(args), ...precondition(args)],
    { fields: args.document.fields },
  ],
  delete_document: (args) => ['DELETE', args.name, precondition(args)],
  delete_database: undefined,
}

export const firestoreTools = Object.keys(TOOLS).map((name) => ({
  name,
  inputSchema: { type: 'object' },
  annotations: { readOnlyHint: name === 'get_document' },
}))

/** Gives `call(tool, args)`, which answers as the REST API does. */
export async function startFirestore(jar) {
  const rest = jar ? await emulator(jar) : inMemory()
  return async (tool, args) => (TOOLS[tool] ? rest(...TOOLS[tool](args)) : {})
}

async function emulator(jar) {
  const probe = createServer().listen(0, '127.0.0.1')
  await once(probe, 'listening')
  const { port } = probe.address()
  await once(probe.close(), 'close')
  // It ends when its input closes, however this process ends.
  const java = 'java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Duser.language=en -cp "$0"'
  const main = 'com.google.cloud.datastore.emulator.firestore.CloudFirestore'
  const serve = `${java} ${main} start --host=127.0.0.1 --port="$1" & read _; kill -9 $!`
  spawn('sh', ['-c', serve, jar, String(port)], { stdio: ['pipe', 'ignore', 'inherit'] })
  const url = `http://127.0.0.1:${port}`
  await until(
    () => fetch(url).catch(() => false),
    () => 'the Firestore emulator',
  )
  const send = async (method, path, body) =>
    (
      await fetch(`${url}/v1/${path}`, {
        method,
        headers: { authorization: 'Bearer owner' },
        body: JSON.stringify(body),
      })
    ).json()
  return async (method, name, query, body) => {
    const updateTime = new URLSearchParams(query).get('currentDocument.updateTime')
    const path = name.split('/').map(encodeURIComponent).join('/')
    if (!updateTime) return send(method, `${path}?${new URLSearchParams(query)}`, body)
    // The emulator does not read a time from a query, so such a write goes as a commit.
    const write = method === 'DELETE' ? { delete: name } : { update: { name, ...body } }
    const commit = `${name.split('/documents/')[0]}/documents:commit`
    const done = await send('POST', commit, { writes: [{ ...write, currentDocument: { updateTime } }] })
    return done.error ? done : method === 'DELETE' ? {} : send('GET', path)
  }
}

function inMemory() {
  const documents = new Map()
  const error = (status, message) => ({ error: { status, message } })
  let clock = Date.now()
  return (method, path, pairs, body) => {
    const query = new URLSearchParams(pairs)
    const name = method === 'POST' ? `${path}/${query.get('documentId') ?? randomUUID()}` : path
    const old = documents.get(name)
    const shown = (document) => {
      const mask = query.getAll('mask.fieldPaths')
      const kept = Object.entries(document.fields).filter(([key]) => mask.length === 0 || mask.includes(key))
      return { ...document, fields: kept.length > 0 ? Object.fromEntries(kept) : undefined }
    }
    if (method === 'GET') return old ? shown(old) : error('NOT_FOUND', `Document "${name}" not found.`)
    if (old && (method === 'POST' || query.get('currentDocument.exists') === 'false')) {
      return error('ALREADY_EXISTS', `Document already exists: ${name}`)
    }
    if (![null, old?.updateTime].includes(query.get('currentDocument.updateTime'))) {
      return error('FAILED_PRECONDITION', 'the stored version does not match the required base version')
    }
    if (method === 'DELETE') {
      documents.delete(name)
      return {}
    }
    const mask = query.getAll('updateMask.fieldPaths')
    const kept = Object.entries(mask.length > 0 ? (old?.fields ?? {}) : {}).filter(
      ([key]) => !mask.includes(key),
    )
    const updateTime = new Date(++clock).toISOString()
    const fields = { ...Object.fromEntries(kept), ...body.fields }
    documents.set(name, { name, fields, createTime: old?.createTime ?? updateTime, updateTime })
    return shown(documents.get(name))
  }
}
