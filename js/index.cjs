// The JS API, documented in api.d.cts. One CommonJS module serves `import` too, so both share one error class.
const { addon, callOf, send } = require('./addon.cjs')
const { BackstepError } = require('./error.cjs')
const { exec, protect } = require('./protect.cjs')

/** @typedef {typeof import('./api.cjs')} Api */

/** @type {Api['log']} */
const log = async (options) => send(addon(), 'log', callOf(options))

/** @type {Api['show']} */
const show = async (id, options) => send(addon(), 'show', callOf(options, { id }))

/** @type {Api['diff']} */
const diff = async (options) => send(addon(), 'diff', callOf(options))

/** @type {Api['plan']} */
const plan = async (options) => send(addon(), 'plan', callOf(options))

/** @type {Api['undo']} */
const undo = async (options) => send(addon(), 'undo', callOf(options))

/** @type {Api['redo']} */
const redo = async (options) => send(addon(), 'redo', callOf(options))

/** @type {Api['snapshot']} */
const snapshot = async (options) => send(addon(), 'snapshot', callOf(options))

/** @type {Api['restore']} */
const restore = async (id, options) => send(addon(), 'restore', callOf(options, { id }))

// Node finds the names for `import` by reading this literal.
module.exports = { BackstepError, diff, exec, log, plan, protect, redo, restore, show, snapshot, undo }
