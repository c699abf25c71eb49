// Staging a release for every platform, installing it as from the registry, and publishing it to a stand-in.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { platformName } from '../../js/native.cjs'
import { manifestOf, PLATFORMS } from '../../scripts/release/platforms.js'
import { readJson } from '../../scripts/support/run.js'
import { copyBuild, listen, machineWithoutRust, script } from '../support/release.js'
import { sandbox } from '../support/sandbox.js'

const { version } = readJson('package.json')

/** The start of a program for that platform, which is all that staging reads. */
function header(platform) {
  const [os, cpu, libc] = platform.split('-')
  const bytes = Buffer.alloc(128)
  const [start, at, x64, arm64] = {
    linux: ['7f454c46', 18, '3e00', 'b700'],
    darwin: ['cffaedfe', 4, '07000001', '0c000001'],
    win32: ['4d5a', 60, '40000000504500006486'],
  }[os]
  bytes.write(start, 'hex')
  bytes.write(cpu === 'x64' ? x64 : arm64, at, 'hex')
  if (libc === 'gnu') bytes.write('libc.so.6', 100)
  return bytes
}

function standIns(box, platforms) {
  for (const platform of platforms) {
    for (const name of manifestOf(platform).files)
      box.write({ [`native/${platform}/${name}`]: header(platform) })
  }
}

test("a staged release installs with this platform's package alone, and undoes", async (t) => {
  const box = machineWithoutRust(t)
  standIns(
    box,
    PLATFORMS.filter((platform) => platform !== platformName()),
  )
  const built = copyBuild(box, box.path('native'))
  // As after a download from another job.
  for (const name of fs.readdirSync(built)) fs.chmodSync(path.join(built, name), 0o644)
  await script(box, 'stage', [`--tag=v${version}`, '--telemetry=http://127.0.0.1:9/events/'])

  const { manifest } = JSON.parse(box.read('release/packages.json')).at(-1)
  assert.deepEqual(manifest.optionalDependencies, {
    'backstep-darwin-arm64': version,
    'backstep-darwin-x64': version,
    'backstep-linux-arm64-gnu': version,
    'backstep-linux-arm64-musl': version,
    'backstep-linux-x64-gnu': version,
    'backstep-linux-x64-musl': version,
    'backstep-win32-x64': version,
  })
  assert.deepEqual([manifest.scripts, manifest.devDependencies], [undefined, undefined])
  assert.equal(manifest.telemetry, 'http://127.0.0.1:9/events')
  assert.equal(readJson('package.json').telemetry, undefined)
  assert.match(await script(box, 'try-install', ['release']), /ok .*locally\nok .*globally/)
})

test('staging names everything that is wrong, and writes nothing', async (t) => {
  const box = sandbox(t)
  standIns(box, PLATFORMS)
  fs.rmSync(box.path('native/win32-x64/backstep.exe'))
  box.write({
    'native/linux-x64-musl/backstep': header('linux-x64-gnu'),
    'native/darwin-x64/backstep.node': header('darwin-arm64'),
    'native/linux-arm64-gnu/backstep': '',
    'used/mine.txt': 'mine',
  })
  const before = box.manifest()
  const failure = (...args) => script(box, 'stage', args).then(assert.fail, ({ message }) => message)
  const all = await failure('--tag=v99.0.0', '--out=used')
  for (const problem of [
    /--tag has version 99\.0\.0/,
    /backstep\.exe is missing/,
    /musl\/backstep is a build for linux-x64-gnu/,
    /x64\/backstep\.node is a build for darwin-arm64/,
    /gnu\/backstep is not a build/,
    /used is not empty/,
  ]) {
    assert.match(all, problem)
  }
  assert.match(await failure('--only=amiga'), /no platform amiga/)
  assert.match(await failure('--onyl'), /Unknown option[\s\S]*npm run stage/)
  for (const url of ['http://a.invalid', 'https://me:pw@a.invalid', 'https://a.invalid?key=1', 'a.invalid']) {
    assert.match(await failure('--only=darwin-arm64', `--telemetry=${url}`), /takes an https URL/)
  }
  assert.deepEqual(box.manifest(), before)
})

test("publishing puts the main package last, takes up a cut-short run, and stops at someone else's", async (t) => {
  const box = sandbox(t)
  standIns(box, PLATFORMS)
  await script(box, 'stage', [])
  const packages = JSON.parse(box.read('release/packages.json'))
  const held = new Map(packages.map(({ manifest, integrity }) => [`/${manifest.name}`, integrity]))
  const registry = await listen(box, ({ method, url }, response) => {
    if (method === 'PUT') return response.end('{}')
    const name = url.slice(1)
    const versions = { [version]: { name, version, dist: { integrity: held.get(url) } } }
    response.writeHead(held.has(url) ? 200 : 404, { 'cache-control': 'no-store' })
    response.end(JSON.stringify(held.has(url) ? { name, 'dist-tags': { latest: version }, versions } : {}))
  })
  const npmrc = `registry=${registry.url}\nupdate-notifier=false\n${registry.url.slice(5)}/:_authToken=none\n`
  box.write({ [path.join(box.home, '.npmrc')]: npmrc })
  const published = () => registry.requests.filter(({ method }) => method === 'PUT').map(({ url }) => url)

  held.delete('/backstep-win32-x64')
  held.set('/backstep', 'sha512-theirs')
  await assert.rejects(script(box, 'publish', ['release']), /has another backstep@/)
  held.delete('/backstep')
  await script(box, 'publish', ['release'])
  assert.deepEqual(published(), ['/backstep-win32-x64', '/backstep'])
})
