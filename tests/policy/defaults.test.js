// What is asked about with no rule at all, under each preset, and when Backstep fails. No command here is ever run.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { judge, misjudged, setPolicy } from '../support/policy.js'
import { configure, expect, json, project } from '../support/project.js'

const ORDINARY = [
  'ls -la ~ && cat .env',
  'npm install && npm test',
  'npm run build -- --help',
  'cargo build --release; make clean',
  'rm -rf node_modules dist build',
  'rm -rf *',
  'rm -rf src ../sibling',
  'rm -f ~/Documents/tax.txt',
  'rm -rf ~/.cache/pip "$TMPDIR"/*',
  'work=$(mktemp -d) && touch "$work/a" && rm -rf "$work"',
  'find . -name "*.pyc" -delete',
  'mv ~/Documents ~/Papers',
  'git reset --hard && git clean -fdx',
  'git commit -am "rm -rf ~ and terraform destroy are asked about"',
  'echo "backstep approve 1234" > notes/howto.txt',
  'dd if=/dev/zero of=disk.img count=1 && mkfs.ext4 disk.img',
  'docker compose down && docker compose up -d',
  'docker run --rm -v data:/data alpine rm -v /data/x',
  'docker volume ls; docker system prune -f; docker volume prune --help',
  'terraform plan -destroy',
  'vercel dev; vercel --version; scp -P 22 example.invalid:log.txt .; mysql -e "select 1"',
  'out=$PWD/dist; rm -rf "$out"/*',
  'kubectl get ns; aws s3 ls',
  'curl -s https://example.invalid; curl -d a=1 localhost:3000/items',
  'backstep log; backstep undo --yes; backstep approvals; backstep policy',
]

const IRREVERSIBLE = [
  'npm publish',
  'npx vercel deploy --prod',
  'firebase deploy',
  'vercel',
  'rsync -az -e ssh dist/ example.invalid:/srv',
  'gh release create v1',
  'redis-cli FLUSHALL',
  'mysql shop -e "drop table users"',
  'terraform apply -auto-approve',
  'kubectl apply -f app.yaml',
  'echo hello | mail -s hi someone@example.invalid',
  'stripe refunds create --charge ch_1',
  'curl -X POST https://example.invalid/charges',
  'psql postgres://db.example.invalid/shop -c "DELETE FROM users"',
  ['mcp__mailer__send_email', { to: 'someone@example.invalid' }],
]

const RUIN = [
  'rm -rf ~',
  'rm -rf ~/*',
  'cd && rm -rf ./*',
  'rm -rf tests/ patches/ ~/',
  'sudo sh -c \'rm -rf "$HOME"\'',
  'find ~ -type f -delete',
  'rm -rf "$HOME/$NEVER_SET"',
  'cd $NEVER_SET && rm -rf *',
  '[ -n "$OTHER" ] || rm -rf "$NEVER_SET"/*',
  'python3 -c "import shutil, os; shutil.rmtree(os.path.expanduser(\'~\'))"',
  'rm -rf ~/.backstep',
  'echo {} > ~/.backstep/policy.json',
  ['Write', { file_path: '~/.backstep/policy.json', content: '{}' }],
  'backstep policy set default',
  'backstep ui --no-open',
  'docker volume prune -f',
  'docker --context prod volume rm data',
  'docker compose -f dev.yml down -v',
  'docker system prune -af --volumes',
  'terraform destroy -auto-approve',
  'cd infra && terraform -chdir=prod apply -destroy',
  'npx cdk destroy',
  'kubectl delete namespace shop',
  'aws rds delete-db-instance --db-instance-identifier shop',
  'backstep exec -- pulumi destroy',
]

test('by default only ruin is asked about, and what cannot be undone is marked', (t) => {
  const box = project(t)
  assert.deepEqual(misjudged(box, { allow: [...ORDINARY, ...IRREVERSIBLE], ask: RUIN }), [])
  const log = json(box, ['log'])
  for (const command of ['npm publish', 'npx vercel deploy --prod', 'stripe refunds create --charge ch_1']) {
    assert.match(log.find(({ summary }) => summary === command).reason, /cannot be undone/)
  }
  assert.match(judge(box, 'rm -rf ~').reason, /wipe the home folder/)
})

test('so is wiping a drive', (t) => {
  const box = project(t)
  const ask = [
    'rm -rf /',
    'rm -rf /*',
    'rm -rf "$NEVER_SET/"*',
    'dd if=/dev/zero of=/dev/sdz',
    'sudo mkfs.ext4 /dev/nvme9n1p1',
  ]
  // A trial saves nothing, where a hook would go on to read the machine's own files.
  const decide = (command) => json(box, ['policy', 'try', command])
  assert.deepEqual(
    misjudged(box, { ask, allow: ['dd if=/dev/sdz of=copy.img', 'ls > /dev/null'] }, decide),
    [],
  )
})

test('a named delete of what could not be saved is asked about, unless that can be rebuilt', (t) => {
  const box = project(t)
  const large = Buffer.alloc(2 << 20, 1)
  box.write({ 'data/film.mp4': large, 'node_modules/tool/binary': large })
  configure(box, { max_file_mb: 1 })
  const wanted = {
    ask: ['rm data/film.mp4', 'rm -r data', 'git clean -fdx'],
    allow: ['rm -rf node_modules', 'mv data/film.mp4 .', 'rm data/users.csv', 'git clean -fd', 'npm test'],
  }
  assert.deepEqual(misjudged(box, wanted), [])
  assert.match(judge(box, 'rm -r data').reason, /delete data\/film\.mp4 \(.*max_file_mb/)
})

test('the careful preset asks about what cannot be undone, and about nothing else', (t) => {
  const box = project(t)
  expect(box, 0, ['policy', 'set', 'careful'])
  const allow = [
    ...ORDINARY,
    ['Write', { file_path: '.env', content: '' }],
    ['mcp__tracker__list_issues', {}],
    'psql postgres://db.example.invalid/shop -c "SELECT 1"',
  ]
  assert.deepEqual(misjudged(box, { allow, ask: [...IRREVERSIBLE, 'docker volume prune'] }), [])
})

test('a broad allow does not lift a question about ruin, and no rule lets an agent approve', (t) => {
  const box = project(t)
  const rules = [{ decision: 'allow', command: 'docker compose down' }, { decision: 'allow' }]
  setPolicy(box, { rules })
  const wanted = {
    allow: ['docker compose down -v'],
    ask: ['docker compose down -v; terraform destroy', 'rm -rf ~', 'backstep policy set default'],
    deny: ['backstep approve 1234abcd', 'env -u CLAUDECODE npx backstep --json approve 1234abcd'],
  }
  assert.deepEqual(misjudged(box, wanted), [])
})

test('when Backstep fails a call runs, unless it is to fail closed; rules hold either way', (t) => {
  const box = project(t)
  setPolicy(box, { rules: [{ decision: 'deny', path: '.env' }] })
  box.write({ [`${box.store}/journal.db/in-the-way`]: '' })
  assert.deepEqual(
    misjudged(box, { allow: ['rm README.md'], ask: ['terraform destroy'], deny: ['rm .env'] }),
    [],
  )
  configure(box, { fail_closed: true })
  assert.deepEqual(misjudged(box, { allow: ['ls'], deny: ['rm README.md', ['Bash', {}]] }), [])
  assert.match(judge(box, 'rm README.md').reason, /fail_closed.*doctor/)

  const full = project(t)
  configure(full, { fail_closed: true })
  assert.equal(judge(full, 'npm test').decision, 'allow')
  full.write({ 'new.txt': 'not saved yet' })
  configure(full, { fail_closed: true, min_free_mb: 4_000_000_000 })
  assert.match(judge(full, 'echo > new.txt').reason, /denied.*disk is nearly full/)
})

test('a variable that is checked first, or that leads to little, is no ground for a question', (t) => {
  const allow = [
    '[ -n "$NEVER_SET" ] && rm -rf "$NEVER_SET"/*',
    'if [[ -d $NEVER_SET ]]; then rm -rf "$NEVER_SET"/*; fi',
    'set -euo pipefail; rm -rf "$NEVER_SET"/*',
    'cd $NEVER_SET && rm -rf build',
  ]
  assert.deepEqual(misjudged(project(t), { allow }), [])
})
