// Finding one's way round the dashboard, in a real browser.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { browse, detail, inDashboard, press, sees, timeline, withBrowser } from '../support/browser.js'
import { serve } from '../support/dashboard.js'
import { expect, json, project } from '../support/project.js'
import { sandbox } from '../support/sandbox.js'
import { until } from '../support/wait.js'

const picture = (width) =>
  `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="10"><script>alert(1)</script></svg>`

test('search, pin, undo and redo by keyboard alone', withBrowser, async (t) => {
  const box = project(t)
  box.turn(['rm -r notes'], { prompt: 'older' })
  box.turn(['rm README.md'], { prompt: 'newer' })
  await inDashboard(box, async (page) => {
    const title = (name) => detail(page).getByRole('heading', { level: 1, name }).waitFor()
    const apply = async (key) => {
      await page.keyboard.press(key)
      await page.locator('dialog .primary:focus').waitFor()
      await page.keyboard.press('Enter')
      await page.getByRole('dialog').waitFor({ state: 'detached' })
    }
    await title('newer')
    await page.keyboard.type('jj')
    await title('older')
    await page.keyboard.type('k')
    await title('rm README.md')
    await page.keyboard.type('/ideas')
    await sees(timeline(page), 'notes/ideas.txt')
    await page.keyboard.press('Enter')
    await page.keyboard.press('p')
    await timeline(page).getByRole('img', { name: 'Pinned' }).waitFor()
    assert.deepEqual(
      json(box, ['log']).map(({ pinned }) => pinned),
      [false, true],
    )
    await apply('u')
    assert.deepEqual([box.exists('notes/ideas.txt'), box.exists('README.md')], [true, false])
    await detail(page).getByRole('button', { name: 'Redo' }).waitFor()
    await apply('r')
    assert.ok(!box.exists('notes'))
    await page.keyboard.press('?')
    await sees(page.getByRole('dialog'), 'Pin or unpin')
    await page.keyboard.press('Escape')
    await page.keyboard.press('5')
    await sees(page, 'Free on disk')
  })
})

test('a long history is read as it is scrolled, and stays current', withBrowser, async (t) => {
  const box = sandbox(t)
  for (let run = 1; run <= 70; run++) box.backstep(['exec', '--', 'touch', `file-${run}.txt`])
  await inDashboard(box, async (page) => {
    const cards = timeline(page).getByRole('article')
    await sees(timeline(page), 'file-70.txt')
    assert.ok((await cards.count()) < 70)
    await until(async () => {
      await cards.last().scrollIntoViewIfNeeded()
      return (await cards.count()) === 70
    })
    await cards.last().scrollIntoViewIfNeeded()
    expect(box, 0, ['undo', '--yes', json(box, ['log']).at(-1).id])
    await sees(cards.last(), 'undone')
    await until(async () => (await cards.count()) === 71)
  })
})

test(
  'pictures before and after, secrets on request, and no page is wider than a phone',
  withBrowser,
  async (t) => {
    const box = project(t)
    box.write({ 'logo.svg': picture(20) })
    box.turn([
      { write: 'logo.svg', content: picture(30) },
      `rm .env; echo ${'x'.repeat(300)} > ${'y'.repeat(200)}`,
    ])
    const phone = { viewport: { width: 375, height: 700 }, colorScheme: 'dark' }
    await inDashboard(
      box,
      async (page) => {
        const overflow = () =>
          page.$$eval(
            'html, .timeline, .detail, .scroller',
            (all) => all.filter((one) => one.scrollWidth > one.clientWidth).length,
          )
        await sees(timeline(page), 'tidy up')
        assert.equal(await overflow(), 0)
        await timeline(page).getByRole('link', { name: 'tidy up' }).click()
        await detail(page).getByRole('img', { name: 'After' }).scrollIntoViewIfNeeded()
        await sees(detail(page), '20 × 10')
        await sees(detail(page), '30 × 10')
        assert.equal(await overflow(), 0)
        assert.equal(await page.getByText('very-secret-value').count(), 0)
        await press(page, 'Show secrets')
        await sees(page, 'very-secret-value')
        const alone = await page.getByRole('img', { name: 'After' }).evaluate((image) => image.src)
        for (const [name, text] of [
          ['Approvals', 'Nothing is waiting'],
          ['Agents', 'need no connecting'],
          ['Policy', 'No rules yet'],
          ['Settings', 'keep_days'],
        ]) {
          await page.getByRole('link', { name, exact: true }).click()
          await sees(page, text)
          assert.equal(await overflow(), 0, name)
        }
        // Its script would open a dialog, which counts as a fault.
        await page.goto(alone)
      },
      phone,
    )
  },
)

test('settings, pausing and the health of an agent', withBrowser, async (t) => {
  const box = project(t)
  box.write({ '../../.claude/settings.json': '{}' })
  // A `claude` on the PATH would be started.
  box.env.PATH = '/usr/bin:/bin'
  await inDashboard(box, async (page) => {
    await page.getByRole('link', { name: 'Agents' }).click()
    await sees(page, 'not protected')
    expect(box, 0, ['setup', '--yes', '--agent', 'claude-code', '--no-ctrl-z'])
    await press(page, 'Check again')
    await sees(page, 'undo brought it back')

    await page.getByRole('link', { name: 'Settings' }).click()
    const enter = async (key, text) => {
      await page.getByLabel(key, { exact: true }).fill(text)
      await page.keyboard.press('Tab')
    }
    await enter('keep_days', 'soon')
    await sees(page, 'must be a whole number')
    await enter('keep_days', '30')
    await sees(page, '30 days')
    await enter('exclude', '*.iso\n\na "b", c\n')
    await sees(page, 'Saved exclude')
    const { keep_days, exclude } = json(box, ['config'])
    assert.deepEqual([keep_days, exclude], [30, ['*.iso', 'a "b", c']])
    await press(page, 'Reset keep_days')
    await sees(page, '14 days')

    await page.getByRole('switch', { name: 'paused' }).click()
    await sees(page, 'Backstep is paused')
    await press(page, 'Resume')
    await page.getByText('Backstep is paused').waitFor({ state: 'detached' })
    assert.equal(json(box, ['status']).paused, false)
    await press(page, 'Clean up…')
    await press(page.getByRole('dialog'), 'Clean up')
    await sees(page, 'The store went from')
  })
})

test(
  'without the token the page shows no history, and it says when the dashboard has stopped',
  withBrowser,
  async (t) => {
    const box = project(t)
    box.turn(['rm README.md'])
    const server = await serve(box)
    await browse(server.origin, async (page) => {
      await sees(page, 'This page needs its token')
      await page.goto(server.address)
      await sees(page, 'rm README.md')
      server.child.kill()
      await sees(page, 'The dashboard does not answer')
    })
  },
)
