// `npm run stage`: turns the builds of all platforms into the tarballs of a release. It publishes nothing.
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { parseArgs } from 'node:util'
import { fail, npm, readJson, repository } from '../support/run.js'
import { manifestOf, PLATFORMS, platformOf } from './platforms.js'

const USAGE = `npm run stage -- [--from native] [--out release] [--only PLATFORM]… [--telemetry URL]
  [--tag vVERSION] [--repository URL]`

const options = parseOptions()
const { scripts, devDependencies, files, ...source } = readJson('package.json')
const platforms = [...new Set(options.only ?? PLATFORMS)]
const [from, out] = [path.resolve(options.from), path.resolve(options.out)]
const telemetry = options.telemetry ? endpoint(options.telemetry) : undefined
const origin = options.repository ? { repository: { type: 'git', url: `git+${options.repository}` } } : {}

const problems = [...versionProblems(), ...platforms.flatMap(buildProblems)]
if (fs.existsSync(out) && fs.readdirSync(out).length > 0) problems.push(`${out} is not empty; delete it`)
if (problems.length > 0) fail(`nothing was staged:\n  ${problems.join('\n  ')}`)

const work = fs.mkdtempSync(path.join(tmpdir(), 'backstep-stage-'))
process.on('exit', () => fs.rmSync(work, { recursive: true, force: true }))
fs.mkdirSync(out, { recursive: true })
// In the order to publish them in: npm passes in silence over a platform package that is not there yet.
const packed = await pack([...platforms.map(platformPackage), mainPackage()])
fs.writeFileSync(path.join(out, 'packages.json'), `${JSON.stringify(packed, null, 2)}\n`)
for (const { file } of packed) console.log(path.join(out, file))
console.log(telemetry ? `Telemetry goes to ${telemetry}` : 'There is no telemetry endpoint, so none is sent.')

function parseOptions() {
  const text = /** @type {const} */ ({ type: 'string' })
  try {
    return parseArgs({
      options: {
        from: { ...text, default: 'native' },
        out: { ...text, default: 'release' },
        only: { ...text, multiple: true },
        telemetry: text,
        tag: text,
        repository: text,
      },
    }).values
  } catch (error) {
    fail(`${error instanceof Error ? error.message : error}\n${USAGE}`)
  }
}

/** @param {string} text */
function endpoint(text) {
  const url = URL.canParse(text) ? new URL(text) : undefined
  const isLocal = url?.protocol === 'http:' && ['localhost', '127.0.0.1', '[::1]'].includes(url.hostname)
  if (!url || !(url.protocol === 'https:' || isLocal) || url.href !== url.origin + url.pathname) {
    fail('--telemetry takes an https URL, or http on loopback, with no login, query or fragment.')
  }
  return url.href.replace(/\/+$/, '')
}

function versionProblems() {
  const cargo = fs.readFileSync(path.join(repository, 'Cargo.toml'), 'utf8')
  const versions = [
    ['Cargo.toml', cargo.match(/^version = "(.*)"/m)?.[1]],
    ...PLATFORMS.map((platform) => [`npm/${platform}/package.json`, manifestOf(platform).version]),
    ...(options.tag ? [['--tag', options.tag.replace(/^v/, '')]] : []),
  ]
  return versions
    .filter(([, version]) => version !== source.version)
    .map(([where, version]) => `${where} has version ${version}, and package.json has ${source.version}`)
}

/** @param {string} platform */
function buildProblems(platform) {
  if (!PLATFORMS.includes(platform))
    return [`there is no platform ${platform}; there are ${PLATFORMS.join(', ')}`]
  return manifestOf(platform).files.flatMap((/** @type {string} */ name) => {
    const file = path.join(from, platform, name)
    if (!fs.existsSync(file)) return `${file} is missing; run \`npm run build\` there, or choose with --only`
    const found = platformOf(fs.readFileSync(file))
    return found === platform ? [] : `${file} is ${found ? `a build for ${found}` : 'not a build'}`
  })
}

/** @param {string} platform */
function platformPackage(platform) {
  const manifest = { ...manifestOf(platform), ...origin }
  const folder = start(manifest)
  for (const name of manifest.files) {
    fs.copyFileSync(path.join(from, platform, name), path.join(folder, name))
    // npm installs the mode that it packed, and a build that came from another machine has lost its own.
    fs.chmodSync(path.join(folder, name), 0o755)
  }
  return { folder, manifest }
}

/** It has no scripts, so that installing it runs nothing. */
function mainPackage() {
  const manifest = {
    ...source,
    ...origin,
    files: files.filter((/** @type {string} */ name) => name !== 'native'),
    optionalDependencies: Object.fromEntries(platforms.map((one) => [manifestOf(one).name, source.version])),
    telemetry,
  }
  const folder = start(manifest)
  for (const name of ['js', 'README.md']) {
    fs.cpSync(path.join(repository, name), path.join(folder, name), { recursive: true })
  }
  return { folder, manifest }
}

/** @param {{ name: string }} manifest */
function start(manifest) {
  const folder = path.join(work, manifest.name)
  fs.mkdirSync(folder)
  fs.writeFileSync(path.join(folder, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`)
  fs.copyFileSync(path.join(repository, 'LICENSE'), path.join(folder, 'LICENSE'))
  return folder
}

/** @param {{ folder: string, manifest: { name: string, version: string } }[]} packages */
async function pack(packages) {
  await npm(['pack', '--pack-destination', out, ...packages.map(({ folder }) => folder)], { cwd: work })
  return packages.map(({ manifest }) => {
    const file = `${manifest.name}-${manifest.version}.tgz`
    const bytes = fs.readFileSync(path.join(out, file))
    return { file, integrity: `sha512-${createHash('sha512').update(bytes).digest('base64')}`, manifest }
  })
}
