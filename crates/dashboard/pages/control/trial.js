// Trying the saved policy on a command, which is read and never run.
/** @import { Trial } from '../types.js' */
import { tag } from '../activity/marks.js'
import { queryOf, send } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { prose } from '../lib/parts.js'
import { route } from '../lib/route.js'
import { deedList, TONES } from './deeds.js'
import { loader } from './layout.js'

const TYPING_MS = 200

export function trial() {
  const result = h('div', { class: 'trial-result', role: 'status' })
  const refresh = loader(result, async () => {
    if (!command.value.trim()) return null
    const where = queryOf({ project: route().query.project })
    /** @type {Trial} */
    const verdict = await send('POST', `policy/try${where}`, { command: command.value })
    const reason = prose(verdict.reason ?? 'It would run without a question.')
    return [
      h('p', {}, tag(verdict.decision, TONES[verdict.decision]), h('span', {}, reason)),
      deedList(verdict),
    ]
  })
  let timer = 0
  const command = h('input', {
    class: 'mono',
    'aria-label': 'Command to try',
    placeholder: 'git push --force',
    spellcheck: 'false',
    oninput: () => {
      clearTimeout(timer)
      timer = setTimeout(refresh, TYPING_MS)
    },
  })
  return { element: h('div', 'box trial', command, result), refresh }
}
