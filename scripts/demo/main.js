// `npm run demo`: each scene loses something in a throwaway folder, undoes the loss, and checks the result.
import { isDeepStrictEqual } from 'node:util'
import { fail } from '../support/run.js'
import { database } from './database.js'
import { filesAndGit } from './files-and-git.js'
import { Stage } from './stage.js'

/**
 * @typedef {object} Scene
 * @property {string} before What there is to lose.
 * @property {string} loss The shell command that loses it.
 * @property {string[]} look Shell commands that show the viewer what is there.
 * @property {string} checked What `state` covers, in words.
 * @property {(stage: Stage) => unknown} setUp
 * @property {(stage: Stage) => unknown} state Must differ after the loss, and be the same after the undo.
 * @property {(stage: Stage) => unknown} [afterwards]
 */

// Ctrl+c ends the command that is running, which fails the scene; its folder must still be removed.
process.on('SIGINT', () => {})

try {
  await play(filesAndGit)
  const withDatabase = database(process.argv.includes('--keep'))
  if (withDatabase) await play(withDatabase)
  else say('The database scene is left out: install Postgres 15 or later to see it.')
  say('The folder and its history are deleted. To protect your own work: npx backstep setup')
} catch (error) {
  fail(`the demo stopped: ${error instanceof Error ? error.message : error}`)
}

/** @param {Scene} scene */
async function play(scene) {
  const stage = new Stage()
  const look = () => {
    for (const command of scene.look) stage.type(command)
  }
  try {
    await scene.setUp(stage)
    const original = await scene.state(stage)
    say(scene.before)
    look()

    say('An agent tidies up. Here `backstep exec` stands in for the hooks that watch a real one.')
    stage.type(`backstep exec -- sh -c '${scene.loss.replaceAll("'", "'\\''")}'`)
    if (isDeepStrictEqual(await scene.state(stage), original)) throw new Error('nothing was lost')
    say('It is gone.')
    look()

    say('In Claude Code you would press ctrl+z. From a shell:')
    stage.type('backstep undo --yes')
    if (!isDeepStrictEqual(await scene.state(stage), original)) throw new Error('not everything came back')
    say(`It is all back. Checked: ${scene.checked}.`)
    look()
    await scene.afterwards?.(stage)
  } finally {
    await stage.remove()
  }
}

/** @param {string} text */
function say(text) {
  const isBold = process.stdout.isTTY && process.stdout.hasColors()
  console.log(isBold ? `\n\x1b[1m${text}\x1b[0m` : `\n${text}`)
}
