// A project with a real bare repository for its remote, and a teammate's clone of that.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { sandbox } from './sandbox.js'

export const PASSWORD = 'correct-horse-9'

/** A shell command that writes `text` to the file `name` and commits it alone. */
export const commit = (name, text = name) =>
  `echo ${text} > ${name} && git add ${name} && git commit -qm "add ${name}"`

export const REJECT_FORCE = `while read old new ref; do
  case $old$new in *0000000000000000*) continue;; esac
  git merge-base --is-ancestor $old $new || { echo "no force pushes here"; exit 1; }
done`
export const PROTECT_MAIN = `if grep -q refs/heads/main; then echo "main is protected"; exit 1; fi`

export function team(t, setup = '') {
  const box = sandbox(t)
  box.sh(`git init -q -b main; seq 20 > list; git add .; git commit -qm first`)
  return new Team(box, setup)
}

export class Team {
  /** `box.project` is a repository on `main`. */
  constructor(box, setup = '') {
    this.box = box
    this.served = path.join(box.root, 'served')
    this.bare = path.join(this.served, 'app.git')
    this.clone = path.join(box.root, 'teammate')
    box.sh(`git init -q --bare -b main --object-format=$(git rev-parse --show-object-format) ${this.bare}
      git remote add origin ${this.bare}; git push -qu origin main; git clone -q ${this.bare} ${this.clone}
      ${setup}`)
  }

  here = (script) => this.box.sh(script).stdout.trim()
  there = (script) => this.box.sh(script, { cwd: this.bare }).stdout.trim()
  teammate = (script) => this.box.sh(`git pull -q; ${script}`, { cwd: this.clone }).stdout.trim()
  refs = () => this.there('git for-each-ref')
  tip = (ref = 'main') => this.there(`git rev-parse ${ref}`)
  files = (ref = 'main') => this.there(`git ls-tree -r --name-only ${ref}`).split('\n').join(' ')
  newest = () => JSON.parse(this.box.backstep(['log', '--json']).stdout)[0]

  /** Makes a program that Backstep cannot read, since it is found on the PATH. */
  hide(name, script) {
    this.box.write({ [`${this.box.home}/bin/${name}`]: `#!/bin/sh\n${script}\n` })
    this.here(`chmod +x ~/bin/${name}`)
    this.box.env.PATH = `${this.box.home}/bin:${this.box.env.PATH}`
  }

  hook(script) {
    fs.writeFileSync(path.join(this.bare, 'hooks/pre-receive'), `#!/bin/sh\n${script}\n`, { mode: 0o755 })
  }

  /** Runs Backstep, checks its exit status, and gives all that it printed. */
  run(line, status = 0, options = {}) {
    const done = this.box.backstep(line.split(' '), options)
    assert.equal(done.status, status, `backstep ${line}\n${done.stdout}${done.stderr}`)
    return done.stdout + done.stderr
  }

  /** Checks that the branch is level with the remote's without a fetch, and that a new commit can be pushed. */
  assertLevel() {
    assert.equal(this.here('git rev-parse HEAD @{upstream}'), `${this.tip()}\n${this.tip()}`)
    this.here('git fsck --connectivity-only; git push -q; git pull -q --ff-only')
  }

  /** Makes `origin` an HTTP URL. The password is with a credential helper of the repository's. */
  async overHttp() {
    const program = fileURLToPath(new URL('git-server.js', import.meta.url))
    const server = spawn(process.execPath, [program, this.served, PASSWORD], {
      env: this.box.env,
      stdio: ['ignore', 'pipe', 'inherit'],
    })
    const ended = once(server, 'exit')
    this.stopServer = () => {
      server.kill()
      return ended
    }
    this.box.onRemove(this.stopServer)
    this.host = `127.0.0.1:${Number(await once(server.stdout, 'data'))}`
    this.url = `http://${this.host}/app.git`
    this.here(`git remote set-url origin ${this.url}; git config credential.helper store
      echo http://dev:${PASSWORD}@${this.host} > ~/.git-credentials`)
    return this
  }

  serverMode(mode) {
    fs.writeFileSync(path.join(this.served, 'mode'), mode)
  }
}
