// Where a scene plays: a throwaway home, store and project, and an environment that inherits only PATH.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { nativePath } from '../../js/native.cjs'

export class Stage {
  executable = nativePath('backstep')
  #root = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), 'backstep-demo-')))
  /** @type {(() => unknown)[]} */
  #cleanups = []

  project = path.join(this.#root, 'shop')
  /** @type {Record<string, string | undefined>} */
  env = {
    PATH: `${path.dirname(this.executable)}${path.delimiter}${process.env.PATH}`,
    TERM: process.env.TERM,
    NO_COLOR: process.env.NO_COLOR,
    HOME: this.#root,
    GIT_CEILING_DIRECTORIES: this.#root,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_PAGER: 'cat',
    GIT_AUTHOR_NAME: 'You',
    GIT_AUTHOR_EMAIL: 'you@example.invalid',
    GIT_COMMITTER_NAME: 'You',
    GIT_COMMITTER_EMAIL: 'you@example.invalid',
  }

  constructor() {
    fs.mkdirSync(this.project)
  }

  /** @param {Record<string, string>} files */
  write(files) {
    for (const [name, content] of Object.entries(files)) {
      const file = path.join(this.project, name)
      fs.mkdirSync(path.dirname(file), { recursive: true })
      fs.writeFileSync(file, content)
    }
  }

  /**
   * Runs a shell command out of sight, and gives its output.
   * @param {string} command
   */
  run(command) {
    return this.#shell(command, 'pipe')
  }

  /**
   * Runs a shell command as if typed.
   * @param {string} command
   */
  type(command) {
    console.log(`$ ${command}`)
    this.#shell(command, 'inherit')
  }

  /**
   * Registers work, such as stopping a server, that must happen before the files go.
   * @param {() => unknown} cleanup
   */
  onRemove(cleanup) {
    this.#cleanups.unshift(cleanup)
  }

  async remove() {
    for (const cleanup of this.#cleanups) await cleanup()
    fs.rmSync(this.#root, { recursive: true, force: true })
  }

  /**
   * @param {string} command
   * @param {'pipe' | 'inherit'} output
   */
  #shell(command, output) {
    const { error, status, stdout, stderr } = spawnSync('sh', ['-ec', command], {
      cwd: this.project,
      env: this.env,
      stdio: ['ignore', output, output],
      encoding: 'utf8',
    })
    if (status !== 0) throw new Error(`\`${command}\` failed. ${error?.message ?? stderr ?? ''}`)
    return stdout
  }
}
