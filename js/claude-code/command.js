// `/backstep`, which the undo keys run too.
import { run, send, tell } from './core.js'
import { stopWork } from './work.js'

/**
 * @import { Client, CommandResult, Draft, Row } from './client.d.ts'
 * @import { Choice } from './core.js'
 *
 * @typedef {object} Report
 * @property {string} text
 * @property {string} [outcome]
 * @property {string} [token]
 * @property {string} [remote_question]
 * @property {{ flags: string[], local_text: string }} [remote_part]
 */

export const ARGUMENT_HINT = '[undo | redo | list | diff]'

let isBusy = false

/**
 * @param {Client} $
 * @param {string} args
 * @param {boolean} canAsk
 * @returns {Promise<CommandResult>}
 */
export async function runCommand($, args, canAsk) {
  const verb = args.trim() || 'undo'
  try {
    const session = await $.session.id()
    if (verb === 'undo' || verb === 'redo') return forPerson(await once(() => step($, verb, session, canAsk)))
    if (verb === 'list') return forPerson(textOf(await run($, ['log', '--session', session])))
    if (verb === 'diff') return forPerson(textOf(await run($, ['diff', '--in-session', session])), 'diff')
    return forPerson(`Usage: /backstep ${ARGUMENT_HINT}`)
  } catch (error) {
    return forPerson(`Backstep could not ${verb} (${error}). Run \`backstep doctor\`.`)
  }
}

/**
 * Output that the model does not see: it hears of an undo with the next prompt, in words meant for it.
 * @param {string | undefined} text
 * @returns {CommandResult}
 */
function forPerson(text, language = '') {
  if (!text) return {}
  // The client reads this as Markdown, which would show `__init__.py` as `init.py`.
  let fence = '```'
  while (text.includes(fence)) fence += '`'
  return { text: `\n${fence}${language}\n${text}\n${fence}`, isTextDisplayOnly: true }
}

/** @param {{ stdout: string, stderr: string }} done */
function textOf({ stdout, stderr }) {
  return `${stdout}${stderr}`.trim()
}

/**
 * A second press before the dialog opens must not undo a second run.
 * @param {() => Promise<string>} work
 */
async function once(work) {
  if (isBusy) return undefined
  isBusy = true
  try {
    return await work()
  } finally {
    isBusy = false
  }
}

/**
 * @param {Client} $
 * @param {'undo' | 'redo'} verb
 * @param {string} session
 * @param {boolean} canAsk
 */
async function step($, verb, session, canAsk) {
  const interrupted = await stopWork($)
  const command = [verb, '--in-session', session, '--json']
  const plan = await report($, [...command, '--dry-run'])
  if (!plan.token) return plan.text

  const rows = await $.session.messages({ id: session })
  const prompts = rows.map((row) => (row.role === 'user' ? row.text : ''))
  const dialog = (await send($, 'BackstepReview', { verb, plan, prompts, interrupted })).backstep?.dialog
  if (!dialog?.choices.length) return withVerdict($, plan)
  if (dialog.question && !canAsk)
    return `${plan.text}\nNothing was changed: run \`backstep ${verb}\` in a terminal.`
  const choice = dialog.question ? await choose($, dialog.question, dialog.choices) : dialog.choices[0]
  if (!choice) return interrupted ? 'Stopped the work. Nothing was changed back.' : 'Nothing was changed.'

  $.ui.status('Restoring…')
  const applying = report($, [...command, '--yes', '--expect', plan.token, ...choice.flags])
  const result = await applying.finally(() => $.ui.status(undefined))
  const summary = await withRemotePart($, verb, result, canAsk)
  const index = choice.rewindTo
  if (index !== undefined && (result.outcome === 'done' || result.outcome === 'partial')) {
    // The client refuses a rewind while a command is running.
    $.clock.after(0, () => rewind($, session, rows, index, summary))
  }
  return summary
}

/**
 * Asks about the pushes that an undo or redo has left, and gives the summary of both parts.
 * @param {Client} $
 * @param {'undo' | 'redo'} verb
 * @param {Report} local
 * @param {boolean} canAsk
 */
async function withRemotePart($, verb, local, canAsk) {
  if (!local.remote_part || !canAsk) return withVerdict($, local)
  const { flags, local_text: localText } = local.remote_part
  /** @type {(status: string, more: string[]) => Promise<Report>} */
  const remotely = (status, more) => {
    $.ui.status(status)
    return report($, [verb, '--json', ...flags, ...more]).finally(() => $.ui.status(undefined))
  }
  const plan = await remotely('Looking at the remote…', ['--dry-run'])
  if (!plan.token || !plan.remote_question) return `${await withVerdict($, local)}\n\n${plan.text}`

  const review = { verb, plan, prompts: [], interrupted: false }
  const dialog = (await send($, 'BackstepReview', review)).backstep?.dialog
  const choice = dialog?.question && (await choose($, dialog.question, dialog.choices))
  if (!choice || choice.declines) return withVerdict($, local)
  const result = await remotely('Pushing…', ['--yes', '--expect', plan.token])
  return `${localText}\n\n${await withVerdict($, result)}`
}

/**
 * A command's JSON report, or its complaint as `text`.
 * @param {Client} $
 * @param {string[]} args
 * @returns {Promise<Report>}
 */
async function report($, args) {
  const done = await run($, args)
  const parsed = done.stdout.trim() ? JSON.parse(done.stdout) : {}
  return { ...parsed, text: String(parsed.text ?? parsed.error ?? done.stderr).trim() }
}

/**
 * @param {Client} $
 * @param {{ text: string, outcome?: string }} result
 */
async function withVerdict($, result) {
  const verdict = result.outcome && (await send($, 'BackstepOutcome', result)).backstep?.verdict
  return verdict ? `${result.text}\n${verdict}` : result.text
}

/**
 * Cancel, Esc and free text all give no choice.
 * @param {Client} $
 * @param {string} question
 * @param {Choice[]} choices
 */
async function choose($, question, choices) {
  const options = [...choices.map(({ label }) => label), 'Cancel']
  // While the input box holds a draft, it keeps the keys: Enter would send the draft and answer nothing.
  const draft = await $.prompt.read()
  if (draft.text) await $.prompt.fill({ text: '', mode: 'replace' })
  const answer = await $.ui.ask(question, { header: 'Backstep', options }).catch(() => '')
  if (draft.text) await putBack($, draft)
  return choices.find(({ label }) => label === answer)
}

/**
 * The box takes no text until the dialog has left the screen, which may be a moment after its answer.
 * @param {Client} $
 * @param {Draft} draft
 */
async function putBack($, draft) {
  for (let tries = 0; tries < 40; tries++) {
    const { isFilled, refusal } = await $.prompt.fill({ ...draft, mode: 'insert' })
    if (isFilled) return
    if (refusal !== 'dialog') break
    await new Promise((resolve) => $.clock.after(50, () => resolve(undefined)))
  }
  tell($, `Your draft could not be put back:\n${draft.text}`)
}

/**
 * Takes the conversation back to just before the prompt in `rows[index]`, and offers that prompt for editing.
 * @param {Client} $
 * @param {string} id
 * @param {Row[]} rows
 * @param {number} index
 * @param {string} summary what the undo did, which the rewind wipes from the screen
 */
async function rewind($, id, rows, index, summary) {
  try {
    // A rewind must keep a row; going back before the first prompt is a new conversation.
    const { skip } = await $.session.load(
      index > 0 ? { id, messages: rows.slice(0, index) } : { messages: [] },
    )
    if (skip) throw new Error(skip)
    tell($, summary)
    await $.prompt.fill({ text: rows[index].text, mode: 'insert' })
  } catch (error) {
    $.ui.log(`The files are back, but the conversation could not be rewound (${error}). Try /rewind.`)
  }
}
