// The watcher only ever spares work. Whatever it may have missed is found by looking.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { test } from 'node:test'
import { needs } from '../support/programs.js'
import { beginCall, configure, expect, files, json, project } from '../support/project.js'
import { until } from '../support/wait.js'
import { freezeKeeper, fullScanBecause, watchedProject, watching } from '../support/watcher.js'

/** Runs `script` as a call that names no path, checks the undo, and gives why its last scan was a full one. */
function undoOpaque(box, script, { meanwhile = () => {} } = {}) {
  const before = files(box)
  box.hook('UserPromptSubmit', { prompt: 'go' })
  const end = beginCall(box, './tool', { id: script })
  const finish = meanwhile()
  box.sh(script)
  finish?.()
  end()
  const reason = fullScanBecause(box)
  assert.notDeepEqual(files(box), before)
  expect(box, 0, ['undo', '--yes'])
  assert.deepEqual(files(box), before)
  return reason
}

test('every kind of change is seen without a full scan', watching, (t) => {
  const box = watchedProject(t)
  for (const script of [
    'echo more >> src/lib/util.js',
    'touch -r src/app.js ../time; sed s/line/LINE/ src/app.js > ../new; cat ../new > src/app.js; touch -r ../time src/app.js; rm ../new ../time',
    'chmod 700 src/lib; chmod 600 notes/ideas.txt',
    'mkdir -p new/a/b/c && echo deep > new/a/b/c/file',
    'mv src lib && echo moved >> lib/lib/util.js',
    'mv src tmp && mv notes src && mv tmp notes && echo swapped >> src/ideas.txt',
    'mv src/lib ../out && echo away >> ../out/util.js && mv ../out src/lib',
    'rm -r src && mkdir -p src/lib && echo other > src/lib/util.js',
    'git add -A && git commit -qm all && git rm -q README.md',
  ]) {
    assert.equal(undoOpaque(box, script), null, script)
  }
})

test('a write through a memory map is seen', { skip: watching.skip || needs('python3').skip }, (t) => {
  const program = `import mmap; f = open("src/lib/util.js", "r+b"); mmap.mmap(f.fileno(), 0)[:6] = b"EXPORT"`
  assert.equal(undoOpaque(watchedProject(t), `python3 -c '${program}'`), null)
})

test('a write through a hard link is seen under both names', watching, (t) => {
  const box = watchedProject(t)
  undoOpaque(box, 'ln src/lib/util.js notes/twin && echo more >> notes/twin')
  box.sh('ln notes/ideas.txt ../outside && touch notes/ideas.txt')
  assert.equal(undoOpaque(box, 'echo more >> ../outside; touch mark'), null)
})

test('after an overflow everything is scanned', watching, (t) => {
  const queue = Number(fs.readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'))
  if (queue > 200_000) return t.skip(`a queue of ${queue} events takes too long to fill`)
  const box = watchedProject(t)
  const flood = `for i in $(seq ${queue >> 1}); do : >> README.md; : >> .env; : >> .gitignore; done`
  const script = `${flood}; echo late >> src/lib/util.js`
  assert.match(undoOpaque(box, script, { meanwhile: () => freezeKeeper(box) }), /watch is new/)
  assert.equal(undoOpaque(box, 'rm src/app.js'), null)
})

test('a keeper that does not answer is not waited for', watching, (t) => {
  const box = watchedProject(t)
  freezeKeeper(box)
  assert.match(undoOpaque(box, 'rm src/lib/util.js'), /does not answer/)
})

test('nor is it asked again about each protected folder', watching, (t) => {
  const protect = [1, 2, 3, 4, 5, 6].map((at) => `~/folder-${at}`)
  const box = watchedProject(t, { protect })
  box.sh(`mkdir ${protect.join(' ')}`)
  for (const _ of [1, 2]) box.turn(['./tool; true'])
  freezeKeeper(box)
  box.write({ fresh: 'not seen yet\n' })
  undoOpaque(box, 'rm fresh')
})

test('with too few watches everything is scanned, and status says why', watching, (t) => {
  const box = project(t)
  configure(box, { watch_min_files: 0, watch_max_folders: 3 })
  assert.match(undoOpaque(box, 'rm src/lib/util.js'), /more than 3 folders/)
  assert.match(expect(box, 0, ['status']), /watch_max_folders/)
})

test('a project that is replaced by a copy is scanned afresh', watching, (t) => {
  const box = watchedProject(t)
  box.sh('cd ..; cp -a app copy; rm -rf app; mv copy app; echo mine >> app/src/lib/util.js')
  undoOpaque(box, 'rm src/lib/util.js')
})

const unseenEdit = 'ln src/lib/util.js ../twin; echo mine >> ../twin; rm ../twin'

test('a periodic scan finds what no event tells of', watching, async (t) => {
  const box = watchedProject(t)
  const [snapshot] = json(box, ['log'])
  box.sh(unseenEdit)
  configure(box, { watch_min_files: 0, full_scan_seconds: 0.001 })
  box.hook('UserPromptSubmit', { prompt: 'go' })
  await until(() => fullScanBecause(box) === 'a full scan was due')
  configure(box, { watch_min_files: 0 })
  assert.match(expect(box, 0, ['diff', snapshot.id]), /\+mine/)
})

test('what a command is known to destroy is looked at whatever the watcher says', watching, (t) => {
  const box = watchedProject(t)
  box.sh(unseenEdit)
  const before = files(box)
  box.turn(['rm -r src'])
  expect(box, 0, ['undo', '--yes'])
  assert.deepEqual(files(box), before)
})

test('a protected folder is watched like the project', watching, (t) => {
  const box = watchedProject(t, { protect: ['~/Documents'] })
  assert.equal(undoOpaque(box, 'rm ~/Documents/tax.txt; mkdir ~/Documents/new'), null)
})
