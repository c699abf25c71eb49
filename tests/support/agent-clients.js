// The real Codex, Gemini CLI, OpenCode and Pi clients, each in a sandbox and talking to a scripted model.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { text as readAll } from 'node:stream/consumers'
import { agentClients } from '../../scripts/support/tool-set.js'
import { repository } from './sandbox.js'
import { startScriptedModel } from './scripted-model.js'

const platform = `${process.platform}-${process.arch}`
const newerNode = agentClients.path(`node-${platform}/bin/node`)

/** The options of a test that starts one of the clients. */
export const withClients = {
  skip:
    !(agentClients.isInstalled() && fs.existsSync(newerNode)) &&
    `the agents' clients are not installed for ${platform}; \`npm test\` installs them on linux-x64`,
}

const onNode = (script) => [
  newerNode,
  '--require',
  path.join(repository, 'tests/support/loopback-only.cjs'),
  agentClients.path(script),
]

/** For each client: its command, and the variables and files in the home folder that point it at `url`. */
const CLIENTS = {
  codex: (url, box) => ({
    argv: [agentClients.path(`@openai/codex-${platform}/vendor/x86_64-unknown-linux-musl/bin/codex`)],
    files: {
      '.codex/config.toml': `model = "gpt-5.5"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
notice.model_migrations."gpt-5.5" = "gpt-6-sol"

[features]
apps = false
daemon_auto_start = false
daemon_updates = false
plugins = false
shell_snapshot = false

[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
wire_api = "responses"

[projects."${box.project}"]
trust_level = "trusted"
`,
    },
  }),
  gemini: (url, box) => ({
    argv: [...onNode('@google/gemini-cli/bundle/gemini.js'), '--model', 'gemini-2.5-flash'],
    env: { GEMINI_API_KEY: 'dummy', GOOGLE_GEMINI_BASE_URL: url, GEMINI_CLI_NO_RELAUNCH: 'true' },
    files: {
      '.gemini/settings.json': {
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        security: { auth: { selectedType: 'gemini-api-key' } },
        tools: { useRipgrep: false },
      },
      '.gemini/trustedFolders.json': { [box.project]: 'TRUST_FOLDER' },
    },
  }),
  opencode: (url) => ({
    argv: [agentClients.path(`opencode-${platform}-baseline/bin/opencode`)],
    env: Object.fromEntries(
      ['AUTOUPDATE', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD', 'MODELS_FETCH'].map((what) => [
        `OPENCODE_DISABLE_${what}`,
        '1',
      ]),
    ),
    files: {
      '.config/opencode/opencode.json': {
        $schema: 'https://opencode.ai/config.json',
        model: 'scripted/model',
        share: 'disabled',
        enabled_providers: ['scripted'],
        provider: {
          scripted: {
            npm: '@ai-sdk/anthropic',
            options: { baseURL: `${url}/v1`, apiKey: 'dummy' },
            models: { model: {}, 'gpt-5': {} },
          },
        },
      },
    },
  }),
  pi: (url) => ({
    argv: onNode('@earendil-works/pi-coding-agent/dist/bundle/cli.js'),
    env: { PI_OFFLINE: '1', PI_TELEMETRY: '0' },
    files: {
      '.pi/agent/settings.json': { defaultProvider: 'scripted', defaultModel: 'model', quietStartup: true },
      '.pi/agent/models.json': {
        providers: {
          scripted: { baseUrl: url, api: 'anthropic-messages', apiKey: 'dummy', models: [{ id: 'model' }] },
        },
      },
    },
  }),
}

export class AgentClient {
  /** Makes the sandbox look like the home of someone who uses this client and trusts the project. */
  static async install(box, name, script) {
    const model = await startScriptedModel(script)
    box.onRemove(model.close)
    const { argv, env, files } = CLIENTS[name](model.url, box)
    for (const [file, content] of Object.entries(files)) {
      const text = typeof content === 'string' ? content : `${JSON.stringify(content, null, 2)}\n`
      box.write({ [path.join(box.home, file)]: text })
    }
    // Whatever else a client would fetch goes to the scripted model too, which has no answer for it.
    const offline = {
      HTTP_PROXY: model.url,
      HTTPS_PROXY: model.url,
      NO_PROXY: '127.0.0.1,localhost',
      npm_config_registry: model.url,
      npm_config_fetch_retries: '0',
      REFUSED_HOSTS: path.join(box.root, 'refused-hosts'),
    }
    return new AgentClient(box, model, argv, { SHELL: '/bin/bash', ...offline, ...env })
  }

  constructor(box, model, argv, env) {
    Object.assign(this, { box, model, argv, env })
  }

  /** Starts it in the project. It ends with the sandbox, and takes along what it started. */
  start(args) {
    const [program, ...own] = this.argv
    const env = { ...this.box.env, ...this.env, PWD: this.box.project }
    const child = spawn(program, [...own, ...args], { cwd: this.box.project, env, detached: true })
    this.box.onRemove(() => {
      try {
        process.kill(-child.pid, 'SIGKILL')
      } catch {
        // It has already gone.
      }
    })
    return child
  }

  /** Runs it to its end, and gives what it printed on both streams. */
  async run(args) {
    const child = this.start(args)
    child.stdin.end()
    const [[status], ...streams] = await Promise.all([
      once(child, 'exit'),
      readAll(child.stdout),
      readAll(child.stderr),
    ])
    if (status !== 0) throw new Error(`the client exited with ${status}\n${streams.join('')}`)
    return streams.join('')
  }

  /** Everything that the model was sent in its latest request, as text. */
  lastRequest() {
    return JSON.stringify(this.model.requests.at(-1))
  }
}
