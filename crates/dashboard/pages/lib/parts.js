// Small pieces that several pages share.
/** @import { Child } from './dom.js' */
/** @import { IconName } from './icons.js' */
import { h } from './dom.js'
import { ago, capital, moment, projectName } from './format.js'
import { icon } from './icons.js'
import { live } from './live.js'

/**
 * Backstep's messages put commands between backticks.
 * @param {string} text
 */
export const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h('code', {}, part) : part))

/** @param {unknown} error */
export const explain = (error) => prose(capital(error instanceof Error ? error.message : String(error)))

/**
 * @param {string} label
 * @param {() => unknown} action A failure is shown, and the button cannot be pressed again until it ends.
 * @param {{ icon?: IconName, style?: string, key?: string, name?: string }} [options] `name` is the label for a
 *   screen reader, and `key` the shortcut to show.
 */
export function button(label, action, { icon: picture, style = '', key, name } = {}) {
  const element = h(
    'button',
    { type: 'button', class: `button ${style}`, 'data-key': name ?? label, 'aria-label': name, title: name },
    picture && icon(picture),
    label && h('span', {}, label),
    key && h('kbd', { 'aria-hidden': 'true' }, key),
  )
  element.addEventListener('click', async () => {
    if (element.ariaBusy) return
    element.ariaBusy = 'true'
    await attempt(action)
    element.ariaBusy = null
  })
  return element
}

/** @param {() => unknown} work */
export async function attempt(work) {
  try {
    await work()
  } catch (error) {
    toast('failed', explain(error))
  }
}

/** A popover, so that it shows above a dialog. */
export const toasts = h('div', { class: 'toasts', role: 'status', popover: 'manual' })

/**
 * @param {'full' | 'failed'} picture
 * @param {...Child} content
 */
export function toast(picture, ...content) {
  const element = h('div', 'toast', icon(picture), h('span', {}, ...content))
  toasts.replaceChildren(element)
  toasts.hidePopover()
  toasts.showPopover()
  setTimeout(() => element.remove(), picture === 'failed' ? 12_000 : 6000)
  return element
}

/**
 * @param {'info' | 'warning' | 'danger'} tone
 * @param {Child} title
 * @param {...Child} content
 */
export const notice = (tone, title, ...content) =>
  h(
    'section',
    `notice ${tone}`,
    icon(tone === 'info' ? 'info' : 'warning'),
    h('div', {}, h('p', 'notice-title', title), ...content),
  )

/** @param {unknown} error */
export const failure = (error) => h('div', { role: 'alert' }, notice('danger', explain(error)))

/**
 * @param {IconName} picture
 * @param {string} title
 * @param {...Child} content
 */
export const empty = (picture, title, ...content) =>
  h('div', 'empty', h('div', 'empty-picture', icon(picture)), h('h2', {}, title), ...content)

/** @param {string} text */
export const busy = (text) => h('p', 'busy', icon('running'), h('span', {}, text))

/** @param {string} text */
export const copy = (text) => navigator.clipboard.writeText(text).then(() => toast('full', `Copied ${text}`))

/** @param {string} text */
export const command = (text) =>
  h(
    'div',
    'command',
    h('code', {}, text),
    button('', () => copy(text), { icon: 'copy', style: 'quiet small', name: `Copy ${text}` }),
  )

/** @param {string} datetime */
export const when = (datetime) =>
  h('time', { class: 'ago', datetime, title: moment(datetime) }, ago(datetime))

/**
 * The first few of a list that may be very long, and a button for more.
 * @template T
 * @param {HTMLElement} list
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} draw
 * @param {number} [first]
 */
export function some(list, items, draw, first = 12) {
  list.append(...items.slice(0, first).map(draw))
  const rest = items.slice(first)
  if (rest.length === 0) return list
  const more = h('li', 'more')
  const expand = () => {
    more.remove()
    some(list, rest, draw, 500)
  }
  more.append(button(`Show ${rest.length.toLocaleString('en')} more`, expand, { style: 'quiet small' }))
  list.append(more)
  return list
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} chosen
 * @param {(value: string) => void} onChoice
 */
export function select(label, options, chosen, onChoice) {
  // What an address names stays visible, even if the history no longer has it.
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]]
  const element = h(
    'select',
    { 'aria-label': label, 'data-key': label, onchange: () => onChoice(element.value) },
    all.map(([value, text]) => Object.assign(h('option', {}, text), { value })),
  )
  element.value = chosen
  return element
}

/** @returns {[string, string][]} */
export const projectOptions = () => live.facets.projects.map((project) => [project, projectName(project)])
