// Large packages that only some tests need. Each set has a lock file of its own, and is installed under `target/`.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { repository } from './run.js'

const LOCK = 'package-lock.json'

export class ToolSet {
  /**
   * @param {string} source The folder with its manifest and lock file.
   * @param {string} name Its folder under `target/`.
   * @param {string[]} [flags] For `npm ci`.
   */
  constructor(source, name, flags = []) {
    this.source = path.join(repository, source)
    this.folder = path.join(repository, 'target', name)
    this.flags = flags
  }

  /** @param {string} inside A path in its `node_modules`. */
  path(inside) {
    return path.join(this.folder, 'node_modules', inside)
  }

  isInstalled() {
    const lock = (/** @type {string} */ folder) =>
      fs.existsSync(path.join(folder, LOCK)) && fs.readFileSync(path.join(folder, LOCK), 'utf8')
    // npm writes its hidden lock file last.
    return fs.existsSync(this.path(`.${LOCK}`)) && lock(this.folder) === lock(this.source)
  }

  /** Starts at once, and resolves to whether it is installed. */
  async install() {
    if (this.isInstalled()) return true
    fs.rmSync(this.folder, { recursive: true, force: true })
    fs.cpSync(this.source, this.folder, { recursive: true })
    const quiet = ['--no-audit', '--no-fund', '--loglevel=error']
    const args = ['ci', '--prefix', this.folder, '--ignore-scripts', ...quiet, ...this.flags]
    const [status] = await once(spawn('npm', args, { cwd: this.folder, stdio: 'inherit' }), 'exit')
    return status === 0
  }
}

export const firebase = new ToolSet('tests/firebase/tools', 'firebase', ['--omit=optional'])
/** Codex, Gemini CLI, OpenCode, Pi, and the newer Node that Pi needs. */
export const agentClients = new ToolSet('tests/agents/clients', 'agent-clients')
