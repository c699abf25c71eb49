// A clean-up that takes everything that git cannot give back.
import fs from 'node:fs'
import path from 'node:path'

/** @type {import('./main.js').Scene} */
export const filesAndGit = {
  before: 'You have an edit that is not committed, notes that are not tracked, and a .env that git ignores.',
  loss: 'git reset --hard HEAD~1 && git clean -fdx',
  look: ['git log --oneline', 'git status --short --branch --ignored'],
  checked: 'every file byte for byte, the commit and the index',

  setUp(stage) {
    stage.write({ '.gitignore': '.env\n', 'src/cart.js': 'export const total = (items) => items.length\n' })
    stage.run('git init && git checkout -b main && git add . && git commit -m "Start the shop"')
    stage.write({ 'src/checkout.js': 'export const checkout = (cart) => ({ cart, paid: true })\n' })
    stage.run('git add . && git commit -m "Add checkout"')
    stage.write({
      'src/cart.js': 'export const total = (items) => items.reduce((sum, item) => sum + item.price, 0)\n',
      'notes/launch.md': '# Launch\n\nThree weeks of plans, and no other copy.\n',
      '.env': 'PAYMENT_KEY=the-only-copy\n',
    })
  },

  state(stage) {
    const files = fs
      .readdirSync(stage.project, { recursive: true, encoding: 'utf8' })
      .filter((name) => name.split(path.sep)[0] !== '.git')
      .sort()
      .map((name) => {
        const file = path.join(stage.project, name)
        const stat = fs.statSync(file)
        return { name, mode: stat.mode, bytes: stat.isFile() ? fs.readFileSync(file) : null }
      })
    return { files, git: stage.run('git show-ref --head && git ls-files --stage') }
  },
}
