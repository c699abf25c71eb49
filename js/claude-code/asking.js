// Has a call judged and saved for, and puts the policy's question to the person.
import { send } from './core.js'

/** @import { Client } from './client.d.ts' */

let hasPerson = false

/** @param {boolean} isInteractive */
export function notePerson(isInteractive) {
  hasPerson = isInteractive
}

/**
 * Resolves to what the model is told if the call must not run.
 * @param {Client} $
 * @param {object} fields
 * @param {{ aborted: boolean }} signal
 * @returns {Promise<string | undefined>}
 */
export async function admit($, fields, signal) {
  /** @param {{ agreed?: string, holds?: boolean }} backstep_asking */
  const begin = (backstep_asking) => send($, 'PreToolUse', { ...fields, backstep_asking }, signal)
  let answer = await begin({})
  const question = answer.backstep?.question
  if (question) {
    const options = ['Refuse', 'Allow']
    // It fails both when it is dismissed and where no dialog can be shown.
    const choice = await $.ui.ask(question.message, { header: 'Backstep', options }).catch(() => undefined)
    if (choice === 'Allow') answer = await begin({ agreed: question.token })
    else if (choice === undefined && !hasPerson && !signal.aborted) answer = await begin({ holds: true })
    else if (choice && choice !== 'Refuse') return `${question.refusal} The user says: ${choice}`
    else return question.refusal
    // Whatever went wrong since, the call must not slip through without its yes.
    if (answer.hasFailed) return question.refusal
  }
  return answer.hookSpecificOutput?.permissionDecisionReason
}
