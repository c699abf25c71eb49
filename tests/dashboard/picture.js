// `node tests/dashboard/picture.js`: takes the pictures of the dashboard that the README and the landing page show.
import path from 'node:path'
import { launch, serve, visit } from '../support/dashboard.js'
import { repository, Sandbox } from '../support/sandbox.js'
import { showcase } from './showcase.js'

const [box, browser] = [new Sandbox(), await launch()]
try {
  await showcase(box)
  const { address } = await serve(box)
  for (const colorScheme of ['light', 'dark']) {
    const viewport = { width: 1280, height: 860 }
    const page = await visit(browser, address, { colorScheme, viewport, deviceScaleFactor: 1.5 })
    await page.locator('.change').first().waitFor()
    await page.screenshot({
      path: path.join(repository, `site/dashboard-${colorScheme}.png`),
      animations: 'disabled',
    })
  }
} finally {
  await browser.close()
  await box.remove()
}
