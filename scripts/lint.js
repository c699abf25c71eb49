// `npm run lint`: every linter, with warnings as errors.
import { CARGO_FLAGS } from './support/build.js'
import { installNodeModules } from './support/dependencies.js'
import { checkOtherSystems } from './support/other-systems.js'
import { attempt, fail, isInstalled } from './support/run.js'

const LINTERS = [
  ['cargo', 'fmt', '--all', '--check'],
  ['node_modules/.bin/biome', 'check', '--error-on-warnings', '.'],
  ['node_modules/.bin/tsc', '--project', 'tsconfig.json'],
  ['node_modules/.bin/tsc', '--project', 'tsconfig.mod.json'],
  ['node_modules/.bin/tsc', '--project', 'tsconfig.pages.json'],
  ['cargo', 'clippy', ...CARGO_FLAGS, '--all-targets', '--', '--deny', 'warnings'],
]

installNodeModules()
if (isInstalled('actionlint')) LINTERS.push(['actionlint'])
else console.error('warning: actionlint is not installed, so the workflow is not checked.')
const failed = LINTERS.filter(([program, ...args]) => !attempt(program, args))
if (process.platform !== 'win32' && !checkOtherSystems()) failed.push(['the check for Windows and macOS'])
if (failed.length > 0) fail(`these failed:\n${failed.map((command) => `  ${command.join(' ')}`).join('\n')}`)
