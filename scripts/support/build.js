// Compiles the executable and the addon, and puts them where the loader looks.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { fileName, platformName } from '../../js/native.cjs'
import { fail, isInstalled, repository } from './run.js'

/** Every cargo command takes these, so that they all share one compiled dependency tree. */
export const CARGO_FLAGS = ['--locked', '--workspace']

/**
 * Builds into `native/<platform>/`, and gives the path of the executable that cargo made.
 * @param {{ withTests?: boolean }} [options] A build that tests will follow is not optimised. It includes the
 *   tests from the start, since development dependencies switch on features of the others.
 */
export function build({ withTests = false } = {}) {
  if (!isInstalled('cargo')) {
    fail('building Backstep needs Rust, and `cargo` is not on PATH. Install it from https://rustup.rs.')
  }
  const artifacts = compile(withTests ? ['--lib', '--bins', '--tests'] : ['--release'])
  const executable = artifacts.find(({ target, executable }) => target.name === 'backstep' && executable)
  const addon = artifacts.find(({ target }) => target.name === 'backstep_node')
  if (!executable || !addon) fail('cargo did not report the executable and the addon. Run `cargo build`.')
  install(executable.filenames[0], 'backstep')
  install(addon.filenames[0], 'backstep.node')
  return executable.filenames[0]
}

/**
 * Cargo says where its output went, which its configuration may have moved.
 * @param {string[]} targets
 * @returns {{ target: { name: string }, executable: string | null, filenames: string[] }[]}
 */
function compile(targets) {
  const args = ['build', ...CARGO_FLAGS, ...targets, '--message-format=json-render-diagnostics']
  const { status, stdout } = spawnSync('cargo', args, {
    cwd: repository,
    stdio: ['ignore', 'pipe', 'inherit'],
    encoding: 'utf8',
    maxBuffer: 1 << 28,
  })
  if (status !== 0) fail('the build failed. It needs a current Rust (`rustup update`) and a C compiler.')
  return stdout
    .split('\n')
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line))
    .filter((message) => message.reason === 'compiler-artifact' && !message.profile.test)
}

/**
 * By rename, since the old file may be running or mapped.
 * @param {string} source
 * @param {'backstep' | 'backstep.node'} name
 */
function install(source, name) {
  const destination = path.join(repository, 'native', platformName(), fileName(name, platformName()))
  const temporary = `${destination}.${process.pid}`
  fs.mkdirSync(path.dirname(destination), { recursive: true })
  fs.copyFileSync(source, temporary)
  // npm installs the mode that it packed.
  fs.chmodSync(temporary, 0o755)
  fs.renameSync(temporary, destination)
}
