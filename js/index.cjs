// The JS API, documented in api.d.cts. One CommonJS module serves `import` too, so both share one error class.
const { addon, callOf, send } = require('./api/addon.cjs')
const { exec, protect } = require('./api/protect.cjs')
const { session } = require('./api/session.cjs')
const { BackstepError } = require('./error.cjs')
const { nativePath } = require('./native.cjs')

/** @typedef {typeof import('./api.cjs')} Api */

/**
 * An id that is given as undefined is a lookup that failed, and must not come to mean the newest run.
 * @param {import('./api.cjs').Place} [given]
 */
function choiceOf(given) {
  const call = callOf(given)
  for (const [name, value] of Object.entries(call.options)) {
    if (value === undefined && ['id', 'session', 'inSession'].includes(name)) {
      throw new BackstepError('usage', `options.${name} is undefined; leave it out to take the newest run`)
    }
  }
  return call
}

/** @type {Api['log']} */
const log = async (options) => send(addon(), 'log', callOf(options))

/** @type {Api['show']} */
const show = async (id, options) => send(addon(), 'show', callOf(options, { id }))

/** @type {Api['diff']} */
const diff = async (options) => send(addon(), 'diff', callOf(options))

/** @type {Api['plan']} */
const plan = async (options) => send(addon(), 'plan', choiceOf(options))

/** @type {Api['undo']} */
const undo = async (options) => send(addon(), 'undo', choiceOf(options))

/** @type {Api['redo']} */
const redo = async (options) => send(addon(), 'redo', choiceOf(options))

/** @type {Api['snapshot']} */
const snapshot = async (options) => send(addon(), 'snapshot', callOf(options))

/** @type {Api['restore']} */
const restore = async (id, options) => send(addon(), 'restore', callOf(options, { id }))

/** @type {Api['policy']} */
const policy = async (options) => send(addon(), 'policy', callOf(options))

/** @type {Api['setPolicy']} */
const setPolicy = async (policy, options) => send(addon(), 'setPolicy', callOf(options, { policy }))

/** @type {Api['setPreset']} */
const setPreset = async (preset, options) => send(addon(), 'setPreset', callOf(options, { preset }))

/** @type {Api['approvals']} */
const approvals = async (options) => send(addon(), 'approvals', callOf(options))

/** @type {Api['approve']} */
const approve = async (id, options) => send(addon(), 'approve', callOf(options, { id }))

/** @type {Api['deny']} */
const deny = async (id, options) => send(addon(), 'deny', callOf(options, { id }))

/** @type {Api['executable']} */
const executable = async () => nativePath('backstep')

// Node finds the names for `import` by reading this literal, and that of the file which is spread.
module.exports = {
  BackstepError,
  approvals,
  approve,
  deny,
  diff,
  exec,
  executable,
  log,
  plan,
  policy,
  protect,
  redo,
  restore,
  session,
  setPolicy,
  setPreset,
  show,
  snapshot,
  undo,
  ...require('./api/commands.cjs'),
}
