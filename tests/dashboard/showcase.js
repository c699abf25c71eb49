// A morning's work on a small shop, for pictures of the dashboard. The turns are scripted, and all that they do is real.
import { findServers, startServer } from '../../scripts/support/postgres.js'
import { beginCall, expect } from '../support/project.js'

const CART = `import { rates } from './tax.js'

export function total(cart, country) {
  const net = cart.lines.reduce((sum, line) => sum + line.price * line.quantity, 0)
  const shipping = net > 5000 ? 0 : 495
  return Math.round((net + shipping) * (1 + rates[country]))
}
`

const logo = (colour, radius) =>
  `<svg xmlns="http://www.w3.org/2000/svg" width="96" height="96"><rect width="96" height="96" rx="${radius}" fill="${colour}"/>
<path d="M28 38h40l-4 32H32zM38 38a10 12 0 0 1 20 0" fill="none" stroke="#fff" stroke-width="5"/></svg>\n`

const SEED = `
  CREATE TABLE customers (id serial PRIMARY KEY, email text NOT NULL, plan text, last_seen date);
  CREATE TABLE coupons (code text PRIMARY KEY, percent int NOT NULL, expires date);
  INSERT INTO customers (email, plan, last_seen)
    SELECT 'customer' || n || '@example.com', 'trial', date '2026-01-01' + n * 3 FROM generate_series(1, 40) n;
  INSERT INTO coupons VALUES ('WELCOME', 10, NULL), ('SPRING', 15, '2027-05-31'), ('STAFF', 30, NULL);`

export async function showcase(box) {
  const postgres = await startServer(findServers().at(-1).bin)
  box.onRemove(() => postgres.stop())
  const url = postgres.createDatabase('shop')
  box.project = box.path('../shop')
  Object.assign(box.env, { PATH: `${postgres.bin}:${box.env.PATH}`, DATABASE_URL: url })
  const months = Array.from({ length: 12 }, (_, at) => String(at + 1).padStart(2, '0'))
  box.write({
    '.gitignore': '.env\nexports/\n',
    '.env': 'STRIPE_KEY=not-a-real-key\n',
    'src/cart.js': CART,
    'src/tax.js': 'export const rates = { de: 0.19, fr: 0.2, nl: 0.21 }\n',
    'public/logo.svg': logo('#e8590c', 8),
    '../docs-site/index.md': '# Shop\n\nInstal it with npm.\n',
    ...Object.fromEntries(
      months.map((month) => [`exports/2026-${month}.csv`, `order,total\n1${month},4990\n`]),
    ),
  })
  box.run('psql', ['-X', url, '-c', SEED])
  box.sh('git init -q -b main && git add -A && git commit -qm start')
  expect(box, 0, ['connect', 'postgres', url])
  const psql = (sql) => `psql $DATABASE_URL -c "${sql}"`

  box.turn([{ write: '../docs-site/index.md', content: '# Shop\n\nInstall it with npm.\n' }], {
    prompt: 'Fix the typos in the install guide',
    session: 'docs',
    cwd: '../docs-site',
  })
  box.turn([{ write: 'public/logo.svg', content: logo('#1c7ed6', 28) }, 'git commit -qam "Round the logo"'], {
    prompt: 'Make the logo blue, with rounder corners',
  })
  box.turn(['git reset --hard HEAD~1', 'git clean -fdx'], { prompt: 'Start again from a clean checkout' })
  expect(box, 0, ['undo', '--yes'])
  box.hook('UserPromptSubmit', { prompt: 'Add Spain to the tax rates and deploy' })
  const edit = "sed -i 's/fr:/es: 0.21, fr:/' src/tax.js"
  const end = beginCall(box, edit)
  box.sh(edit)
  end()
  // Reported and not run, since it would leave the machine.
  beginCall(box, 'vercel deploy --prod')()
  box.hook('Stop')
  box.turn(
    [
      { write: 'src/cart.js', content: CART.replace('5000 ? 0 : 495', '3500 ? 0 : 495') },
      psql('DROP TABLE coupons'),
      psql("UPDATE customers SET plan = 'free' WHERE id < 3"),
      'rm -rf exports',
    ],
    { prompt: 'Ship free from €35, and clean up what we no longer use' },
  )
}
