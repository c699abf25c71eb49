// What a call would do, in the words that rules use.
/** @import { Deed } from '../types.js' */
import { tag } from '../activity/marks.js'
import { h } from '../lib/dom.js'
import { capital, short } from '../lib/format.js'

export const TONES = { allow: 'good', ask: 'warning', deny: 'danger' }

/** @param {{ deeds: Deed[], more_deeds: number }} call */
export const deedList = ({ deeds, more_deeds }) =>
  h('ul', 'deeds', deeds.map(line), more_deeds > 0 && h('li', 'hint', `and ${more_deeds} more`))

/** @param {Deed} deed */
const line = ({ operation, resource, target, undoable }) =>
  h(
    'li',
    {},
    h('span', 'kind', `${capital(resource)} · ${operation}`),
    target && h('code', {}, short(target)),
    !undoable && tag('no undo', 'danger'),
  )
