// What a plan takes back, and the steps by which it does.
/** @import { Plan, PlannedChange, Problem } from '../types.js' */
/** @import { Child } from '../lib/dom.js' */
import { h } from '../lib/dom.js'
import { capital, count, short } from '../lib/format.js'
import { icon } from '../lib/icons.js'
import { prose, some } from '../lib/parts.js'

/** @type {Record<string, string>} */
const REMARKS = { merge: 'keeps the later edit', reset: 'mode, owner or time' }

/** @param {Plan} plan */
export function subject(plan) {
  if (plan.reason) return h('p', {}, prose(`Nothing to ${plan.operation}: ${plan.reason}.`))
  const asked = plan.actions.filter((action) => !action.taken_along)
  if (asked.length === 0) return h('p', 'subject', `In ${short(plan.project)}`)
  const prompt = plan.runs.find((run) => run.id === asked[0].run)?.prompt
  if (asked.length === 1) return h('p', 'subject', h('span', 'mono', short(asked[0].summary, plan.project)))
  return h('p', 'subject', prompt && h('span', {}, prompt), h('span', 'hint', count(asked.length, 'action')))
}

/**
 * @param {Plan['actions']} actions
 * @param {string} project
 */
export const actionList = (actions, project) =>
  some(
    h('ul', 'lines'),
    actions,
    ({ tool, summary }) => h('li', {}, `${tool} `, h('code', {}, short(summary, project))),
    5,
  )

/**
 * @param {(Problem | Plan['gaps'][number])[]} problems
 * @param {string} project
 */
export function problemList(problems, project) {
  const line = (/** @type {(typeof problems)[number]} */ { path, reason }) =>
    h('li', {}, path && [h('code', {}, short(path, project)), ' '], prose(reason))
  return some(h('ul'), problems, line, 5)
}

/** @param {Plan} plan */
export function steps(plan) {
  const file = (/** @type {ReturnType<typeof folded>[number]} */ { path, kind, step: verb, files }) =>
    step(
      verb,
      short(path, plan.project) + (kind === 'folder' ? '/' : ''),
      files ? count(files, 'file') : REMARKS[verb],
    )
  const calls = [
    ...plan.calls.map((call) =>
      step('call', call.text, call.waits_for ? `waits for ${call.server}` : call.server),
    ),
    ...plan.withdrawn.map((text) => step('cancel', text)),
  ]
  const pushes = plan.pushes.filter((push) => push.step !== 'left')
  return [
    plan.databases.map(({ database, summary, values, sql }) =>
      group('database', database, summary, (line) => step('', line), [
        more('Some of the values', values),
        more('SQL', sql),
      ]),
    ),
    group('file', 'Files', folded(plan.changes), file),
    group('git', 'Git', plan.git, (line) => step('', line)),
    group('call', 'MCP calls', calls, (line) => line),
    group('push', 'On the remote', pushes, (push) => step(push.step, [push.text, ...push.notes].join('\n'))),
  ].flat()
}

/**
 * @template T
 * @param {import('../lib/icons.js').IconName} picture
 * @param {string} title
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} draw
 * @param {Child} [extra]
 */
const group = (picture, title, items, draw, extra) =>
  items.length > 0 &&
  h('section', 'box steps', h('h3', {}, icon(picture), title), some(h('ul'), items, draw, 8), extra)

/**
 * @param {string} verb
 * @param {string} text
 * @param {string} [remark]
 */
const step = (verb, text, remark) =>
  h(
    'li',
    {},
    verb && h('span', `verb ${verb}`, capital(verb)),
    h('span', 'mono', text),
    h('span', 'hint', remark),
  )

/**
 * @param {string} title
 * @param {string[]} lines
 */
const more = (title, lines) =>
  lines.length > 0 &&
  h('details', {}, h('summary', {}, icon('forward'), title), h('pre', {}, lines.join('\n')))

/**
 * A folder that comes or goes stands for its contents.
 * @param {PlannedChange[]} changes
 */
function folded(changes) {
  /** @type {(PlannedChange & { files: number })[]} */
  const lines = []
  for (const change of changes) {
    const last = lines.at(-1)
    const isWhole = last?.step === change.step && ['restore', 'remove'].includes(change.step)
    if (isWhole && change.path.startsWith(`${last.path}/`)) last.files += change.kind === 'folder' ? 0 : 1
    else lines.push({ ...change, files: 0 })
  }
  return lines
}
