// A unified diff, with line numbers and the changed part of a line marked.
import { h } from '../lib/dom.js'
import { count } from '../lib/format.js'
import { button } from '../lib/parts.js'

/** Lines at first, and with each press for more. A whole new or deleted file gets fewer. */
const [FIRST, FIRST_OF_WHOLE, MORE] = [80, 10, 2000]
/** A minified file is one line. */
const LONGEST = 2000

/** @typedef {{ kind: string, text: string, old?: number, now?: number, twin?: string }} Line */

/** @param {string} text */
export function patch(text) {
  const lines = parse(text)
  const [hasOld, hasNew] = [lines.some((line) => line.old), lines.some((line) => line.now)]
  const isWhole = hasOld !== hasNew && lines.filter((line) => line.kind === 'hunk').length === 1
  const rest = isWhole ? lines.slice(1) : lines
  const element = h('div', 'patch')
  const draw = (/** @type {Line} */ line) =>
    h(
      'div',
      `line ${line.kind}`,
      hasOld && h('span', 'place', line.old),
      hasNew && h('span', 'place', line.now),
      h('span', 'sign', { removed: '−', inserted: '+' }[line.kind]),
      h('span', 'text', marked(line)),
    )
  const add = (/** @type {number} */ most) => {
    element.append(...rest.splice(0, rest.length < most + 5 ? rest.length : most).map(draw))
    if (rest.length === 0) return
    const next = () => {
      more.remove()
      add(MORE)
    }
    const more = button(`Show ${count(rest.length, 'more line')}`, next, { style: 'quiet small rest' })
    element.append(more)
  }
  add(isWhole ? FIRST_OF_WHOLE : FIRST)
  return element
}

/** @param {string} patch */
function parse(patch) {
  const texts = patch.replace(/\n$/, '').split('\n')
  // A line's ending is worth showing only where the endings differ.
  const isMixed =
    new Set(texts.filter((text) => /^[-+ ]/.test(text)).map((text) => text.endsWith('\r'))).size > 1
  let [old, now] = [Number.NaN, Number.NaN]
  /** @type {Line[]} */
  const lines = texts.map((whole) => {
    const text = whole.slice(1).replace(/\r$/, isMixed ? '␍' : '')
    if (whole[0] === '-') return { kind: 'removed', text, old: old++ }
    if (whole[0] === '+') return { kind: 'inserted', text, now: now++ }
    if (whole[0] === ' ') return { kind: 'same', text, old: old++, now: now++ }
    if (whole[0] !== '@') return { kind: 'remark', text: whole.replace(/^\\ /, '') }
    const starts = whole.match(/^@@ -(\d+)\S* \+(\d+)/)
    old = Number(starts?.[1])
    now = Number(starts?.[2])
    return { kind: 'hunk', text: whole }
  })
  pair(lines)
  return lines
}

/**
 * Where as many lines came as went, each is taken for an edit of its counterpart.
 * @param {Line[]} lines
 */
function pair(lines) {
  const kinds = lines.map(({ kind }) => kind[0] + (kind === 'remark' ? '!' : '.')).join('')
  for (const { index, 1: went, 2: came } of kinds.matchAll(/((?:r\.)+)((?:i\.)*)/g)) {
    const [start, length] = [index / 2, went.length / 2]
    for (let at = start; went.length === came.length && at < start + length; at++) {
      lines[at].twin = lines[at + length].text
      lines[at + length].twin = lines[at].text
    }
  }
}

/** @param {Line} line */
function marked({ text, twin }) {
  if (text.length > LONGEST) {
    return [text.slice(0, LONGEST), h('span', 'cut', ` … ${count(text.length - LONGEST, 'more character')}`)]
  }
  if (twin === undefined || twin.length > LONGEST) return text
  const [own, other] = [text, twin].map((line) => line.match(/\w+|./gsu) ?? [])
  const most = Math.min(own.length, other.length)
  let [start, end] = [0, 0]
  while (start < most && own[start] === other[start]) start++
  while (start + end < most && own.at(-1 - end) === other.at(-1 - end)) end++
  const [before, edit, after] = [
    own.slice(0, start),
    own.slice(start, own.length - end),
    own.slice(own.length - end),
  ]
  if ([...before, ...after].join('').trim().length < 3) return text
  return [before.join(''), h('mark', {}, edit.join('')), after.join('')]
}
