// The npm package as people get it: from a tarball, a checkout or a git URL.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { after, test } from 'node:test'
import { fileName, platformName } from '../../js/native.cjs'
import { readJson } from '../../scripts/support/run.js'
import { copyBuild, machineWithoutRust, script } from '../support/release.js'
import { repository, Sandbox, sandbox } from '../support/sandbox.js'

const launcher = path.join(repository, 'js/launcher.cjs')
const shared = new Sandbox()
after(() => shared.remove())
let tarball

/** Packs what is already built, once. Some versions of npm run `prepare` despite `--ignore-scripts`, hence the copy. */
function pack() {
  if (tarball) return tarball
  for (const name of ['js', 'LICENSE', 'package.json']) {
    fs.cpSync(path.join(repository, name), shared.path(name), { recursive: true })
  }
  copyBuild(shared, shared.path('native'))
  shared.write({ 'scripts/prepare.js': '' })
  const [{ filename }] = Object.values(JSON.parse(shared.sh('npm pack --json --offline').stdout))
  tarball = shared.path(filename)
  return tarball
}

/** Setup has installed an executable of its own, which undoes a loss. */
function assertSetUp(box) {
  assert.match(box.read(path.join(box.home, '.claude/settings.json')), /backstep/)
  box.write({ 'work.txt': 'mine\n' })
  box.sh('~/.backstep/bin/backstep exec -- rm work.txt; ~/.backstep/bin/backstep undo --yes')
  assert.equal(box.read('work.txt'), 'mine\n')
}

const USE_API = `node -e "import('backstep').then(({ snapshot }) => snapshot()).then(({ kind }) => console.log(kind))"`

/** Installs it locally and globally, and undoes through the command and the API. */
async function tryInstall(box, source) {
  assert.equal(
    await script(box, 'try-install', [source]),
    `ok  ${source}, locally\nok  ${source}, globally\n`,
  )
}

test('a tarball installs without Rust', (t) => tryInstall(machineWithoutRust(t), pack()))

test('npx runs setup straight from a tarball, and its cache may then go', (t) => {
  const box = machineWithoutRust(t)
  box.sh(`npx --yes --package='${pack()}' backstep setup --yes && rm -r ~/.npm`)
  assertSetUp(box)
})

test('without a build of its own the package uses the platform package, or says what to do', (t) => {
  const box = machineWithoutRust(t)
  const platform = box.path(`node_modules/backstep-${platformName()}`)
  box.sh(`npm install '${pack()}'`)
  assert.ok(box.exists(`node_modules/backstep/${readJson('package.json').types}`))
  fs.renameSync(box.path(`node_modules/backstep/native/${platformName()}`), platform)
  assert.match(box.sh('npx backstep --version').stdout, /^backstep \d/)
  assert.equal(box.sh(USE_API).stdout, 'snapshot\n')

  fs.rmSync(platform, { recursive: true })
  const { status, stderr } = box.sh('npx backstep --version', { check: false })
  assert.equal(status, 1)
  assert.match(stderr, /^error: .*no build for .*npm run build/)
  assert.match(box.sh(USE_API, { check: false }).stderr, /code: 'not_built'/)
})

// A stand-in cargo hands over the finished build, so these test npm's routes without compiling twice.
function checkoutWithBuildDone(t) {
  const box = sandbox(t)
  const checkout = path.join(box.root, 'checkout')
  for (const name of ['js', 'scripts', '.gitignore']) {
    fs.cpSync(path.join(repository, name), path.join(checkout, name), { recursive: true })
  }
  const artifact = (name, file) => {
    const built = path.join(copyBuild(shared, shared.path('native')), file)
    const fields = { target: { name }, profile: {}, executable: built, filenames: [built] }
    return JSON.stringify({ reason: 'compiler-artifact', ...fields })
  }
  const cargo = path.join(box.root, 'bin/cargo')
  box.write({
    [cargo]: `#!/bin/sh\ncat <<'END'\n${artifact('backstep', 'backstep')}\n${artifact('backstep_node', 'backstep.node')}\nEND\n`,
    [path.join(checkout, 'package.json')]: JSON.stringify({
      ...readJson('package.json'),
      devDependencies: {},
    }),
    'package.json': '{ "private": true }',
  })
  fs.chmodSync(cargo, 0o755)
  box.env.PATH = `${path.dirname(cargo)}${path.delimiter}${box.env.PATH}`
  Object.assign(box.env, { npm_config_offline: 'true', npm_config_update_notifier: 'false' })
  box.sh('git init -q && git add . && git commit -qm source', { cwd: checkout })
  return { box, checkout }
}

const ROUTES = {
  'npx in a fresh checkout': (checkout) => `cd '${checkout}' && npx backstep setup --yes`,
  'npx with a git URL': (checkout) => `npx --yes 'git+file://${checkout}' setup --yes`,
  'a global install from a git URL, twice': (checkout) =>
    `for _ in 1 2; do npm install -g --prefix ~/global 'git+file://${checkout}'; done; ~/global/bin/backstep setup --yes`,
}

test('a git URL builds and installs', (t) => {
  const { box, checkout } = checkoutWithBuildDone(t)
  return tryInstall(box, `git+file://${checkout}`)
})

for (const [route, commands] of Object.entries(ROUTES)) {
  test(`${route} builds and sets up`, (t) => {
    const { box, checkout } = checkoutWithBuildDone(t)
    box.sh(commands(checkout))
    assertSetUp(box)
  })
}

test('the launcher passes on streams, arguments and the exit status', (t) => {
  const box = sandbox(t)
  const code = 'cat; echo "$1" >&2; exit 9'
  const done = box.run(launcher, ['exec', '--', 'sh', '-c', code, 'sh', 'a  $b'], { input: 'in' })
  assert.deepEqual(done, { status: 9, signal: null, stdout: 'in', stderr: 'a  $b\n' })
})

test('the launcher passes on signals, and dies of the one that ends the executable', async (t) => {
  const box = sandbox(t)
  const start = (code) =>
    spawn(launcher, ['exec', '--', 'sh', '-c', code], { cwd: box.project, env: box.env })

  const trapping = start('trap "exit 5" TERM; echo ready; for _ in $(seq 600); do sleep 0.1; done')
  await once(trapping.stdout, 'data')
  trapping.kill('SIGTERM')
  assert.deepEqual(await once(trapping, 'exit'), [5, null])

  assert.deepEqual(await once(start('kill -KILL $PPID'), 'exit'), [null, 'SIGKILL'])
})

test('the demo loses work, brings it back and leaves nothing behind', (t) => {
  const box = sandbox(t)
  const before = box.manifest(box.root)
  const { status, stdout, stderr } = box.run(process.execPath, [
    path.join(repository, 'scripts/demo/main.js'),
  ])
  assert.equal(status, 0, stderr)
  assert.match(stdout, /Removing \.env[\s\S]*It is all back/)
  assert.deepEqual(box.manifest(box.root), before)
})

test('the manifests agree on the version, and the lock file names no registry', (t) => {
  const { version } = readJson('package.json')
  assert.equal(sandbox(t).run(launcher, ['--version']).stdout, `backstep ${version}\n`)
  for (const platform of fs.readdirSync(path.join(repository, 'npm'))) {
    const manifest = readJson(`npm/${platform}/package.json`)
    assert.deepEqual([manifest.name, manifest.version], [`backstep-${platform}`, version])
    assert.deepEqual(
      manifest.files,
      ['backstep', 'backstep.node'].map((name) => fileName(name, platform)),
    )
  }
  assert.doesNotMatch(JSON.stringify(readJson('package-lock.json')), /"resolved"/)
})
