// Goes through what the everything server can do, and gives all that a client saw, for comparison.
import assert from 'node:assert/strict'
import * as types from '@modelcontextprotocol/sdk/types.js'
import { connect, textOf } from '../support/mcp.js'
import { until } from '../support/wait.js'

export async function tour(box, argv, env) {
  const seen = { progress: [] }
  let root = 'file:///first'
  const client = await connect(box, argv, {
    env,
    capabilities: { roots: { listChanged: true }, sampling: {}, elicitation: { form: {} } },
    prepare(client) {
      client.setRequestHandler(types.ListRootsRequestSchema, () => ({ roots: [{ uri: root }] }))
      client.setRequestHandler(types.CreateMessageRequestSchema, ({ params }) => {
        seen.sampling = params
        return { role: 'assistant', model: 'none', content: { type: 'text', text: 'sampled' } }
      })
      client.setRequestHandler(types.ElicitRequestSchema, ({ params }) => {
        seen.elicitation = params
        return { action: 'accept', content: { name: 'Ada' } }
      })
      // The SDK's own handler drops a notice that arrives together with the response.
      client.setNotificationHandler(types.ProgressNotificationSchema, ({ params }) =>
        seen.progress.push(params),
      )
      client.setNotificationHandler(types.ResourceListChangedNotificationSchema, () => {
        seen.listChanged = true
      })
    },
  })
  const call = (name, args = {}, options) => client.callTool({ name, arguments: args }, undefined, options)
  const hasRoot = async () => textOf(await call('get-roots-list')).includes(root)

  await until(hasRoot)
  root = 'file:///second'
  await client.sendRootsListChanged()
  await until(hasRoot)

  seen.server = client.getServerVersion()
  seen.tools = await client.listTools()
  seen.prompts = await client.listPrompts()
  seen.echo = await call('echo', { message: 'naïve \u2028 😀\r\n' })
  seen.image = await call('get-tiny-image')
  seen.sampled = await call('trigger-sampling-request', { prompt: 'hello' })
  seen.elicited = await call('trigger-elicitation-request')
  seen.unknown = await client
    .request({ method: 'no/such' }, types.ResultSchema)
    .catch((error) => error.message)

  const long = { name: 'trigger-long-running-operation', arguments: { duration: 0.1, steps: 2 } }
  seen.long = await client.callTool({ ...long, _meta: { progressToken: 'p' } })
  const cancel = new AbortController()
  const cancelled = call(long.name, { duration: 2, steps: 1 }, { signal: cancel.signal })
  await client.ping()
  cancel.abort('enough')
  await assert.rejects(cancelled, /enough/)

  await call('gzip-file-as-resource', { name: 'a.gz', data: 'data:text/plain,a' })
  await until(() => seen.listChanged)

  const research = { name: 'simulate-research-query', arguments: { topic: 'undo' } }
  for await (const step of client.experimental.tasks.callToolStream(research, undefined, { task: {} })) {
    if (step.type === 'error') throw step.error
    if (step.type === 'result') seen.task = textOf(step.result)
  }

  assert.match(textOf(seen.sampled), /sampled/)
  assert.match(textOf(seen.elicited), /Ada/)
  assert.match(seen.task, /undo/)
  assert.equal(seen.progress.length, 2)
  await client.close()
  return seen
}
