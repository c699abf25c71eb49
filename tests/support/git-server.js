// `git http-backend` on loopback, behind a password. It is a process of its own, since tests block on their commands.
// The word in ROOT/mode says how it behaves: `hang` answers nothing, `hang-on-push` takes no push, `lose-answer`
// takes a push and then falls silent, `public` lets anybody read, and `read-only` lets nobody push.
import { spawn } from 'node:child_process'
import fs from 'node:fs'
import http from 'node:http'
import path from 'node:path'

const [root, password] = process.argv.slice(2)
const modeFile = path.join(root, 'mode')
const expected = `Basic ${Buffer.from(`dev:${password}`).toString('base64')}`

const server = http.createServer((request, response) => {
  const mode = fs.existsSync(modeFile) ? fs.readFileSync(modeFile, 'utf8') : ''
  const { pathname, search } = new URL(request.url, 'http://127.0.0.1')
  const isPush = pathname.endsWith('/git-receive-pack')
  fs.appendFileSync(path.join(root, 'requests'), `${request.url}\n`)
  if (mode === 'hang' || (mode === 'hang-on-push' && isPush)) return
  const writes = request.url.endsWith('git-receive-pack')
  if (mode === 'read-only' && writes) return response.writeHead(403).end()
  if (request.headers.authorization !== expected && (writes || mode !== 'public')) {
    return response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end()
  }
  const losesAnswer = mode === 'lose-answer' && isPush
  // From now on, since the client may give up and ask again before the push is through.
  if (losesAnswer) fs.writeFileSync(modeFile, 'hang')
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: '1',
    GIT_PROTOCOL: request.headers['git-protocol'],
    HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
    CONTENT_TYPE: request.headers['content-type'],
    REQUEST_METHOD: request.method,
    REMOTE_USER: 'dev',
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
  }
  const backend = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] })
  const chunks = []
  request.pipe(backend.stdin.on('error', () => {}))
  backend.stdout.on('data', (chunk) => chunks.push(chunk))
  backend.on('close', () => {
    if (losesAnswer) return
    const output = Buffer.concat(chunks)
    const end = output.indexOf('\r\n\r\n')
    const lines = output.subarray(0, end).toString().split('\r\n')
    const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')))
    response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(end + 4))
  })
})
server.listen(0, '127.0.0.1', () => console.log(server.address().port))
