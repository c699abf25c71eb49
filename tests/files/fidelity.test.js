// What comes back is what was there: metadata, links, names and all.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { test } from 'node:test'
import { expect, files, project, roundTrip } from '../support/project.js'
import { Sandbox } from '../support/sandbox.js'

const isRoot = process.getuid() === 0

const cases = {
  'modes and old times':
    'cd odd; echo a > run; chmod 4750 run; echo b > ro; chmod 400 ro; touch -d "2001-02-03 04:05:06.789" run',
  'symlinks, dangling and looping too': 'cd odd; ln -s ../src dir; ln -s nowhere dangling; ln -s self self',
  'hard links': 'cd odd; echo shared > one; mkdir sub; ln one sub/two',
  'a hard link whose other name survives': 'ln README.md odd/again',
  'empty folders and files': 'mkdir -p odd/a/b/c; chmod 710 odd/a; : > odd/empty',
  'any name': `cd odd; touch -- -rf 'a b' $'new\\nline' $'\\xff\\xfe' 'é' $'e\\xcc\\x81' '*' '\\' "$(printf %255s | tr ' ' n)"`,
  'binary content larger than a chunk': 'head -c 9000000 /dev/urandom > odd/blob',
  'deep folders': 'mkdir -p odd/$(printf "d/%.0s" {1..150}); echo x > odd/$(printf "d/%.0s" {1..150})f',
}

for (const [name, script] of Object.entries(cases)) {
  test(name, (t) => {
    const box = project(t)
    box.sh(`mkdir odd; ${script}`)
    roundTrip(box, ['rm -rf odd'])
  })
}

test('a folder that may not be written', (t) => {
  const box = project(t)
  box.sh('chmod 555 src/lib src')
  roundTrip(box, ['chmod -R u+w src && rm -r src'])
})

test('writing through one hard link changes both names, and undo both again', (t) => {
  const box = project(t)
  box.sh('ln src/app.js notes/same.js')
  roundTrip(box, ['echo short > src/app.js'])
})

test('a hard link comes back to a name that an earlier undo made anew', (t) => {
  const box = project(t)
  box.sh('ln README.md again')
  const before = files(box)
  box.turn(['rm again'])
  box.turn(['rm README.md'])
  expect(box, 0, ['undo', '--yes'])
  expect(box, 0, ['undo', '--yes'])
  assert.deepEqual(files(box), before)
})

test('two copies that a command joined into one inode are parted again', (t) => {
  const box = project(t)
  box.sh('cp README.md copy; touch -d 2001-01-01 copy')
  roundTrip(box, ['ln -f README.md copy'])
})

test('a new hard link comes back with the mode that was set through it', (t) => {
  roundTrip(project(t), ['ln README.md again', 'chmod 711 again'])
})

test('hard links that were deleted one after the other', (t) => {
  const box = project(t)
  box.sh('ln README.md again')
  roundTrip(box, ['rm again', 'rm README.md'])
})

test('writing through a symlink to a file outside', (t) => {
  const box = project(t)
  box.sh('ln -s ~/Documents/tax.txt tax')
  roundTrip(box, ['echo gone > tax'])
})

test('extended attributes', (t) => {
  const box = project(t)
  const python = (code) => box.run('sh', ['-c', 'exec python3 -c "import os; $0"', code])
  if (python(`os.setxattr('.env', 'user.tag', b'\\0red')`).status !== 0)
    return t.skip('needs python3, and a file system with extended attributes')
  box.turn(['rm .env'])
  expect(box, 0, ['undo', '--yes'])
  assert.equal(python(`print(os.getxattr('.env', 'user.tag'))`).stdout, "b'\\x00red'\n")
})

test('owner and group', { skip: !isRoot && 'only root may give a file away' }, (t) => {
  const box = project(t)
  box.sh('chown -R 1234:5678 data')
  box.turn(['rm -r data'])
  expect(box, 0, ['undo', '--yes'])
  assert.equal(box.sh('stat -c %u:%g data data/users.csv').stdout, '1234:5678\n1234:5678\n')
})

test('a pipe is neither read nor removed', (t) => {
  const box = project(t)
  box.sh('mkfifo src/pipe')
  roundTrip(box, ['./unknown-tool; rm src/app.js'])
  assert.ok(fs.statSync(box.path('src/pipe')).isFIFO())
})

for (const flag of ['--skip-conflicts', '--force']) {
  test(`nothing is written through a parent that became a symlink, with ${flag}`, (t) => {
    const box = project(t)
    box.turn(['rm notes/ideas.txt'])
    box.sh('rmdir notes && ln -s ~/Documents notes')
    const before = files(box)
    expect(box, 3, ['undo', '--yes'])
    assert.deepEqual(files(box), before)
    box.backstep(['undo', '--yes', flag])
    assert.deepEqual(fs.readdirSync(box.path('../../Documents')), ['tax.txt'])
  })
}

test('files in /dev/shm are saved like any others', {
  skip: !fs.existsSync('/dev/shm') && 'there is no /dev/shm',
}, (t) => {
  const box = new Sandbox(fs.mkdtempSync('/dev/shm/backstep-'))
  t.after(() => box.remove())
  box.write({ 'notes.txt': 'mine\n', '../sibling/keep.txt': 'next door\n' })
  roundTrip(box, [{ write: 'notes.txt', content: 'agent\n' }])
  roundTrip(box, ['rm notes.txt ../sibling/*'])
})

test('the store is private, and nothing is written to the project while capturing', (t) => {
  const box = project(t)
  const before = box.manifest('.', { mtime: true })
  box.turn(['./unknown-tool'])
  assert.deepEqual(box.manifest('.', { mtime: true }), before)
  for (const [name, entry] of Object.entries(box.manifest(box.store)))
    assert.match(entry, /^(folder 700|file 600 )/, name)
})
