// The tracker of tracker-server.js in a sandbox, with one issue.
import fs from 'node:fs'
import path from 'node:path'
import { connect, wrap } from './mcp.js'
import { repository } from './sandbox.js'

export const exampleRules = path.join(repository, 'examples/rules.json')

export function tracker(box) {
  const file = path.join(box.root, 'tracker.json')
  const state = () => JSON.parse(box.read(file))
  const argv = [process.execPath, path.join(repository, 'tests/support/tracker-server.js'), file]
  box.write({
    [file]: JSON.stringify({ issues: { 1: { title: 'first', labels: ['a'], open: true } }, writes: [] }),
  })
  return {
    argv,
    state,
    writes: (tool) => state().writes.filter(({ name }) => name === tool),
    edit(change) {
      const edited = state()
      change(edited)
      box.write({ [`${file}.edit`]: JSON.stringify(edited) })
      fs.renameSync(`${file}.edit`, file)
    },
    /** A client behind a new wrapper. `call(tool, args)` adds the repository. */
    async connect({ flags = ['--rules', exampleRules], name = 'tracker', ...options } = {}) {
      const client = await connect(box, wrap(name, argv, flags), options)
      client.call = (name, args) => client.callTool({ name, arguments: { repo: 'app', ...args } })
      return client
    },
  }
}
