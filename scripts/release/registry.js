// Serves a staged release on loopback as the npm registry would, so that npm itself chooses the platform package.
import { once } from 'node:events'
import fs from 'node:fs'
import http from 'node:http'
import path from 'node:path'
import { readJson } from '../support/run.js'

/** @param {string} folder What `stage.js` wrote. */
export async function serveRelease(folder) {
  /** @type {Map<string | undefined, string | Buffer>} */
  const pages = new Map()
  const server = http.createServer(({ url }, response) => {
    response.writeHead(pages.has(url) ? 200 : 404).end(pages.get(url) ?? '{}')
  })
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')
  const url = `http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`
  for (const { file, integrity, manifest } of readJson(path.join(folder, 'packages.json'))) {
    const { name, version } = manifest
    const versions = { [version]: { ...manifest, dist: { tarball: `${url}/${name}/-/${file}`, integrity } } }
    pages.set(`/${name}`, JSON.stringify({ name, 'dist-tags': { latest: version }, versions }))
    pages.set(`/${name}/-/${file}`, fs.readFileSync(path.join(folder, file)))
  }
  return url
}
