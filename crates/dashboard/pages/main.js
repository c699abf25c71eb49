// Starts the dashboard, and shows the page that the address names.
/** @import { Page } from './types.js' */
import { activityPage } from './activity/page.js'
import { agentsPage } from './control/agents.js'
import { approvalsPage } from './control/approvals.js'
import { policyPage } from './control/policy.js'
import { settingsPage } from './control/settings.js'
import { listenForKeys, showShortcuts } from './keys.js'
import { rememberToken, send } from './lib/api.js'
import { fill, h } from './lib/dom.js'
import { ago } from './lib/format.js'
import { beat, live } from './lib/live.js'
import { command, empty, toasts } from './lib/parts.js'
import { route } from './lib/route.js'
import { applyTheme, shell } from './shell.js'

const PAGES = {
  activity: activityPage,
  approvals: approvalsPage,
  agents: agentsPage,
  policy: policyPage,
  settings: settingsPage,
}
const NAMES = /** @type {(keyof typeof PAGES)[]} */ (Object.keys(PAGES))

applyTheme()
await beat()
if (live.trouble?.code === 'token') lockOut()
else start()

function lockOut() {
  const advice = 'Open the address that the dashboard printed when it started. Each start makes a new one.'
  fill(
    document.body,
    h('main', {}, empty('lock', 'This page needs its token', h('p', {}, advice), command('backstep ui'))),
  )
}

function start() {
  const main = h('main')
  /** Kept once made, so that a half-written policy survives a look elsewhere. @type {Map<string, Page>} */
  const made = new Map()
  const current = () => {
    const name = NAMES.find((name) => name === route().page) ?? 'activity'
    const page = made.get(name) ?? PAGES[name]()
    made.set(name, page)
    return page
  }
  const show = () => {
    const page = current()
    if (main.firstChild !== page.element) main.replaceChildren(page.element)
    page.navigate?.()
  }
  // A call that failed reports no end, so what it changed is known only once someone looks.
  const catchUp = () => document.hidden || send('POST', 'catch-up').then(beat, beat)

  rememberToken()
  fill(document.body, shell(NAMES), main, toasts)
  show()
  catchUp()
  addEventListener('hashchange', show)
  document.addEventListener('visibilitychange', catchUp)
  live.addEventListener('change', () => current().refresh?.())
  const toPages = NAMES.map((name, at) => [at + 1, () => location.assign(`#/${name}`)])
  listenForKeys(() => ({ '?': showShortcuts, ...Object.fromEntries(toPages), ...current().keys }))
  setInterval(() => {
    for (const time of document.querySelectorAll('time.ago')) {
      time.textContent = ago(time.getAttribute('datetime') ?? '')
    }
  }, 20_000)
}
