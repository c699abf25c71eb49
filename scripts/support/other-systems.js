// Type-checks the workspace for Windows and macOS, from Linux or macOS. Nothing is linked or run.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { CARGO_FLAGS } from './build.js'
import { attempt, isInstalled, repository } from './run.js'

const TARGETS = ['x86_64-pc-windows-msvc', 'aarch64-apple-darwin']
/** A version of which conda-forge has the standard library for both. */
const CONDA_RUST = '1.96.0'
const FOLDER = path.join(repository, 'target/cross')
const NO_COMPILER = path.join(repository, 'scripts/support/no-compiler.sh')

/** @param {string} what */
const askRustc = (what) => spawnSync('rustc', ['--print', what], { encoding: 'utf8' }).stdout?.trim() ?? ''
/** @param {string} root */
const hasTargets = (root) => TARGETS.every((target) => fs.existsSync(path.join(root, 'lib/rustlib', target)))

/** The folder of a Rust that knows the targets: the usual one, or else a second one from conda-forge. */
function findToolchain() {
  const [usual, second] = [askRustc('sysroot'), path.join(FOLDER, 'toolchain')]
  if (!hasTargets(usual) && !hasTargets(second) && isInstalled('micromamba')) {
    const names = ['rust', ...[askRustc('host-tuple'), ...TARGETS].map((target) => `rust-std-${target}`)]
    const options = ['-qy', '-p', second, '--no-deps', '--override-channels', '-c', 'conda-forge']
    attempt('micromamba', ['create', ...options, ...names.map((name) => `${name}=${CONDA_RUST}`)])
  }
  return [usual, second].find(hasTargets)
}

/** Says whether the check passed. */
export function checkOtherSystems() {
  const toolchain = findToolchain()
  if (!toolchain) {
    console.error(`cannot check for other systems; run \`rustup target add ${TARGETS.join(' ')}\``)
    return false
  }
  const tools = TARGETS.flatMap((target) => [`CC_${target}`, `AR_${target}`])
  const env = {
    ...process.env,
    ...Object.fromEntries(tools.map((name) => [name.replaceAll('-', '_'), NO_COMPILER])),
    PATH: [path.join(toolchain, 'bin'), process.env.PATH].join(path.delimiter),
    // Apart, so that no real build ever meets the empty C libraries.
    CARGO_TARGET_DIR: path.join(FOLDER, 'build'),
  }
  // One run for both builds the macros once.
  return attempt('cargo', ['check', ...CARGO_FLAGS, ...TARGETS.map((target) => `--target=${target}`)], {
    env,
  })
}
