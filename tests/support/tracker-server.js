// An issue tracker on the real SDK, for undo rules. Its state is the JSON file that its argument names, so a test
// can read it, play another user, and set `refuse`, `lie`, `die`, `slow` or `stall` to a tool's name.
import fs from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Server } from '@modelcontextprotocol/sdk/server/index.js'
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js'
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js'

const file = process.argv[2]
const read = () => JSON.parse(fs.readFileSync(file, 'utf8'))
const issue = (state, number) => state.issues[number] ?? fail('no such issue')
const add = (state, title) => {
  const number = Object.keys(state.issues).length + 1
  state.issues[number] = { title, labels: [], open: true }
  return number
}

const tools = {
  get_issue: (state, { number }) => ({ ...issue(state, number), seen: process.hrtime.bigint().toString() }),
  create_issue: (state, { title }) => ({ number: add(state, title) }),
  import_issues: (state, { titles }) => ({ urls: titles.map((title) => `/issues/${add(state, title)}`) }),
  update_issue: (state, { repo: _, number, ...fields }) => Object.assign(issue(state, number), fields),
  close_issue: (state, { number }) => Object.assign(issue(state, number), { open: false }),
  ...Object.fromEntries(
    ['escalate', 'send_email', 'frobnicate', 'execute_sql', 'upload', 'peek'].map((name) => [
      name,
      () => ({}),
    ]),
  ),
}

function fail(message) {
  throw new Error(message)
}

const server = new Server({ name: 'tracker', version: '1.0.0' }, { capabilities: { tools: {} } })
server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: Object.keys(tools).map((name) => ({
    name,
    inputSchema: { type: 'object' },
    annotations: { readOnlyHint: name === 'peek' },
  })),
}))
server.setRequestHandler(CallToolRequestSchema, async ({ params: { name, arguments: args } }) => {
  if (read().slow === name) await sleep(500)
  const state = read()
  try {
    if (state.refuse === name) fail('refused')
    const answer = tools[name](state, args)
    if (name !== 'get_issue') {
      state.writes.push({ name, args })
      fs.writeFileSync(`${file}.new`, JSON.stringify(state))
      fs.renameSync(`${file}.new`, file)
    }
    while (read().stall === name) await sleep(20)
    if (state.die === name) process.exit(1)
    if (state.lie === name) fail('failed, after all was done')
    return { content: [{ type: 'text', text: JSON.stringify(answer) }] }
  } catch (error) {
    return { isError: true, content: [{ type: 'text', text: error.message }] }
  }
})
await server.connect(new StdioServerTransport())
