// What surrounds every page: the bar, and warnings about Backstep as a whole.
/** @import { IconName } from './lib/icons.js' */
import { showShortcuts } from './keys.js'
import { send } from './lib/api.js'
import { fill, h } from './lib/dom.js'
import { capital } from './lib/format.js'
import { icon } from './lib/icons.js'
import { beat, live } from './lib/live.js'
import { button, explain } from './lib/parts.js'
import { route } from './lib/route.js'
import { recover } from './plan/dialog.js'

/** @param {IconName[]} pages */
export function shell(pages) {
  const [links, state, banners] = [
    h('nav', { 'aria-label': 'Pages' }),
    h('span'),
    h('div', { role: 'status' }),
  ]
  const bar = h(
    'header',
    'bar',
    h('a', { class: 'brand', href: '#/activity' }, h('img', { src: '/icon.svg', alt: '' }), 'Backstep'),
    links,
    state,
    button('', switchTheme, { icon: 'theme', style: 'quiet', name: 'Switch between light and dark' }),
    button('', showShortcuts, { icon: 'keyboard', style: 'quiet wide-only', name: 'Keyboard shortcuts' }),
  )
  let drawn = ''
  const draw = () => {
    const [{ paused, unfinished, waiting }, { page }] = [live.pulse, route()]
    const gist = JSON.stringify([paused, unfinished, waiting.length, page, live.trouble?.message])
    if (gist === drawn) return
    drawn = gist
    const link = (/** @type {IconName} */ name) =>
      h(
        'a',
        { href: `#/${name}`, 'data-key': name, 'aria-current': name === page && 'page' },
        icon(name),
        h('span', {}, capital(name)),
        name === 'approvals' && waiting.length > 0 && h('span', 'count', waiting.length),
      )
    fill(links, pages.map(link))
    const word = live.trouble ? 'offline' : paused ? 'paused' : 'live'
    Object.assign(state, { className: `state ${word}`, textContent: capital(word) })
    fill(banners, warnings())
    document.title = `${waiting.length > 0 ? `(${waiting.length}) ` : ''}${capital(page)} · Backstep`
  }
  live.addEventListener('pulse', draw)
  addEventListener('hashchange', draw)
  draw()
  return [bar, banners]
}

function warnings() {
  if (live.trouble) return banner('danger', explain(live.trouble))
  const resume = () => send('PUT', 'settings/paused', { value: false }).then(beat)
  return [
    live.pulse.paused &&
      banner(
        'warning',
        'Backstep is paused. Nothing that an agent does now can be undone.',
        button('Resume', resume, { style: 'small' }),
      ),
    live.pulse.unfinished &&
      banner(
        'danger',
        `Undo ${live.pulse.unfinished} was cut short. No other can run until it is settled.`,
        button('Finish it', () => recover('resume'), { style: 'small' }),
        button('Reverse it', () => recover('abort'), { style: 'small' }),
      ),
  ]
}

/**
 * @param {string} tone
 * @param {import('./lib/dom.js').Child} text
 * @param {...HTMLElement} buttons
 */
const banner = (tone, text, ...buttons) =>
  h('div', `banner ${tone}`, icon('warning'), h('p', {}, text), buttons)

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem('theme') ?? ''
}

/** To the opposite of the system's, and back to following it. */
function switchTheme() {
  const opposite = matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark'
  if (localStorage.getItem('theme') === opposite) localStorage.removeItem('theme')
  else localStorage.setItem('theme', opposite)
  applyTheme()
}
