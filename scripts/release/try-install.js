// `npm run test:install [-- SOURCE…]`: installs Backstep outside the checkout, locally and globally, and undoes a loss
// with each. A source is a staged release's folder, a tarball or a git URL. With none, the checkout is packed and its
// last commit is installed by URL, with real builds. It needs no shell, so it runs on every platform.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { pathToFileURL } from 'node:url'
import { fail, npm, output, readJson, repository } from '../support/run.js'
import { serveRelease } from './registry.js'

const IS_WINDOWS = process.platform === 'win32'
const DELETE = "require('fs').rmSync('work.txt')"
const { name, version } = readJson('package.json')

const root = fs.realpathSync.native(fs.mkdtempSync(path.join(tmpdir(), 'backstep-install-')))
process.on('exit', () => fs.rmSync(root, { recursive: true, force: true, maxRetries: 10 }))

const given = process.argv.slice(2)
for (const source of given.length > 0 ? given : await fromCheckout()) {
  const spec = await specOf(source)
  for (const where of /** @type {const} */ (['locally', 'globally'])) {
    await tryInstall(spec, where).catch((error) => fail(`${source}, ${where}: ${error.message}`))
    console.log(`ok  ${source}, ${where}`)
  }
}

async function fromCheckout() {
  // Each install from git builds in a new clone, and this spares them the dependencies.
  process.env.CARGO_TARGET_DIR ??= path.join(repository, 'target')
  await npm(['pack', '--pack-destination', root], { cwd: repository })
  return [path.join(root, `${name}-${version}.tgz`), `git+${pathToFileURL(path.resolve(repository))}`]
}

/** @param {string} source */
async function specOf(source) {
  if (source.startsWith('git+')) return [source]
  if (source.endsWith('.tgz')) return [path.resolve(source)]
  if (!fs.existsSync(path.join(source, 'packages.json'))) {
    fail(`${source} is not a git URL, a tarball, or a folder from \`npm run stage\`.`)
  }
  const registry = await serveRelease(path.resolve(source))
  return [name, `--registry=${registry}`, '--noproxy=127.0.0.1', '--offline=false', `--cache=${root}/cache`]
}

/**
 * @param {string[]} spec
 * @param {'locally' | 'globally'} where
 */
async function tryInstall(spec, where) {
  const home = fs.mkdtempSync(path.join(root, 'home-'))
  const [prefix, cwd] = [path.join(home, 'installed here'), path.join(home, 'project')]
  for (const folder of [prefix, cwd]) fs.mkdirSync(folder)
  const isGlobal = where === 'globally'
  if (!isGlobal) fs.writeFileSync(path.join(prefix, 'package.json'), '{}')
  const place = isGlobal ? ['--global', '--prefix', prefix] : []
  await npm(['install', '--no-audit', '--no-fund', ...place, ...spec], { cwd: prefix })

  // `setup` edits agents' settings, so nothing that could lead to the real ones is passed on.
  const { PATH, SystemRoot } = process.env
  const env = { PATH, SystemRoot, HOME: home, USERPROFILE: home, DO_NOT_TRACK: '1' }
  const modules = path.join(prefix, isGlobal && !IS_WINDOWS ? 'lib' : '', 'node_modules')
  const bin = isGlobal ? path.join(prefix, IS_WINDOWS ? '' : 'bin') : path.join(modules, '.bin')
  const link = path.join(bin, IS_WINDOWS ? `${name}.cmd` : name)
  assert.ok(fs.existsSync(link), `npm made no ${link}`)
  const setUp = IS_WINDOWS
    ? output(`"${link}" setup --yes`, [], { cwd, env, shell: true })
    : output(link, ['setup', '--yes'], { cwd, env })
  assert.match(await setUp, /Backstep protects/)

  const work = path.join(cwd, 'work.txt')
  /** @type {(lose: () => Promise<unknown>, undo: () => Promise<unknown>) => Promise<void>} */
  const assertUndoes = async (lose, undo) => {
    fs.writeFileSync(work, 'mine\n')
    await lose()
    assert.ok(!fs.existsSync(work), 'the file was not deleted')
    await undo()
    assert.equal(fs.readFileSync(work, 'utf8'), 'mine\n')
  }
  /** @param {string} call */
  const api = (call) => () =>
    output(process.execPath, ['--eval', `require('${name}').${call}`], {
      cwd,
      env: { ...env, NODE_PATH: modules },
    })
  await assertUndoes(api(`protect(() => ${DELETE})`), api('undo()'))

  // What `setup` installed must outlive the package, as it does the cache of npx.
  fs.rmSync(prefix, { recursive: true, maxRetries: 10 })
  /** @param {string[]} args */
  const installed = (args) => () => output(path.join(home, '.backstep/bin/backstep'), args, { cwd, env })
  assert.equal((await installed(['--version'])()).trim(), `${name} ${version}`)
  await assertUndoes(
    installed(['exec', '--', process.execPath, '--eval', DELETE]),
    installed(['undo', '--yes']),
  )
}
