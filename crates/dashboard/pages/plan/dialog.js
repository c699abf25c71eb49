// Every undo, redo and restore: show the plan, take the person's choices, apply it, and say how it went.
/** @import { Plan, Wish } from '../types.js' */
import { send } from '../lib/api.js'
import { openDialog } from '../lib/dialog.js'
import { fill, h } from '../lib/dom.js'
import { capital } from '../lib/format.js'
import { beat, live } from '../lib/live.js'
import { busy, button, failure, toast } from '../lib/parts.js'
import { questions } from './questions.js'
import { result } from './result.js'
import { steps, subject } from './steps.js'

const DONE = { undo: 'Undone', redo: 'Redone', restore: 'Restored' }

/**
 * @param {Wish} wish
 * @param {string} [part] The name of the one file or table that is meant.
 */
export function review(wish, part) {
  const verb = capital(wish.operation)
  const [body, foot] = [h('div', 'dialog-body stack'), h('footer')]
  const title = `${verb}${part ? ` ${part}` : ''}?`
  const { dialog, heading, close } = openDialog(title, body, foot)
  const leave = (/** @type {string} */ label) => button(label, () => dialog.close())
  let isApplying = false

  /** @param {string} text */
  function wait(text) {
    const line = busy(text)
    const follow = () => {
      if (!line.isConnected) live.removeEventListener('pulse', follow)
      else line.lastChild?.replaceWith(live.pulse.progress ?? text)
    }
    live.addEventListener('pulse', follow)
    fill(foot, line, !isApplying && leave('Cancel'))
  }

  /** @param {unknown} error */
  function fail(error) {
    fill(body, failure(error))
    fill(
      foot,
      h('p'),
      leave('Close'),
      button('Show the plan again', () => choose({}), { style: 'primary' }),
    )
    dialog.focus()
  }

  /** @param {Partial<Wish>} choice */
  async function choose(choice) {
    wish = { ...wish, ...choice }
    const asked = wish
    fill(heading, title)
    wait('Comparing with the present')
    try {
      const plan = await send('POST', 'plan', asked)
      if (asked === wish) show(plan)
    } catch (error) {
      if (asked === wish) fail(error)
    }
  }

  /** @param {Plan} plan */
  function show(plan) {
    const isForced =
      (wish.on_conflict === 'force' && plan.conflicts.length > 0) ||
      plan.pushes.some(({ step }) => step === 'force')
    const confirm = button(isForced ? `Overwrite and ${wish.operation}` : verb, () => apply(plan), {
      style: isForced ? 'danger' : 'primary',
    })
    confirm.disabled = plan.outcome !== 'ready'
    fill(body, subject(plan), questions(plan, wish, choose), steps(plan))
    const isEmpty = plan.outcome === 'nothing'
    const hint = confirm.disabled
      ? 'Choose what to do about the conflicts.'
      : 'Whatever this replaces is saved first.'
    fill(foot, h('p', 'hint', !isEmpty && hint), leave(isEmpty ? 'Close' : 'Cancel'), !isEmpty && confirm)
    // Enter confirms a plan that asks nothing. One that overwrites must be reached for.
    if (!body.contains(document.activeElement)) (confirm.disabled || isForced ? dialog : confirm).focus()
  }

  /** @param {Plan} shown */
  async function apply(shown) {
    isApplying = close.disabled = body.inert = true
    wait('Working')
    const plan = await send('POST', 'apply', { ...wish, expect: shown.token }).catch(fail)
    isApplying = close.disabled = body.inert = false
    beat()
    if (plan) conclude(plan)
  }

  /** @param {Plan} plan */
  function conclude(plan) {
    // Something changed after the plan was shown, and nothing was done.
    if (plan.outcome === 'conflict' || plan.outcome === 'nothing') return show(plan)
    const [id, isRemote] = [plan.id, plan.pushes.some(({ step }) => step !== 'left')]
    if (plan.outcome === 'done' && id && !isRemote) {
      dialog.close()
      const operation = wish.operation === 'undo' ? 'redo' : 'undo'
      const back = button(capital(operation), () => review({ operation, id }), { style: 'small' })
      return toast('full', DONE[wish.operation]).append(back)
    }
    const finish = leave('Close')
    fill(heading, plan.outcome === 'done' ? DONE[wish.operation] : 'Done in part')
    fill(body, result(plan, wish))
    fill(foot, h('p'), finish)
    if (!dialog.open) toast('failed', `The ${wish.operation} was done in part. Its entry says what changed.`)
    finish.focus()
  }

  dialog.addEventListener('cancel', (event) => isApplying && event.preventDefault())
  choose({})
}

/** @param {'resume' | 'abort'} way What to do with an undo that was cut short. */
export async function recover(way) {
  /** @type {Plan} */
  const plan = await send('POST', way).finally(beat)
  if (plan.outcome === 'done')
    toast('full', way === 'resume' ? 'The undo is finished' : 'The undo is reversed')
  else openDialog('Done in part', h('div', 'dialog-body stack', result(plan, {})))
}
