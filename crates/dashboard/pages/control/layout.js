// The frame that the pages other than Activity share.
/** @import { Child } from '../lib/dom.js' */
import { fill, h } from '../lib/dom.js'
import { projectName } from '../lib/format.js'
import { live } from '../lib/live.js'
import { failure, projectOptions, select } from '../lib/parts.js'
import { linkTo, route } from '../lib/route.js'

/**
 * @param {string} title
 * @param {string} purpose
 * @param {Child} tools
 * @param {...Child} content
 */
export const frame = (title, purpose, tools, ...content) =>
  h(
    'div',
    'scroller',
    h(
      'div',
      'page',
      h('header', {}, h('div', {}, h('h1', {}, title), h('p', 'hint', purpose)), tools),
      ...content,
    ),
  )

/**
 * @param {Child} title
 * @param {...Child} content
 */
export const section = (title, ...content) => h('section', {}, h('h2', 'section-title', title), ...content)

/**
 * Gives a function that fills `element` with what `draw` gives, or with its failure. The newest call wins.
 * @param {HTMLElement} element
 * @param {() => Promise<Child>} draw
 */
export function loader(element, draw) {
  let newest = 0
  return async () => {
    const turn = ++newest
    const content = await draw().catch(failure)
    if (turn === newest) fill(element, content)
  }
}

/** @param {string} own The project in which the dashboard was started. */
export function projectPicker(own) {
  const options = projectOptions()
  if (!live.facets.projects.includes(own) && !route().query.project) options.unshift([own, projectName(own)])
  const go = (/** @type {string} */ project) => location.assign(linkTo({ query: { project } }))
  return options.length > 1 && select('Project', options, route().query.project ?? own, go)
}
