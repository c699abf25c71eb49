// `node scripts/release/publish.js FOLDER [NPM FLAG]…`: publishes a staged release, the platform packages first.
// What is already on the registry is passed over, so a run that was cut short can be repeated.
import path from 'node:path'
import { fail, npm, readJson } from '../support/run.js'
import { PLATFORMS } from './platforms.js'

const [folder = 'release', ...flags] = process.argv.slice(2)
const packages = readJson(path.resolve(folder, 'packages.json'))
if (!packages) fail(`${folder} is not a staged release. Run \`npm run stage\`.`)
if (packages.length !== PLATFORMS.length + 1) fail('this release lacks a platform. Stage it without --only.')

const cwd = path.resolve(folder)
const waiting = []
for (const { file, integrity, manifest } of packages) {
  const spec = `${manifest.name}@${manifest.version}`
  const found = (await npm(['view', spec, 'dist.integrity'], { cwd }).catch(() => '')).trim()
  if (!found) waiting.push({ file, spec, tag: manifest.version.includes('-') ? 'next' : 'latest' })
  else if (found !== integrity) fail(`the registry has another ${spec}. Release under a new version or name.`)
}
for (const { file, spec, tag } of waiting) {
  const args = ['publish', `./${file}`, '--access=public', `--tag=${tag}`, ...flags]
  await npm(args, { cwd }).catch((error) => fail(error.message))
  console.log(`published ${spec}`)
}
