// A table's changed rows.
/** @import { Row } from '../types.js' */
import { h } from '../lib/dom.js'
import { count } from '../lib/format.js'
import { button } from '../lib/parts.js'

const FIRST = 6

/** @param {Row[]} all */
export function rows(all) {
  const cells = all.flatMap(({ before, after }) => [...(before ?? []), ...(after ?? [])])
  const columns = [...new Set(cells.map(({ column }) => column))]
  const draw = (/** @type {Row} */ row) => line(row, columns)
  const rest = all.length > FIRST + 2 ? all.slice(FIRST) : []
  const body = h('tbody', {}, all.slice(0, all.length - rest.length).map(draw))
  const expand = () => {
    body.append(...rest.map(draw))
    more.remove()
  }
  const more = button(`Show ${count(rest.length, 'more row')}`, expand, { style: 'quiet small rest' })
  const names = columns.map((column) => h('th', { scope: 'col' }, column))
  const table = h('table', {}, h('thead', {}, h('tr', {}, h('td', 'sign'), names)), body)
  return h('div', {}, h('div', { class: 'rows', tabindex: 0 }, table), rest.length > 0 && more)
}

/**
 * A changed row has its key and the columns that differ. Its other cells stay empty.
 * @param {Row} row
 * @param {string[]} columns
 */
function line({ before, after }, columns) {
  const [kind, sign] = before && after ? ['edited', '~'] : before ? ['removed', '−'] : ['inserted', '+']
  const shown = (/** @type {string | null} */ value) => (value === null ? h('i', {}, 'NULL') : value)
  const cell = (/** @type {string} */ name) => {
    const [old, now] = [before, after].map((side) => side?.find(({ column }) => column === name))
    const either = old ?? now
    if (kind !== 'edited' || old?.value === now?.value) return h('td', {}, either && shown(either.value))
    return h(
      'td',
      {},
      old && h('del', {}, shown(old.value)),
      old && now && ' ',
      now && h('ins', {}, shown(now.value)),
    )
  }
  return h('tr', kind, h('td', 'sign', sign), columns.map(cell))
}
