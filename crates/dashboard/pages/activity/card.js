// One run in the timeline, under its prompt.
/** @import { Outline } from '../types.js' */
import { h } from '../lib/dom.js'
import { count, projectName } from '../lib/format.js'
import { icon } from '../lib/icons.js'
import { when } from '../lib/parts.js'
import { linkToEntry } from '../lib/route.js'
import { actionLine, actionState, actionTitle, mark, runState, runTitle, soleAction, tally } from './marks.js'

/** @param {Outline} run */
export function card(run) {
  const sole = soleAction(run)
  const head = h(
    'a',
    { class: 'card-head', href: linkToEntry(run.id), 'data-key': run.id },
    h(
      'span',
      'card-line',
      sole && (sole.kind === 'tool' || sole.coverage !== 'full' ? mark(sole) : icon(sole.kind)),
      h('h3', sole?.kind === 'tool' ? 'mono' : '', sole ? actionTitle(sole) : runTitle(run)),
      when(run.time),
    ),
    h(
      'span',
      'card-line about',
      h('span', 'where', `${sole?.agent ?? run.agent} · ${projectName(run.project)}`),
      run.pinned && icon('pin', 'Pinned'),
      sole ? actionState(sole) : runState(run),
      tally(run.counts),
    ),
  )
  const isUndone = run.totals.undone > 0 && run.totals.standing === 0
  return h(
    'article',
    `card ${run.kind} ${sole ? 'sole' : ''} ${isUndone ? 'undone' : ''}`,
    head,
    !sole && h('div', 'card-actions', run.actions.map(actionLine), others(run)),
    run.found.map((place) => h('p', 'found', icon('search'), h('span', {}, place))),
  )
}

/**
 * A gap must show even where its action does not.
 * @param {Outline} run
 */
function others({ totals, actions }) {
  const gaps = /** @type {const} */ (['partial', 'none']).map((coverage) => {
    const hidden = totals[coverage] - actions.filter((action) => action.coverage === coverage).length
    return (
      hidden > 0 &&
      h('span', {}, icon(coverage), `${hidden} ${coverage === 'none' ? 'not' : 'partly'} covered`)
    )
  })
  const hidden = totals.all - actions.length
  return hidden > 0 && h('p', 'others', count(hidden, 'other action'), gaps)
}
