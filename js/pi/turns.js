// Pi's session as Backstep sees it: a turn is one of the user's messages, and all that followed it.
/** @import { Context, Entry, Message } from './host.js' */
import { createHash } from 'node:crypto'
import { Link } from '../extension/link.js'

export const link = new Link('pi')

/** @param {Context} context */
export const sessionOf = (context) => ({ id: context.sessionManager.getSessionId(), cwd: context.cwd })

/**
 * A message has no entry yet when it is announced, so its id is made from what stays the same, even in a fork.
 * @param {Message} message
 */
export function turnOf({ content, timestamp }) {
  const prompt = typeof content === 'string' ? content : content.map(({ text }) => text ?? '').join('')
  return { prompt, id: `${timestamp}-${createHash('sha256').update(prompt).digest('hex').slice(0, 8)}` }
}

/**
 * Newest first.
 * @param {Entry[]} entries
 */
export const turnsIn = (entries) =>
  entries
    .flatMap(({ id, message }) => (message?.role === 'user' ? [{ ...turnOf(message), entry: id }] : []))
    .reverse()

/**
 * The turns from the newest to the one that `/undo-list` gives this number.
 * @param {Context} context
 * @param {string} [number]
 */
export function turnsBackTo(context, number = '1') {
  const turns = turnsIn(context.sessionManager.getBranch())
  if (turns.length === 0) throw new Error('this conversation has no turn yet')
  if (!/^[1-9]\d*$/.test(number) || Number(number) > turns.length) {
    throw new Error(`give a turn from 1 to ${turns.length}, as /undo-list numbers them`)
  }
  return turns.slice(0, Number(number))
}

/**
 * @param {Context} context
 * @param {string | undefined} text
 * @param {'info' | 'warning' | 'error'} [type]
 */
export function tell(context, text, type = 'info') {
  if (!text) return
  if (context.hasUI) context.ui.notify(text, type)
  else console.error(text)
}

/**
 * A list and not Pi's own confirmation, so that Enter alone means no.
 * @param {Context} context
 * @param {string} question
 * @param {string} yes
 */
export async function agrees(context, question, yes) {
  return context.hasUI && (await context.ui.select(question, ['No', yes], { signal: context.signal })) === yes
}
