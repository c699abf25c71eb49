// Packing and installing Backstep in a sandbox, and a server that listens to what it sends.
import { once } from 'node:events'
import fs from 'node:fs'
import { createServer } from 'node:http'
import path from 'node:path'
import { text } from 'node:stream/consumers'
import { platformName } from '../../js/native.cjs'
import { output, which } from '../../scripts/support/run.js'
import { repository, sandbox } from './sandbox.js'

/** A sandbox whose PATH has Node and a shell but no Rust, and whose npm stays off the network. */
export function machineWithoutRust(t) {
  const box = sandbox(t)
  const bin = path.join(box.root, 'bin')
  fs.mkdirSync(bin)
  for (const name of ['npm', 'npx', 'bash', 'sh', 'rm']) fs.symlinkSync(which(name), path.join(bin, name))
  fs.symlinkSync(process.execPath, path.join(bin, 'node'))
  Object.assign(box.env, { PATH: bin, npm_config_offline: 'true', npm_config_update_notifier: 'false' })
  box.write({ 'package.json': '{ "private": true }' })
  return box
}

/** Copies this platform's build into `native`, once, and gives its folder there. Symbols would only slow npm down. */
export function copyBuild(box, native) {
  const folder = path.join(native, platformName())
  if (fs.existsSync(folder)) return folder
  fs.cpSync(path.join(repository, 'native', platformName()), folder, { recursive: true })
  const files = fs.readdirSync(folder).map((name) => path.join(folder, name))
  if (which('strip')) box.run(which('strip'), files)
  return folder
}

/** Runs one of `scripts/release`, and gives what it prints. It rejects if the script fails. */
export function script(box, name, args, env) {
  const file = path.join(repository, `scripts/release/${name}.js`)
  return output(process.execPath, [file, ...args], { cwd: box.project, env: { ...box.env, ...env } })
}

/** A server on loopback. `requests` collects what it is sent, and `answer(request, response)` may be replaced. */
export async function listen(box, answer = (_, response) => response.end()) {
  const listener = { requests: [], answer }
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming
    const request = { method, url, headers, body: await text(incoming).catch(() => '') }
    listener.requests.push(request)
    listener.answer(request, response)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  box.onRemove(() => server.close().closeAllConnections())
  return Object.assign(listener, { url: `http://127.0.0.1:${server.address().port}` })
}
