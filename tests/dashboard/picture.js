// `node tests/dashboard/picture.js`: renews the pictures and the terminal output that the README and the landing page show.
import fs from 'node:fs'
import path from 'node:path'
import { launch, serve, visit } from '../support/dashboard.js'
import { repository, Sandbox } from '../support/sandbox.js'
import { showcase } from './showcase.js'

const site = (name) => path.join(repository, 'site', name)
const TAGS = { 1: 'b', 2: 'i', 31: 'span class="no"', 32: 'span class="yes"', 33: 'span class="part"' }

async function takePictures(box) {
  const [{ address }, browser] = [await serve(box), await launch()]
  box.onRemove(() => browser.close())
  for (const colorScheme of ['light', 'dark']) {
    const viewport = { width: 1280, height: 860 }
    const page = await visit(browser, address, { colorScheme, viewport, deviceScaleFactor: 1.5 })
    await page.locator('.change').first().waitFor()
    await page.screenshot({ path: site(`dashboard-${colorScheme}.png`), animations: 'disabled' })
  }
}

/** A command and all that it prints, with its colours as markup. */
function transcript(box, args) {
  const { stdout, stderr } = box.backstep(args, { env: { CLICOLOR_FORCE: '1' } })
  const typed = args.map((word) => (word.includes(' ') ? `'${word}'` : word)).join(' ')
  const [first, ...parts] = (stdout + stderr).replaceAll('&', '&amp;').replaceAll('<', '&lt;').split('\x1b[')
  const marked = parts.map((part) => {
    const [, code, text] = part.match(/^([\d;]*)m(.*)/s)
    return TAGS[code] && text ? `<${TAGS[code]}>${text}</${TAGS[code].split(' ')[0]}>` : text
  })
  return `<i>$</i> <b>backstep ${typed}</b>\n${[first, ...marked].join('').trimEnd()}`
}

function recordOutput(box) {
  const outputs = {
    undo: [['undo', '--yes']],
    policy: [
      ['exec', '--', 'git', 'checkout', '-q', '.'],
      ['policy', 'try', 'rm -rf node_modules'],
      ['policy', 'try', 'docker volume prune'],
    ],
  }
  let page = fs.readFileSync(site('index.html'), 'utf8')
  for (const [name, commands] of Object.entries(outputs)) {
    const text = commands.map((args) => transcript(box, args)).join('\n\n')
    page = page.replace(new RegExp(`(?<=id="${name}-output">).*?(?=</pre>)`, 's'), () => text)
  }
  fs.writeFileSync(site('index.html'), page)
}

const box = new Sandbox()
try {
  await showcase(box)
  await takePictures(box)
  recordOutput(box)
} finally {
  await box.remove()
}
