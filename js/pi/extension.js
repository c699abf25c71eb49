// Backstep as an extension of Pi.
/** @import { CommandContext, Context, Pi } from './host.js' */
import { messageOf } from '../extension/link.js'
import { reportCalls } from './calls.js'
import { listFiles, listTurns, showDiff, showStatus } from './reports.js'
import { Travel } from './travel.js'
import { tell } from './turns.js'

/** @param {Pi} pi */
export default function backstep(pi) {
  // It may be installed for the user, for the project and as a package. The first copy answers the others.
  const probe = { isLoaded: false }
  pi.events.emit('backstep:probe', probe)
  if (probe.isLoaded) return
  pi.events.on('backstep:probe', (other) => Object.assign(other, { isLoaded: true }))

  reportCalls(pi)
  const travel = new Travel(pi)
  pi.on('session_tree', ({ oldLeafId }, context) => telling(context, travel.offerFiles(oldLeafId, context)))

  /** @type {Record<string, [string, (args: string, context: CommandContext) => Promise<void>]>} */
  const commands = {
    undo: [
      'Take files and conversation back to the last prompt, or to prompt N',
      (...all) => travel.undo(...all),
    ],
    redo: ['Take back the last /undo', (...all) => travel.redo(...all)],
    'undo-start': ['Undo the whole session, and open an empty one', (...all) => travel.undoAll(...all)],
    'undo-list': ['List the turns and what each changed', (_, context) => listTurns(context)],
    'undo-diff': ['Show what the last turn, or turn N, changed', (args, context) => showDiff(context, args)],
    'undo-status': [
      "Show the store's use, and the turns and files tracked",
      (_, context) => showStatus(context),
    ],
    'edited-file-list': [
      'List the files that this session added, modified and deleted',
      (_, context) => listFiles(context),
    ],
  }
  for (const [name, [description, run]] of Object.entries(commands)) {
    pi.registerCommand(name, {
      description,
      handler: (args, context) => telling(context, run(args, context)),
    })
  }
}

/**
 * @param {Context} context
 * @param {Promise<void>} work
 */
const telling = (context, work) =>
  work.catch((error) => tell(context, `Backstep: ${messageOf(error)}`, 'error'))
