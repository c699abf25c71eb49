// Asks the person whether to connect the project's database.
import { run, send, tell } from './core.js'

/** @import { Client } from './client.d.ts' */

/** @param {Client} $ */
export async function offerToConnect($) {
  const offer = (await send($, 'BackstepOffer', {})).backstep?.offer
  if (!offer) return
  const options = offer.choices.map(({ label }) => label)
  const answer = await $.ui.ask(offer.question, { header: 'Backstep', options }).catch(() => '')
  const args = offer.choices.find(({ label }) => label === answer)?.args
  if (!args?.length) return
  const { stdout, stderr } = await run($, args)
  tell($, stdout + stderr)
}
