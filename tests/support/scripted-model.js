// A stand-in for the Messages API on loopback, which replies from a script:
//
//   { 'tidy up': [[{ tool: 'Bash', input: { command: 'rm a.txt' } }], [{ text: 'Tidied.' }]] }
//
// The newest user text that starts with a cue picks the list of replies, and the number of assistant messages
// since then picks the reply, so retries and subagents need no state. A reply is a list of blocks.
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text as readAll } from 'node:stream/consumers'

/** Gives `{ url, requests, close }`; `requests` collects the `messages` of each request made with tools. */
export async function startScriptedModel(script) {
  const requests = []
  const server = createServer(async (request, response) => {
    const body = await readAll(request).catch(() => '')
    if (!body || request.url.split('?')[0] !== '/v1/messages') return response.writeHead(404).end()
    const { model, messages, tools } = JSON.parse(body)
    // Requests without tools are the client's own chores, such as naming the session.
    if (!tools?.length) return stream(response, model, [{ text: 'ok' }])
    requests.push(messages)
    stream(response, model, pickReply(script, messages))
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

function stream(response, model, blocks) {
  const newId = (prefix) => prefix + randomBytes(10).toString('hex')
  const send = (type, data) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`)
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  const usage = { input_tokens: 10, output_tokens: 1 }
  send('message_start', {
    message: { id: newId('msg_'), type: 'message', role: 'assistant', model, content: [], usage },
  })
  for (const [index, { tool, input, text }] of blocks.entries()) {
    const start = tool
      ? { type: 'tool_use', id: newId('toolu_'), name: tool, input: {} }
      : { type: 'text', text: '' }
    const delta = tool
      ? { type: 'input_json_delta', partial_json: JSON.stringify(input) }
      : { type: 'text_delta', text }
    send('content_block_start', { index, content_block: start })
    send('content_block_delta', { index, delta })
    send('content_block_stop', { index })
  }
  const stop_reason = blocks.some((block) => block.tool) ? 'tool_use' : 'end_turn'
  send('message_delta', { delta: { stop_reason }, usage })
  send('message_stop')
  response.end()
}
