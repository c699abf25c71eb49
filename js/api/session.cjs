// An agent's conversation, told to the addon as hooks would tell it.
const { randomUUID } = require('node:crypto')
const { BackstepError } = require('../error.cjs')
const { addon, callOf, send, warn } = require('./addon.cjs')

/** @typedef {import('../api.cjs').Session} Session */

/** @type {typeof import('../api.cjs').session} */
async function session(given) {
  const { options: all, ...place } = callOf(given)
  const { id = randomUUID(), ask, ...rest } = /** @type {import('../api.cjs').SessionOptions} */ (all)
  if (ask !== undefined && typeof ask !== 'function') {
    throw new BackstepError('usage', 'options.ask: expected a function')
  }

  /**
   * @param {import('./addon.cjs').SessionName} name
   * @param {object} [args]
   */
  async function tell(name, args) {
    const answer = await send(addon(), name, { ...place, options: { ...rest, id }, arguments: args ?? null })
    warn(answer.notices)
    return answer
  }

  /** @type {Session['prompt']} */
  async function prompt(text) {
    const { notices, context } = await tell('prompt', { text })
    return { notices, context }
  }

  /** @type {Session['call']} */
  async function call(tool, work) {
    if (typeof work !== 'function')
      throw new BackstepError('usage', 'call takes the function that runs the tool')
    const key = randomUUID()
    let before = await tell('beginTool', { key, tool })
    // A yes lapses if the tool's files change meanwhile, and then the question comes again.
    while (before.question && (await ask?.(before.question.message)) === true) {
      before = await tell('beginTool', { key, tool, agreed: before.question.token })
    }
    if (before.refusal) throw new BackstepError('denied', before.refusal)
    let value
    try {
      value = await work()
    } catch (error) {
      await tell('finishTool', { key, threw: true })
      throw error
    }
    const { action, notices, context } = await tell('finishTool', { key, threw: false })
    return {
      value,
      action,
      notices: [...before.notices, ...notices],
      context: [...before.context, ...context],
    }
  }

  await tell('startSession')
  return { id, prompt, call, end: async () => void (await tell('endSession')) }
}

module.exports = { session }
