// The landing page, opened as the plain file that it is.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { browse, press, sees, withBrowser } from '../support/browser.js'
import { repository, sandbox } from '../support/sandbox.js'

/** A copy of the site in which the constant has this value. */
function siteWith(t, email) {
  const box = sandbox(t)
  fs.cpSync(path.join(repository, 'site'), box.project, { recursive: true })
  const parts = box.read('index.html').split(/const ACCESS_EMAIL = '.*'/)
  assert.equal(parts.length, 2)
  box.write({ 'index.html': parts.join(`const ACCESS_EMAIL = '${email}'`) })
  return pathToFileURL(box.path('index.html')).href
}

test('it fits a phone, shows its picture, and says that sign-up is not open', withBrowser, async (t) => {
  const look = async (page) => {
    assert.equal(await page.locator('html').evaluate((html) => html.scrollWidth), 375)
    assert.ok(await page.getByAltText(/dashboard/).evaluate((image) => image.naturalWidth > 0))
    await sees(page, 'Sign-up is not open yet')
    await page.getByLabel('Your email').fill('dev@example.invalid')
    await press(page, 'Request access')
    await sees(page, 'Nothing was sent')
  }
  await browse(siteWith(t, ''), look, { viewport: { width: 375, height: 700 } })
})

test('with an address, the form writes a mail to it', withBrowser, async (t) => {
  await browse(siteWith(t, 'access@example.invalid'), async (page) => {
    assert.equal(await page.getByText('not open yet').filter({ visible: true }).count(), 0)
    // No mail program is to start.
    await page.evaluate(() =>
      addEventListener('click', (event) => event.target.href && event.preventDefault()),
    )
    await page.getByLabel('Your email').fill('dev@example.invalid')
    await page.getByLabel('What do you').fill('files & a database?')
    await press(page, 'Request access')
    const mail = new URL(await page.getByRole('status').getByRole('link').getAttribute('href'))
    assert.equal(mail.protocol + mail.pathname, 'mailto:access@example.invalid')
    assert.match(mail.searchParams.get('body'), /dev@example.invalid[\s\S]*files & a database\?/)
  })
})
