// The search box and the filters above the timeline. Their values live in the address.
import { fill, h } from '../lib/dom.js'
import { icon } from '../lib/icons.js'
import { live } from '../lib/live.js'
import { projectOptions, select } from '../lib/parts.js'
import { route } from '../lib/route.js'

/** @type {[string, string][]} */
const SORTS = [
  ['', 'All runs'],
  ['gaps', 'With gaps'],
  ['pinned', 'Pinned'],
]
const TYPING_MS = 120

/** The address's filters, as `/api/runs` takes them. */
export function timelineQuery() {
  const { q = '', project = '', agent = '', show = '' } = route().query
  const [, field = 'q', text] = q.trim().match(/^(?:(path|table):\s*)?(.*)/is) ?? []
  return { project, agent, [field.toLowerCase()]: text, ...(show && { [show]: 'true' }) }
}

/**
 * @param {(query: Record<string, string>) => void} onChange
 * @param {() => void} onLeave The person has finished typing, and wants the results.
 */
export function filters(onChange, onLeave) {
  const change = (/** @type {Record<string, string>} */ values) => onChange({ ...route().query, ...values })
  let [timer, drawn] = [0, '']
  const search = h('input', {
    type: 'search',
    placeholder: 'Search, or path:… or table:…',
    'aria-label': 'Search',
    maxlength: 1000,
    spellcheck: 'false',
    oninput: () => {
      clearTimeout(timer)
      timer = setTimeout(() => route().page === 'activity' && change({ q: search.value }), TYPING_MS)
    },
    onkeydown: (/** @type {KeyboardEvent} */ event) => {
      if (!['Enter', 'ArrowDown', !search.value && 'Escape'].includes(event.key)) return
      event.preventDefault()
      onLeave()
    },
  })
  const choices = h('div', 'choices')
  const draw = () => {
    const { q = '', project = '', agent = '', show = '' } = route().query
    if (document.activeElement !== search) search.value = q
    // Drawing a list again would close it under the pointer.
    const gist = JSON.stringify([live.facets, project, agent, show])
    if (gist === drawn) return
    drawn = gist
    const agents = live.facets.agents.map((name) => /** @type {[string, string]} */ ([name, name]))
    fill(
      choices,
      select('Project', [['', 'All projects'], ...projectOptions()], project, (project) =>
        change({ project }),
      ),
      select('Agent', [['', 'All agents'], ...agents], agent, (agent) => change({ agent })),
      select('Show', SORTS, show, (show) => change({ show })),
    )
  }
  const box = h('label', 'search', icon('search'), search, h('kbd', { 'aria-hidden': 'true' }, '/'))
  return { element: h('search', 'filters', box, choices), search, draw }
}
