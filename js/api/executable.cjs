// Runs the executable with `--json`, for the commands that act on the machine rather than on one run.
const { spawn } = require('node:child_process')
const { BackstepError } = require('../error.cjs')
const { addon, callOf, send, warn } = require('./addon.cjs')

/**
 * @typedef {'boolean' | 'string' | 'number' | 'strings'} Type
 * @typedef {object} Command
 * @property {string[]} words
 * @property {Record<string, Type | [flag: string, Type]>} [flags] By option. `dryRun` is `--dry-run` unless it says.
 * @property {Record<string, unknown>} [values] Positional, by their names in the API. Each must be a string.
 * @property {string} [input]
 */

/** @type {Record<Type, (value: unknown) => boolean>} */
const IS = {
  boolean: (value) => typeof value === 'boolean',
  string: (value) => typeof value === 'string' && !value.includes('\0'),
  number: Number.isFinite,
  strings: (value) => Array.isArray(value) && value.length > 0 && value.every(IS.string),
}

/**
 * @param {string} name
 * @param {unknown} value
 * @param {Type} type
 */
function expect(name, value, type) {
  const wanted = type === 'strings' ? 'one or more strings in an array' : `a ${type}`
  if (!IS[type](value)) throw new BackstepError('usage', `${name}: expected ${wanted}`)
}

/**
 * @param {Command} command
 * @param {object} options
 */
function argumentsOf({ words, flags = {}, values = {} }, options) {
  const args = [...words, '--json']
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue
    if (!Object.hasOwn(flags, name)) throw new BackstepError('usage', `options: unknown field \`${name}\``)
    const known = flags[name]
    const [flag, type] = Array.isArray(known) ? known : [name.replace(/[A-Z]/g, '-$&').toLowerCase(), known]
    expect(`options.${name}`, value, type)
    if (value === true) args.push(`--${flag}`)
    else if (value !== false) args.push(...[value].flat().map((one) => `--${flag}=${one}`))
  }
  for (const [name, value] of Object.entries(values)) expect(name, value, 'string')
  return [...args, '--', ...Object.values(values).map(String)]
}

/**
 * Starts the command, unless only a person may give it and this is an agent's script. `report` is what it has
 * printed by its end, whatever its status: a failed check is a result.
 * @param {Command} command
 * @param {import('../api.cjs').Place} [given]
 */
async function start(command, given) {
  const call = callOf(given)
  const args = argumentsOf(command, call.options)
  await send(addon(), 'vet', { ...call, options: {}, arguments: { args } })
  const env = { ...call.env, NO_COLOR: '1' }
  const child = spawn(call.executable, args, { cwd: call.cwd, env, windowsHide: true })
  const report = finished(child).then(read, (cause) => {
    throw new BackstepError('not_built', `cannot run ${call.executable} (${cause.message})`, { cause })
  })
  // If it is not reading, what it prints says why.
  child.stdin.on('error', () => {}).end(command.input)
  return { child, report }
}

/** @param {Awaited<ReturnType<typeof finished>>} end */
function read({ status, signal, stdout, stderr }) {
  let report
  try {
    report = JSON.parse(stdout)
  } catch {
    const message = stderr
      .replace(/^error: /, '')
      .split('\n\n')[0]
      .trim()
    throw new BackstepError(status === 2 ? 'usage' : 'failed', message || `it ended with ${signal ?? status}`)
  }
  if (status !== 0 && report.error) throw new BackstepError(report.code, report.error)
  warn(stderr.split('\n').flatMap((line) => line.replace(/^backstep: /, '') || []))
  return report
}

/**
 * @param {Command} command
 * @param {import('../api.cjs').Place} [given]
 */
const run = async (command, given) => (await start(command, given)).report

/**
 * @param {import('node:child_process').ChildProcess} child
 * @returns {Promise<Omit<import('../api.cjs').Executed, 'action' | 'notices'>>}
 */
function finished(child) {
  return new Promise((resolve, reject) => {
    const output = { stdout: '', stderr: '' }
    for (const stream of /** @type {const} */ (['stdout', 'stderr'])) {
      child[stream]?.setEncoding('utf8').on('data', (text) => {
        output[stream] += text
      })
    }
    child.on('error', reject)
    child.on('close', (status, signal) => resolve({ status, signal, ...output }))
  })
}

module.exports = { expect, finished, run, start }
