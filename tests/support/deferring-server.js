// A server that puts its answers off, as `args.how` says: `ask` wants input first, and `task` gives a handle.
// A task, and a call made with `silent`, take effect when the client sends `work`. The tools write files.
import fs from 'node:fs'
import readline from 'node:readline'

const tools = {
  create_note: ({ title }) => {
    fs.appendFileSync('../notes.log', `+${title}\n`)
    return { id: title }
  },
  delete_note: ({ id }) => fs.appendFileSync('../notes.log', `-${id}\n`),
  write_file: ({ path }) => fs.writeFileSync(path, 'overwritten\n'),
}
let work
let result

function call({ name, arguments: args, inputResponses, task }) {
  work = () => ({ content: [], structuredContent: tools[name](args) })
  if (args.how === 'silent') return undefined
  if (args.how === 'ask' && !inputResponses) return { resultType: 'input_required', requestState: 'x' }
  if (args.how !== 'task') return work()
  const handle = { taskId: 't', status: 'working' }
  return task ? { task: handle } : { resultType: 'task', ...handle }
}

const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} } }),
  'tools/list': () => ({ tools: Object.keys(tools).map((name) => ({ name })) }),
  'tools/call': call,
  'tasks/get': ({ _meta }) => ({
    taskId: 't',
    status: result ? 'completed' : 'working',
    result: _meta && result,
  }),
  'tasks/result': () => result,
  work: () => {
    result = work()
    return {}
  },
}

for await (const line of readline.createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  const answer = methods[method]?.(params)
  if (answer) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: answer }))
}
