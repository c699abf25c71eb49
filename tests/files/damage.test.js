// Each way of losing work through the shell is undone exactly, and redone exactly.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { expect, files, json, project, roundTrip } from '../support/project.js'

const kinds = {
  deleting: [
    'rm src/app.js .env',
    'rm -rf src notes data',
    'rm -rf ./* .[!g]*',
    'cd src && rm -r lib && cd .. && rm notes/*.txt',
    'find . -name "*.js" -not -path "./.git/*" -delete',
    'ls notes/* data/* | xargs rm',
    'for f in src/*.js; do rm "$f"; done',
    'rm README.md; false',
  ],
  overwriting: [
    'echo > .env',
    ': > src/app.js; echo more >> README.md',
    'sed -i s/line/row/ src/app.js',
    'cp README.md .env',
    'mv notes/ideas.txt src/app.js',
    'mv src source',
    'truncate -s 3 data/users.csv',
    'cat <<EOF | tee .env data/users.csv\nblank\nEOF',
    'rm -r src && echo file > src',
    'rm README.md && mkdir -p README.md/deep && echo x > README.md/deep/file',
    'ln -sf /etc/hostname .env',
    'chmod -R go-rwx src',
  ],
  'outside the project': [
    'rm ~/Documents/tax.txt',
    'rm -rf "$HOME/Documents" ../sibling',
    'cd ../sibling && echo gone > keep.txt',
    'D=~/Documents; rm "$D"/*.txt',
    'sh -c "rm ~/Documents/tax.txt"',
    'find ~/Documents -type f -exec rm {} +',
    'env FOO=1 nice rm ../sibling/keep.txt',
    `node -e "require('fs').rmSync('../sibling', { recursive: true })"`,
    'mv src ~/Documents/',
    'cp README.md ~/Documents/tax.txt --sparse always --no-preserve mode',
    'awk -v out="$HOME/Documents/tax.txt" "{ print > out }" README.md',
    'git merge-file ~/Documents/tax.txt README.md .env || true',
    'cp .env tax.txt; tar cf all.tar tax.txt; tar -C ~ -C Documents -xf all.tar',
    'mkdir -p ~/new/deep && echo x > ~/new/deep/file',
  ],
}

for (const [kind, commands] of Object.entries(kinds)) {
  describe(kind, () => {
    for (const command of commands) test(command, (t) => roundTrip(project(t), [command]))
  })
}

describe('through something else', () => {
  const indirect = {
    'bash tidy.sh': { 'tidy.sh': 'rm -rf data\nrm ~/Documents/tax.txt\n' },
    'node tidy.cjs': { 'tidy.cjs': `require('fs').rmSync(['no', 'tes'].join(''), { recursive: true })` },
    'npm run --silent --logs-max=0 --cache="$TMPDIR" --no-update-notifier clean': {
      'package.json': '{"scripts": {"clean": "rm -rf data ../sibling"}}',
    },
    'make clean': { Makefile: 'OUT = notes ../sibling\nclean:\n\trm -rf $(OUT)\n' },
    'make marked': { Makefile: '\ufeffmarked:\n\trm -rf ../sibling\n' },
    'rsync -a --delete notes/ ../sibling/ --timeout 30': {},
    'eval "$(echo cm0gLmVudg== | base64 -d)"': {},
  }
  for (const [command, given] of Object.entries(indirect)) {
    test(command, (t) => {
      const box = project(t)
      box.write(given)
      roundTrip(box, [command])
    })
  }
})

describe('git, in a work tree elsewhere', () => {
  for (const command of [
    'git worktree remove --force feature',
    'cd ~/trees/other && git worktree remove -f trees/feature',
    'GIT_DIR=~/library/.git GIT_WORK_TREE=~/library git reset -q --hard',
    'GIT_WORK_TREE=~/library git checkout -qf',
    'git --work-tree=../sibling clean -qfd',
    'git checkout-index -af --prefix="$HOME/library/"',
    'cd src && git checkout-index -af --prefix=../../library/',
  ]) {
    test(command, (t) => {
      const box = project(t)
      box.sh(
        'for name in feature other; do git worktree add -q ~/trees/$name; done; git clone -q . ~/library',
      )
      box.sh('echo mine | tee -a ~/trees/feature/untracked ~/library/{README.md,src/app.js}')
      const work = () => files(box, { skip: ['.backstep', 'work/app/.git', 'library/.git'], mtime: false })
      const before = work()
      box.turn([command])
      assert.notDeepEqual(work(), before)
      expect(box, 0, ['undo', '--yes'])
      assert.deepEqual(work(), before)
    })
  }
})

test('a folder that is no repository', (t) => {
  roundTrip(project(t, { git: false }), ['rm -rf src .env', 'echo new > made.txt'])
})

test('the Write tool, in the project and out of it', (t) => {
  roundTrip(project(t), [
    { write: 'src/app.js', content: 'short\n' },
    { write: 'brand/new/file.js', content: 'new\n' },
    { write: '../../Documents/tax.txt', content: '' },
  ])
})

test('a turn that changes one file many times', (t) => {
  roundTrip(project(t), [
    { write: 'src/app.js', content: 'one\n' },
    'mv src/app.js src/main.js',
    'echo two >> src/main.js',
    'rm -r src',
    'mkdir src && echo three > src/app.js',
  ])
})

test('the whole project, undone from the folder above', (t) => {
  const box = project(t)
  const [before, head] = [files(box), box.sh('git rev-parse HEAD; git status --short').stdout]
  box.turn(['rm -rf ../app'])
  expect(box, 0, ['undo', '--yes'], { cwd: '..' })
  assert.deepEqual(files(box), before)
  assert.equal(box.sh('git rev-parse HEAD; git status --short').stdout, head)
})

test('a rebuildable folder is saved when a command names it', (t) => {
  const box = project(t)
  box.write({ 'node_modules/left-pad/index.js': 'patched by hand\n' })
  roundTrip(box, ['rm -rf node_modules'], { env: { BACKSTEP_REBUILDABLE_SECONDS: '0' } })
})

test('a rebuildable folder that is left out is listed, and no cause for a warning', (t) => {
  const box = project(t)
  box.write({ 'node_modules/left-pad/index.js': 'x\n' })
  const answers = box.turn(['./unknown-tool; rm README.md'], { env: { BACKSTEP_REBUILDABLE_SECONDS: '0' } })
  assert.deepEqual(
    answers.filter((answer) => answer.systemMessage),
    [],
  )
  const [action] = json(box, ['log'])
  assert.equal(action.coverage, 'full')
  assert.ok(action.gaps.some((gap) => gap.harmless && gap.path.endsWith('node_modules')))
})

test('a change that keeps the size and the time is seen', (t) => {
  const box = project(t)
  box.write({
    'swap.sh': 'f=$(echo REA)DME.md; touch -r $f "$TMPDIR/t"; echo "# ppa" > $f; touch -r "$TMPDIR/t" $f',
  })
  box.turn(['touch warm'])
  roundTrip(box, ['bash swap.sh'])
})

test('a command that only reads is not recorded', (t) => {
  const box = project(t)
  box.turn(['ls -la src | head', 'cat README.md', 'git status'])
  assert.deepEqual(json(box, ['log']), [])
  assert.match(expect(box, 1, ['undo', '--yes']), /Nothing to undo/)
})

for (const command of ['ln -s ~/Documents d; rm -rf d/*', 'ln -s ~/work w && cd w && rm s*/keep.txt']) {
  test(`a glob behind a link that the command makes: ${command}`, (t) => roundTrip(project(t), [command]))
}

test('a project that was swapped for a link is undone from the folder above', (t) => {
  const box = project(t)
  const before = files(box)
  box.turn(['cd .. && mv app moved && ln -s moved app'])
  assert.match(expect(box, 1, ['undo', '--yes']), /backstep log --all/)
  expect(box, 0, ['undo', '--yes'], { cwd: '..' })
  assert.deepEqual(files(box), before)
})
