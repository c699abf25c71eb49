// The real Claude Code client from this repository's node_modules, in a sandbox, talking to a scripted model.
import { execFile } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { promisify } from 'node:util'
import { repository } from './sandbox.js'
import { startScriptedModel } from './scripted-model.js'
import { Terminal } from './terminal.js'
import { until } from './wait.js'

const ALLOW_TOOLS = ['--allowedTools', 'Bash', 'Write', 'Edit', 'NotebookEdit', 'Agent']

/** `BACKSTEP_TEST_CLAUDE` names another version of the client to try. */
function clientPath() {
  if (process.env.BACKSTEP_TEST_CLAUDE) return path.resolve(process.env.BACKSTEP_TEST_CLAUDE)
  // The platform package holds the executable even where install scripts did not run.
  const packages = path.join(repository, 'node_modules/@anthropic-ai')
  const prefix = `claude-code-${process.platform}-${process.arch}`
  const found = [prefix, `${prefix}-musl`]
    .map((name) => path.join(packages, name, 'claude'))
    .find(fs.existsSync)
  if (!found) throw new Error('The Claude Code client for tests is missing. Run `npm ci`.')
  return found
}

export class ClaudeClient {
  /** Makes the sandbox look like the home of someone who uses Claude Code and trusts the project. */
  static async install(box, script) {
    const model = await startScriptedModel(script)
    box.onRemove(model.close)
    const bin = path.join(box.root, 'bin')
    fs.mkdirSync(bin, { recursive: true })
    fs.symlinkSync(clientPath(), path.join(bin, 'claude'))
    Object.assign(box.env, {
      PATH: `${bin}${path.delimiter}${box.env.PATH}`,
      SHELL: '/bin/bash',
      ANTHROPIC_API_KEY: 'dummy',
      ANTHROPIC_BASE_URL: model.url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
      DISABLE_AUTOUPDATER: '1',
      DISABLE_ERROR_REPORTING: '1',
      DISABLE_TELEMETRY: '1',
    })
    box.write({
      [path.join(box.home, '.claude.json')]: JSON.stringify({
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: ['dummy'], rejected: [] },
        projects: { [box.project]: { hasTrustDialogAccepted: true } },
      }),
    })
    return new ClaudeClient(box, model)
  }

  constructor(box, model) {
    this.box = box
    this.model = model
  }

  /** Everything that the model was sent in its latest request, as text. */
  lastRequest() {
    return JSON.stringify(this.model.requests.at(-1))
  }

  /** The first request that held `prompt`, as text. */
  requestFor(prompt) {
    return this.model.requests
      .map((messages) => JSON.stringify(messages))
      .find((text) => text.includes(`"${prompt}`))
  }

  /** Runs the client to its end. Asynchronous, because the model answers from this process. */
  async run(args) {
    const { project: cwd, env, root } = this.box
    const running = promisify(execFile)(path.join(root, 'bin/claude'), args, { cwd, env, timeout: 120_000 })
    running.child.stdin.end()
    return (await running).stdout
  }

  /** One prompt in print mode. Some versions default to a mode that asks the model to judge each command. */
  print(prompt, args = []) {
    return this.run(['-p', prompt, ...args, '--permission-mode', 'acceptEdits', ...ALLOW_TOOLS])
  }

  /** Types `claude` at a new shell that has read `~/.bashrc`, and waits for the client's prompt. */
  async open(flags = [], firstScreen = /mode on/) {
    this.terminal = new Terminal(this.box, { argv: ['bash', '--noprofile', '-i'] })
    this.terminal.enter(`clear; claude --permission-mode manual ${[...flags, ...ALLOW_TOOLS].join(' ')}`)
    await this.terminal.see(firstScreen)
    return this.terminal
  }

  /** The client starts its MCP servers in the background, and a scripted call does not wait for them. */
  async serversConnected(names) {
    await this.say('/mcp')
    for (const name of names) await this.terminal.see(new RegExp(`✔\\s+${name}|${name}.*(✔|connected)`))
    this.terminal.press('Escape')
    await this.terminal.see(/mode on/)
  }

  /** Submits a prompt. An Enter that arrives together with the text would be taken for part of a paste. */
  async say(text) {
    this.terminal.type(text)
    await this.terminal.see(new RegExp(`─\\n❯\\s${text}`))
    this.terminal.press('Enter')
  }

  /** Submits a prompt and waits for `answer` on the screen, and for the model's part to be over. */
  async ask(text, answer) {
    await this.say(text)
    await this.terminal.see(answer)
    await this.terminal.seeNo(/esc to interrupt/)
  }

  /** Picks a dialog's numbered choice. The client ignores keys for a moment after a dialog opens. */
  async choose(label, nextDialog) {
    const { terminal } = this
    const [, wanted] = await terminal.see(new RegExp(`(\\d)\\. ${label} *\\n`))
    const selected = () => terminal.screen().match(/❯ (\d)\. /)?.[1]
    const pressAndWait = async () => {
      const before = selected()
      if (before === undefined || nextDialog?.test(terminal.screen())) return true
      terminal.press(before === wanted ? 'Enter' : before < wanted ? 'Down' : 'Up')
      await until(() => selected() !== before, undefined, 1500).catch(() => {})
    }
    await until(pressAndWait, () => `the dialog to close:\n${terminal.screen()}`)
  }
}
