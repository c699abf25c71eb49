// MCP servers on loopback HTTP, built on the real SDK. They demand `Authorization: Bearer ${KEY}`.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import http from 'node:http'
import { json } from 'node:stream/consumers'
import { InMemoryEventStore } from '@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js'
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import { createServer as everything } from '@modelcontextprotocol/server-everything/dist/server/index.js'

export const KEY = 'key-3f9a1c77'

/**
 * Serves `handle(request, response, body)` until the sandbox goes. Gives `{ url, requests }`, where each request
 * seen is `{ method, url, headers, body, closed }`.
 */
export async function serve(box, handle) {
  const requests = []
  const server = http.createServer(async (request, response) => {
    const { method, url, headers } = request
    const seen = { method, url, headers, body: method === 'POST' ? await json(request) : undefined }
    requests.push(seen)
    response.on('close', () => Object.assign(seen, { closed: true }))
    await handle(request, response, seen.body)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  box.onRemove(() => server.close().closeAllConnections())
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, requests }
}

/**
 * Streamable HTTP with sessions and resumption. `create` gives `{ server, cleanup? }` for each session, by default
 * the everything server; other options go to the SDK's transport. `expire()` forgets every session.
 */
export function streamableServer(box, { create = everything, ...options } = {}) {
  return withSessions(box, create, async ({ sessions, open }, request, response, body) => {
    const id = request.headers['mcp-session-id']
    if (id && !sessions.has(id)) return response.writeHead(404).end()
    const transport =
      sessions.get(id) ??
      (await open(
        new StreamableHTTPServerTransport({
          sessionIdGenerator: randomUUID,
          eventStore: new InMemoryEventStore(),
          onsessioninitialized: (id) => sessions.set(id, transport),
          ...options,
        }),
      ))
    await transport.handleRequest(request, response, body)
  })
}

/** The HTTP+SSE transport of 2024-11-05, with `create` and `expire()` as above. */
export function sseServer(box, { create = everything } = {}) {
  return withSessions(box, create, async ({ sessions, open }, request, response, body) => {
    if (request.method === 'GET') {
      const transport = new SSEServerTransport('/messages', response)
      sessions.set(transport.sessionId, transport)
      return open(transport)
    }
    const transport = sessions.get(new URLSearchParams(request.url.split('?')[1]).get('sessionId'))
    if (!transport) return response.writeHead(404).end('Not found')
    await transport.handlePostMessage(request, response, body)
  })
}

async function withSessions(box, create, handle) {
  const sessions = new Map()
  const opened = []
  const open = async (transport) => {
    const { server, cleanup } = create()
    opened.push(async () => {
      cleanup?.(transport.sessionId)
      await server.close()
    })
    await server.connect(transport)
    return transport
  }
  const expire = () => {
    sessions.clear()
    return Promise.all(opened.splice(0).map((close) => close()))
  }
  const site = await serve(box, (request, response, body) => {
    const { authorization } = request.headers
    if (authorization !== `Bearer ${KEY}`) return response.writeHead(401).end(`Bad key: ${authorization}`)
    return handle({ sessions, open }, request, response, body)
  })
  box.onRemove(expire)
  return { ...site, expire }
}
