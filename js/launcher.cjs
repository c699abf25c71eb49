#!/usr/bin/env node
// The `backstep` command of the npm package: the native executable, with its streams, signals and status.
const { spawn } = require('node:child_process')
const { signals } = require('node:os').constants
const { afterSetup, isSetup } = require('./after-setup.cjs')
const { nativePath } = require('./native.cjs')

/** @type {NodeJS.Signals[]} */
const FORWARDED = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGUSR1', 'SIGUSR2']

function launch() {
  const executable = nativePath('backstep')
  // Listening first leaves no moment at which a signal ends the launcher and not the child.
  // On Windows the console tells the child itself, and `kill` would end it outright.
  for (const signal of FORWARDED) process.on(signal, () => process.platform === 'win32' || child.kill(signal))
  const child = spawn(executable, process.argv.slice(2), { stdio: 'inherit' })
  child.on('error', (cause) => fail(`cannot run ${executable} (${cause.message}). Install Backstep again.`))
  child.on('exit', (status, signal) => {
    // A shell's status, for a signal that does not end Node.
    process.exitCode = signal ? 128 + signals[signal] : (status ?? 1)
    if (status === 0 && isSetup(process.argv.slice(2))) afterSetup(process.env).then(console.error, () => {})
    if (!signal) return
    process.removeAllListeners(signal)
    process.kill(process.pid, signal)
  })
}

/** @param {string} message */
function fail(message) {
  console.error(`error: ${message}`)
  process.exit(1)
}

try {
  launch()
} catch (error) {
  fail(error instanceof Error ? error.message : String(error))
}
