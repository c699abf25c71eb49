// Following the store: a small request each second while the page can be seen, and a slow one while it cannot.
/** @import { Facets, Pulse } from '../types.js' */
import { get, Refusal } from './api.js'

const [SEEN_MS, HIDDEN_MS] = [1000, 5000]

/** Sends `pulse` after each answer, and `change` when there is something new to read. */
export const live = Object.assign(new EventTarget(), {
  /** @type {Pulse} */
  pulse: { revision: '', paused: false, unfinished: null, progress: null, waiting: [] },
  /** @type {Facets} */
  facets: { projects: [], agents: [], home: '' },
  /** @type {Refusal | null} */
  trouble: null,
})

let timer = 0
let turn = Promise.resolve()

/** Asks now, as after a change of one's own, and from then on regularly. */
export function beat() {
  turn = turn.then(ask)
  return turn
}

async function ask() {
  clearTimeout(timer)
  let isChanged = false
  try {
    /** @type {Pulse} */
    const pulse = await get('pulse')
    isChanged = live.trouble !== null || gist(pulse) !== gist(live.pulse)
    if (isChanged) live.facets = await get('facets')
    Object.assign(live, { pulse, trouble: null })
  } catch (error) {
    live.trouble = error instanceof Refusal ? error : new Refusal('internal', String(error))
  }
  timer = setTimeout(beat, document.hidden || live.trouble ? HIDDEN_MS : SEEN_MS)
  live.dispatchEvent(new Event('pulse'))
  if (isChanged && !live.trouble) live.dispatchEvent(new Event('change'))
}

/** @param {Pulse} pulse */
const gist = ({ revision, paused, waiting }) => `${revision} ${paused} ${waiting}`
