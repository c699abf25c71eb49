// `npm test`: sets up, builds, and runs every test. `npm test -- FILE…` runs those JS test files alone.
import fs from 'node:fs'
import path from 'node:path'
import { build, CARGO_FLAGS } from './support/build.js'
import { installNodeModules, installPrograms } from './support/dependencies.js'
import { installServers } from './support/postgres.js'
import { attempt, fail, repository } from './support/run.js'
import { agentClients, firebase } from './support/tool-set.js'

const chosen = process.argv.slice(2)

installNodeModules()
// They mostly wait for the network, so they go on beside the build.
const installs = { 'firebase-tools': firebase.install(), "the agents' clients": agentClients.install() }
const missing = installPrograms()
const servers = installServers(2)
if (servers.length < 2)
  missing.push(servers.length === 0 ? 'postgresql' : 'a second major version of postgresql')
process.env.BACKSTEP_TEST_POSTGRES = servers.map(({ bin }) => bin).join(path.delimiter)
const env = { ...process.env, BACKSTEP_BIN: build({ withTests: true }) }

for (const [name, install] of Object.entries(installs)) if (!(await install)) missing.push(name)

const failed = []
if (chosen.length === 0 && !attempt('cargo', ['test', ...CARGO_FLAGS, '--no-fail-fast', '--quiet'])) {
  failed.push('Rust')
}
const files = chosen.length > 0 ? chosen : testFiles()
if (
  !attempt(process.execPath, ['--test', '--test-concurrency=2', '--test-reporter=spec', ...files], { env })
) {
  failed.push('JS')
}

if (missing.length > 0) {
  const message = `not installed: ${missing.join(', ')}. Install them to run the tests that need them.`
  // A skipped test must not pass for a green build.
  if (process.env.CI) fail(message)
  console.error(`warning: ${message}`)
}
if (failed.length > 0) fail(`${failed.join(' and ')} tests failed; see above.`)

/** Node 20 takes no glob. */
function testFiles() {
  return fs
    .readdirSync(path.join(repository, 'tests'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.test.js'))
    .map((name) => path.join('tests', name))
    .sort()
}
