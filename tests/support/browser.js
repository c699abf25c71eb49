// One browser for a test file, and a page on a sandbox's dashboard for each test.
import assert from 'node:assert/strict'
import { after } from 'node:test'
import { launch, serve, visit } from './dashboard.js'
import { needs } from './programs.js'

export const withBrowser = needs('chromium')

let browser
after(async () => (await browser)?.close())

/** Runs `work(page)`, and fails if the page had any fault meanwhile. */
export async function browse(address, work, options) {
  browser ??= launch()
  const page = await visit(await browser, address, options)
  try {
    await work(page)
  } catch (error) {
    const shown = await page.locator('body').innerText()
    throw new Error(`${error.message}\n${page.faults.join('\n')}\nThe page shows:\n${shown}`, {
      cause: error,
    })
  } finally {
    await page.context().close()
  }
  assert.deepEqual(page.faults, [])
}

/** The same on a new dashboard, as `work(page, server)`. */
export async function inDashboard(box, work, options) {
  const server = await serve(box)
  await browse(server.address, (page) => work(page, server), options)
}

export const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click()

export const sees = (scope, text) => scope.getByText(text).first().waitFor()

export const detail = (page) => page.getByRole('region', { name: 'Detail' })

export const timeline = (page) => page.getByRole('region', { name: 'Timeline' })

/** Opens the run or action whose line in the timeline has this text. */
export async function choose(page, text) {
  await timeline(page).getByRole('link').filter({ hasText: text }).first().click()
  await detail(page).getByRole('heading', { level: 1 }).filter({ hasText: text }).waitFor()
}

/** Presses the button that applies the plan on show, and waits until all of it is done. */
export async function confirm(page, name) {
  await press(page.getByRole('dialog'), name)
  await page.getByRole('dialog').waitFor({ state: 'detached' })
}
