// The way into the addon, which takes and gives JSON. See crates/node.
const path = require('node:path')
const { BackstepError } = require('../error.cjs')
const { nativePath } = require('../native.cjs')

/**
 * @typedef {(call: string) => Promise<string>} Method
 * @typedef {'log' | 'show' | 'diff' | 'snapshot' | 'plan' | 'undo' | 'redo' | 'restore'} HistoryName
 * @typedef {'policy' | 'setPolicy' | 'setPreset' | 'approvals' | 'approve' | 'deny' | 'vet'} PolicyName
 * @typedef {'startSession' | 'prompt' | 'beginTool' | 'finishTool' | 'endSession'} SessionName
 * @typedef {HistoryName | PolicyName | SessionName} Name
 * @typedef {Record<'beginFunction' | 'beginProgram' | 'finish', Method>} Protection
 * @typedef {Record<Name, Method> & { Protection: new () => Protection }} Addon
 */

/** @type {Addon | undefined} */
let loaded

/** Loaded at the first call, so that a missing build rejects a promise instead of breaking an import. */
function addon() {
  loaded ??= load(nativePath('backstep.node'))
  return loaded
}

/**
 * @param {string} file
 * @returns {Addon}
 */
function load(file) {
  try {
    return require(file)
  } catch (cause) {
    throw new BackstepError('not_built', `cannot load ${file} (${cause}). Build Backstep on this machine.`, {
      cause,
    })
  }
}

/**
 * Fills in what only JS knows: the working directory and the environment.
 * @param {import('../api.cjs').Place} [given]
 * @param {object} [args]
 */
function callOf(given = {}, args) {
  if (!isObject(given)) throw new BackstepError('usage', 'options: expected an object')
  const { cwd = '.', env = process.env, ...options } = given
  if (typeof cwd !== 'string') throw new BackstepError('usage', 'options.cwd: expected a string')
  if (!isObject(env)) throw new BackstepError('usage', 'options.env: expected an object')
  return { cwd: absolute(cwd), executable: nativePath('backstep'), env, options, arguments: args ?? null }
}

/** @param {unknown} value */
function isObject(value) {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** @param {string} cwd */
function absolute(cwd) {
  try {
    return path.resolve(cwd)
  } catch (cause) {
    throw new BackstepError('usage', 'the working directory is gone; give an absolute `cwd`', { cause })
  }
}

/**
 * @template {string} Key
 * @param {Record<Key, Method>} target
 * @param {Key} method
 * @param {object} input
 */
async function send(target, method, input) {
  const { value, error } = JSON.parse(await target[method](encode(input)))
  if (error) throw new BackstepError(error.code, error.message)
  return value
}

/** @param {object} input */
function encode(input) {
  try {
    // A model's text may be cut inside an emoji. Node mends a file's name in the same way.
    return JSON.stringify(input, (_, value) => (typeof value === 'string' ? value.toWellFormed() : value))
  } catch (cause) {
    throw new BackstepError('usage', `options must be plain data (${cause})`, { cause })
  }
}

/**
 * A gap in protection must be seen even by a caller that ignores the result.
 * @param {string[]} notices
 */
function warn(notices) {
  for (const notice of notices) process.emitWarning(notice, 'BackstepWarning')
  return notices
}

module.exports = { addon, callOf, send, warn }
