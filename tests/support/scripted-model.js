// A stand-in for a model's API on loopback, which replies from a script:
//
//   { 'tidy up': [[{ tool: 'Bash', input: { command: 'rm a.txt' } }], [{ text: 'Tidied.' }]] }
//
// The newest user text that starts with a cue picks the list of replies, and the number of assistant messages
// since then picks the reply, so retries and subagents need no state. A reply is a list of blocks.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text as readAll } from 'node:stream/consumers'
import { DIALECTS } from './model-dialects.js'

/** Gives `{ url, requests, close }`; `requests` collects the conversation in each request made with tools. */
export async function startScriptedModel(script) {
  const requests = []
  const server = createServer(async (request, response) => {
    const text = await readAll(request).catch(() => '')
    const dialect = DIALECTS.find(({ route }) => route.test(request.url.split('?')[0]))
    if (!text || !dialect) return response.writeHead(404).end()
    const body = JSON.parse(text)
    const conversation = body[dialect.conversation]
    // Requests without tools are the client's own chores, such as naming the session.
    const isChore = !body.tools?.length
    if (!isChore) requests.push(conversation)
    const blocks = isChore ? [{ text: 'ok' }] : pickReply(script, dialect.messages(conversation))
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    for (const event of dialect.events(blocks, body.model)) {
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`)
    }
    response.end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const close = () => {
    server.close()
    server.closeAllConnections()
  }
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close }
}

function pickReply(script, messages) {
  let step = 0
  for (const { role, content } of messages.toReversed()) {
    if (role === 'assistant') step++
    if (role !== 'user') continue
    const texts = typeof content === 'string' ? [content] : content.map((block) => block.text ?? '')
    for (const text of texts.toReversed()) {
      const cue = Object.keys(script).find((key) => text.trim().startsWith(key))
      if (cue) return script[cue][step] ?? [{ text: 'Nothing more.' }]
    }
  }
  return [{ text: 'No script for that.' }]
}
