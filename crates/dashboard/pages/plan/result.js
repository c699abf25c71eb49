// How a plan went, where that is more than "done".
/** @import { Plan, Wish } from '../types.js' */
import { h } from '../lib/dom.js'
import { capital } from '../lib/format.js'
import { notice, prose } from '../lib/parts.js'
import { problemList, steps } from './steps.js'

/**
 * @param {Plan} plan
 * @param {Partial<Wish>} wish
 */
export function result(plan, wish) {
  const list = (
    /** @type {'danger' | 'warning'} */ tone,
    /** @type {string} */ title,
    problems = plan.failures,
  ) => problems.length > 0 && notice(tone, title, problemList(problems, plan.project))
  const failed = new Set(plan.failures.map(({ path }) => path))
  const calls = plan.calls.filter(({ server }) => !failed.has(`mcp:${server}`))
  const done = steps({ ...plan, calls, changes: plan.changes.filter(({ path }) => !failed.has(path)) })
  return [
    list('danger', 'These steps failed. Mend the cause, then try again'),
    wish.on_conflict !== 'force' &&
      list('warning', 'Left as they are, because of later changes', plan.conflicts),
    list('warning', 'Left alone, since someone else may have made them', plan.uncertain),
    plan.pushes.some(({ step }) => step === 'left') && notice('warning', 'The remote is left as it is'),
    ...shortfalls(plan),
    ...(done.some(Boolean) ? done : [h('p', {}, 'Nothing was brought back.')]),
  ]
}

/**
 * What no choice can mend.
 * @param {Plan} plan
 */
export function shortfalls(plan) {
  const gaps = plan.gaps.filter((gap) => !gap.harmless)
  const toStart = new Map(
    plan.calls.flatMap(({ server, waits_for }) => (waits_for ? [[server, waits_for]] : [])),
  )
  const waiting = ([server, what] = ['', '']) =>
    notice(
      'warning',
      `Needs ${server}, which is not running`,
      h('p', {}, prose(`${capital(what)}. The calls wait, and are made then, once.`)),
    )
  return [
    ...[...toStart].map(waiting),
    gaps.length > 0 &&
      notice('warning', 'Not covered, so it stays as it is', problemList(gaps, plan.project)),
  ]
}
