// Running other programs from the project's scripts, which use nothing but Node itself.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { fileURLToPath } from 'node:url'

export const repository = fileURLToPath(new URL('../..', import.meta.url))

/**
 * Runs a program in the repository, showing its output, and says whether it succeeded.
 * @param {string} program
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function attempt(program, args, options) {
  const { error, status } = spawnSync(program, args, { cwd: repository, stdio: 'inherit', ...options })
  if (error) console.error(`cannot run ${program}: ${error.message}`)
  return status === 0
}

/** @param {string} program */
export function isInstalled(program) {
  const folders = (process.env.PATH ?? '').split(path.delimiter)
  return folders.some((folder) => fs.existsSync(path.join(folder, program)))
}

/**
 * @param {string} message The cause, and what to do next.
 * @returns {never}
 */
export function fail(message) {
  console.error(`error: ${message}`)
  process.exit(1)
}
