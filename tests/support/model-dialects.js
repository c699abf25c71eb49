// The three streaming APIs that the scripted model speaks. Each turns its conversation into `{ role, content }`
// messages, and a reply's blocks into server-sent events.
import { randomBytes } from 'node:crypto'

const newId = (prefix) => prefix + randomBytes(10).toString('hex')

const messagesApi = {
  route: /^\/v1\/messages$/,
  conversation: 'messages',
  messages: (messages) => messages,
  *events(blocks, model) {
    const usage = { input_tokens: 10, output_tokens: 1 }
    const message = { id: newId('msg_'), type: 'message', role: 'assistant', model, content: [], usage }
    yield { type: 'message_start', message }
    for (const [index, { tool, input, text }] of blocks.entries()) {
      const content_block = tool
        ? { type: 'tool_use', id: newId('toolu_'), name: tool, input: {} }
        : { type: 'text', text: '' }
      const delta = tool
        ? { type: 'input_json_delta', partial_json: JSON.stringify(input) }
        : { type: 'text_delta', text }
      yield { type: 'content_block_start', index, content_block }
      yield { type: 'content_block_delta', index, delta }
      yield { type: 'content_block_stop', index }
    }
    const stop_reason = blocks.some((block) => block.tool) ? 'tool_use' : 'end_turn'
    yield { type: 'message_delta', delta: { stop_reason }, usage }
    yield { type: 'message_stop' }
  },
}

const responsesApi = {
  route: /^\/v1\/responses$/,
  conversation: 'input',
  // One reply comes back as several items in a row.
  messages: (items) =>
    items
      .map(({ type, role, content }) => ({ role: type?.endsWith('_call') ? 'assistant' : role, content }))
      .filter(({ role }, at, all) => role !== 'assistant' || all[at - 1]?.role !== 'assistant'),
  *events(blocks) {
    const id = newId('resp_')
    yield { type: 'response.created', response: { id } }
    for (const { tool: name, namespace, input, text } of blocks) {
      const call = { call_id: newId('call_'), name, namespace }
      const item = !name
        ? { type: 'message', role: 'assistant', id: newId('msg_'), content: [{ type: 'output_text', text }] }
        : typeof input === 'string'
          ? { type: 'custom_tool_call', ...call, input }
          : { type: 'function_call', ...call, arguments: JSON.stringify(input) }
      yield { type: 'response.output_item.done', item }
    }
    const usage = { input_tokens: 10, output_tokens: 1, total_tokens: 11 }
    yield { type: 'response.completed', response: { id, usage } }
  },
}

const geminiApi = {
  route: /:streamGenerateContent$/,
  conversation: 'contents',
  messages: (contents) =>
    contents.map(({ role, parts }) => ({ role: role === 'model' ? 'assistant' : role, content: parts })),
  *events(blocks) {
    const parts = blocks.map(({ tool, input, text }) =>
      tool ? { functionCall: { name: tool, args: input } } : { text },
    )
    yield {
      candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP', index: 0 }],
      usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 1, totalTokenCount: 11 },
    }
  },
}

export const DIALECTS = [messagesApi, responsesApi, geminiApi]
