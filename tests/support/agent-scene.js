// What the tests of the real clients share: a project, a client that is set up, and two MCP servers in its settings.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { AgentClient } from './agent-clients.js'
import { KEY, streamableServer } from './mcp-http.js'
import { setPolicy } from './policy.js'
import { expect, json, project } from './project.js'
import { exampleRules, tracker } from './tracker.js'

/** Loses an ignored file, a folder that was never committed, unsaved work, and a file outside the project. */
export const WIPE = 'git reset -q --hard && git clean -qfdx && rm ../sibling/keep.txt'
/** The policy denies the first, and asks about the second. */
export const [DENIED, ASKED] = ['touch denied', 'touch asked']
export const NEW_ISSUE = { repo: 'app', title: 'by the agent' }

/** `configure(box, servers)` writes a local and a remote server into the client's settings. */
export async function scene(t, name, script, configure) {
  const box = project(t)
  const client = await AgentClient.install(box, name, script)
  const [issues, remote] = [tracker(box), await streamableServer(box)]
  configure(box, { argv: issues.argv, url: remote.url, headers: { Authorization: `Bearer ${KEY}` } })
  expect(box, 0, ['setup', '--agent', name])
  const rules = [
    { decision: 'deny', command: DENIED, reason: 'Not that one.' },
    { decision: 'ask', command: ASKED },
  ]
  setPolicy(box, { rules })
  fs.copyFileSync(exampleRules, path.join(box.store, 'rules.json'))
  return { box, client, issues, remote }
}

/** Changes a JSON file in the home folder. */
export function merge(box, name, fields) {
  const file = path.join(box.home, name)
  box.write({
    [file]: JSON.stringify({ ...(box.exists(file) && JSON.parse(box.read(file))), ...fields }, null, 2),
  })
}

/** The projects' files, without the clients' own. */
export const work = (box) => box.manifest('..', { skip: ['app/.git'] })

/** Checks that all that was done is one run of this agent, fully covered, and gives its actions. */
export function oneRun(box, agent, prompt) {
  const actions = json(box, ['log']).filter(({ kind }) => kind === 'tool')
  const describe = (action) => [action.agent, action.session, action.run, action.prompt, action.coverage]
  for (const action of actions) {
    assert.deepEqual(
      describe(action),
      [agent, actions[0].session, actions[0].run, prompt, 'full'],
      action.summary,
    )
  }
  return actions
}

/** The remote server was reached through the wrapper, with its key. */
export function assertReached({ requests }) {
  const lists = requests.filter(({ body }) => body?.method === 'tools/list')
  assert.ok(lists.some(({ headers }) => headers.authorization === `Bearer ${KEY}`))
}
