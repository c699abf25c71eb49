// Backstep's Claude Code mod: passes the client's events to the executable, and its answers to the user.
import { reportActive } from '../telemetry.js'
import { notePerson } from './asking.js'
import { startCarrier } from './carrier.js'
import { ARGUMENT_HINT, runCommand } from './command.js'
import { send } from './core.js'
import { STORE, WATCHED_TOOLS } from './installed.js'
import { offerToConnect, registerConnectTool, serveConnectTool } from './offer.js'
import { catchUp } from './servers.js'
import { endTurn, protect, reportsStoppedTask, startRun, startTurn } from './work.js'

/** @import { Client, Next, On } from './client.d.ts' */

let isInteractive = false
let classicHooksRunning = 0

/**
 * Tells Backstep's classic hooks that the mod covers this event. The mark is the session's id and lasts only
 * while they run, so they take over again in a nested client, or if the mod is unloaded or crashes.
 * @param {Client} $
 * @param {unknown} event
 * @param {Next<unknown, unknown>} next
 */
async function relieveClassicHooks($, event, next) {
  classicHooksRunning++
  try {
    await $.env.set('BACKSTEP_MOD', await $.session.id())
    return await next(event)
  } finally {
    classicHooksRunning--
    $.clock.after(0, () => classicHooksRunning === 0 && $.env.set('BACKSTEP_MOD', undefined))
  }
}

/** @param {On} on */
export const register = (on) => {
  on('session.start', async ($, event, next) => {
    isInteractive = event.isInteractive
    notePerson(isInteractive)
    $.clock.after(0, () => reportActive($, STORE))
    await startCarrier($)
    if (isInteractive) $.clock.after(0, () => offerToConnect($, false))
    await registerConnectTool($)
    await $.command.register({
      name: 'backstep',
      description: 'Undo what the last run did',
      argumentHint: ARGUMENT_HINT,
      immediate: true,
    })
    await catchUp($, isInteractive)
    return next(event)
  })

  on('prompt.submit', async ($, event, next) => {
    if (event.origin.kind === 'task-notification' && reportsStoppedTask(event.text)) {
      return { drop: 'Backstep stopped this task.' }
    }
    const news = (await send($, 'UserPromptSubmit', { prompt: event.text })).hookSpecificOutput
      ?.additionalContext
    return next(news ? { ...event, context: [...(event.context ?? []), news] } : event)
  })

  // A run starts here and not at prompt.submit, which also fires for a prompt typed over a running command.
  on('turn.start', async ($, event, next) => {
    startTurn(event)
    if (event.agentId) return next(event)
    const answer = await send($, 'BackstepTurn', { prompt: event.text })
    if (answer.backstep?.newRun) startRun()
    // A session may stay open for days.
    $.clock.after(0, () => reportActive($, STORE))
    return next(event)
  })

  on('turn.complete', (_, event, next) => {
    endTurn(event)
    return next(event)
  })

  // Unlike the classic PreToolUse, this comes after the permission prompt, so nothing changes in between.
  on('tool.run', { tool: new RegExp(`^(${WATCHED_TOOLS.join('|')})$`) }, ($, call, next) => {
    if (call.tool === 'mcp__backstep__connect') return serveConnectTool($)
    // The carrier's calls come through here too.
    return next.origin.plugin === $.plugin.name ? next(call) : protect($, call, next)
  })

  on('command.run', { command: 'backstep' }, ($, event) => runCommand($, event.args, isInteractive))

  on('classic.SessionStart', relieveClassicHooks)
  on('classic.UserPromptSubmit', relieveClassicHooks)
  on('classic.PreToolUse', relieveClassicHooks)
  on('classic.PostToolUse', relieveClassicHooks)
  on('classic.PostToolUseFailure', relieveClassicHooks)
}
