// `backstep ui` in a sandbox, and a real Chromium to look at it with.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { chromium } from 'playwright-core'
import { connectRaw } from './mcp.js'
import { backstepBin, repository } from './sandbox.js'
import { until } from './wait.js'

/** Starts the dashboard. `api(method, route, body)` gives the parsed answer, and fails unless its status is 200. */
export async function serve(box, { args = ['--port', '0', '--no-open'], env } = {}) {
  const server = connectRaw(box, [backstepBin, 'ui', ...args], { env })
  const address = await until(() => server.lines()[0], server.stderr)
  const { origin, port, searchParams } = new URL(address)
  const token = searchParams.get('token')
  const ask = async (method, route, body) => {
    const headers = { authorization: `Bearer ${token}` }
    const response = await fetch(`${origin}/api/${route}`, { method, headers, body: JSON.stringify(body) })
    return { status: response.status, body: await response.json() }
  }
  const api = async (...request) => {
    const { status, body } = await ask(...request)
    assert.equal(status, 200, JSON.stringify(body))
    return body
  }
  return { ...server, address, origin, port, token, ask, api }
}

export function launch() {
  const programs = process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, 'chromium'))
  return chromium.launch({ executablePath: programs.find(fs.existsSync), env: { PATH: process.env.PATH } })
}

/**
 * Opens `address` in a fresh profile. `page.faults` lists script errors, breaches of the content policy and requests
 * to any other origin. With BACKSTEP_TEST_PAGES set, the pages come from the checkout and need no build.
 */
export async function visit(browser, address, options = {}) {
  const context = await browser.newContext({
    viewport: { width: 1360, height: 860 },
    locale: 'en-GB',
    ...options,
  })
  const page = Object.assign(await context.newPage(), { faults: [] })
  const { origin } = new URL(address)
  page.on('pageerror', (error) => page.faults.push(error.stack))
  page.on('dialog', (dialog) => page.faults.push(`dialog: ${dialog.message()}`) && dialog.accept())
  page.on('console', (line) => /Content Security|Trusted/.test(line.text()) && page.faults.push(line.text()))
  page.on('request', (request) => new URL(request.url()).origin === origin || page.faults.push(request.url()))
  if (process.env.BACKSTEP_TEST_PAGES && address.startsWith('http')) {
    await page.route(/^[^?]*\.(js|css|svg)$/, (route) =>
      route.fulfill({
        path: path.join(repository, 'crates/dashboard/pages', new URL(route.request().url()).pathname),
      }),
    )
  }
  await page.goto(address)
  return page
}
