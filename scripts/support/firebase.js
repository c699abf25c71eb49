// The Firebase CLI, for the tests. It is large, so it is no dependency of the project, and has a lock file of its own.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { repository } from './run.js'

const SOURCE = path.join(repository, 'tests/firebase/tools')
const FOLDER = path.join(repository, 'target/firebase')
const LOCK = 'package-lock.json'

export const firebaseTools = path.join(FOLDER, 'node_modules/firebase-tools')

export function hasFirebase() {
  const read = (/** @type {string} */ file) => fs.existsSync(file) && fs.readFileSync(file, 'utf8')
  // npm writes its hidden lock file last.
  const isWhole = fs.existsSync(path.join(FOLDER, 'node_modules', `.${LOCK}`))
  return isWhole && read(path.join(FOLDER, LOCK)) === read(path.join(SOURCE, LOCK))
}

/** Starts at once, and resolves to whether it is installed. */
export async function installFirebase() {
  if (hasFirebase()) return true
  fs.rmSync(FOLDER, { recursive: true, force: true })
  fs.cpSync(SOURCE, FOLDER, { recursive: true })
  const flags = [
    '--prefix',
    FOLDER,
    '--ignore-scripts',
    '--omit=optional',
    '--no-audit',
    '--no-fund',
    '--loglevel=error',
  ]
  const [status] = await once(spawn('npm', ['ci', ...flags], { cwd: FOLDER, stdio: 'inherit' }), 'exit')
  return status === 0
}
