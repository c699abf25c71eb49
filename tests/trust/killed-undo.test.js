// An undo or redo is killed at each of its steps. The store checks clean, and resume or abort finishes the job.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { atEveryPoint, crashing, isLong } from '../support/crash.js'
import { psql, withPostgres } from '../support/postgres.js'
import { expect, files, json, project } from '../support/project.js'
import { tracker } from '../support/tracker.js'

const FILE_WORK = 'rm -r data; echo agent > .env; echo new > made.txt; echo more >> notes/ideas.txt'
const GIT_WORK = 'git stash drop -q; git branch -qD side; git commit -qam agent'

function scene(t) {
  const box = project(t)
  box.sh(`echo 1 >> README.md; git stash -q -- README.md; echo 2 >> README.md; git stash -q -- README.md
    git branch side; ln notes/ideas.txt notes/twin.txt`)
  return box
}

const local = (box) => ({
  files: files(box),
  git: box.sh(`git for-each-ref; git stash list; git ls-files -s; git fsck --no-dangling
    find .git -name '*.lock' -o -name '.backstep*'`).stdout,
})

/** Gives whether the command had taken effect, in whole or once resumed. */
function recover(box, way, newest) {
  expect(box, 0, ['check', '--content'])
  const isUnfinished = /cut short/.test(expect(box, 0, ['status']))
  if (!isUnfinished) return { isDone: lastRevert(box) !== newest, said: '' }
  const { status, stdout, stderr } = box.backstep(['undo', way])
  // An answer that died with the process cannot be known, and the call must not be made again.
  assert.equal(status, /may or may not/.test(stdout + stderr) ? 4 : 0, stdout + stderr)
  expect(box, 0, ['check', '--content'])
  return { isDone: way === '--resume', said: stdout + stderr }
}

const lastRevert = (box) => json(box, ['log', '-n', '5']).find(({ kind }) => /^(un|re)do$/.test(kind))?.id

for (const [verb, way] of [
  ['undo', '--resume'],
  ['undo', '--abort'],
  ['redo', '--resume'],
  ['redo', '--abort'],
]) {
  // The undo that spans everything, below, takes the same steps.
  const skip = crashing.skip || (!isLong && `${verb} ${way}` !== 'redo --abort' && 'in `npm run test:long`')
  test(`${verb} of files and git, then ${way}`, { skip }, async (t) => {
    const box = scene(t)
    await atEveryPoint(t, { kinds: ['journal', 'file', 'git'], stride: 20 }, (kill) => {
      const before = local(box)
      box.turn([FILE_WORK, GIT_WORK])
      const after = local(box)
      if (verb === 'redo') expect(box, 0, ['undo', '--yes'])
      const newest = lastRevert(box)
      kill(box, [verb, '--yes'])
      const isUndone = recover(box, way, newest).isDone === (verb === 'undo')
      assert.deepEqual(local(box), isUndone ? before : after)
      if (!isUndone) expect(box, 0, ['undo', '--yes'])
      assert.deepEqual(local(box), before)
    })
  })
}

for (const way of ['--resume', '--abort']) {
  const skip = crashing.skip || (!isLong && 'in `npm run test:long`')
  test(`undo ${way} is killed in turn`, { skip }, async (t) => {
    const box = scene(t)
    await atEveryPoint(t, { kinds: ['journal', 'file'] }, (kill) => {
      const before = local(box)
      box.turn([FILE_WORK, GIT_WORK])
      const after = local(box)
      killUndoAmongItsFiles(box)
      kill(box, ['undo', way])
      recover(box, way)
      assert.deepEqual(local(box), way === '--resume' ? before : after)
      if (way === '--abort') expect(box, 0, ['undo', '--yes'])
      assert.deepEqual(local(box), before)
    })
  })
}

function killUndoAmongItsFiles(box) {
  const at = (point, args) => box.backstep(args, { env: { BACKSTEP_TEST_CRASH: `${point}:${process.pid}` } })
  const points = at(0, ['undo', '--yes']).stderr.match(/crash point: .*/g)
  expect(box, 0, ['redo', '--yes'])
  at(
    points.findLastIndex((name) => name.includes('file: before its rename')),
    ['undo', '--yes'],
  )
  assert.match(expect(box, 0, ['status']), /cut short/)
}

withPostgres((start) => {
  for (const way of ['--resume', '--abort']) {
    const skip = crashing.skip || (!isLong && way === '--abort' && 'in `npm run test:long`')
    test(`an undo of files, git, Postgres and a remote call, then ${way}`, { skip }, async (t) => {
      const box = scene(t)
      const [{ sql }, issues] = [await start(t, { box }), tracker(box)]
      const client = await issues.connect()
      const rows = 'SELECT (SELECT count(*) FROM events), json_agg(o ORDER BY id)::jsonb FROM orders o'
      const state = () => ({ ...local(box), rows: sql(rows) })
      const title = () => issues.state().issues[1].title
      const kinds = ['journal', 'pack', 'database', 'file', 'git', 'remote call']
      await atEveryPoint(t, { kinds, stride: 20 }, async (kill) => {
        const [before, newest] = [state(), lastRevert(box)]
        // Rows without a key would show a step that was taken twice.
        box.turn([FILE_WORK, GIT_WORK, psql('DELETE FROM events; UPDATE orders SET total = 0')])
        await client.call('update_issue', { number: 1, title: 'agent' })
        const [after, calls] = [state(), issues.writes('update_issue').length]
        kill(box, ['undo', '--last', '2', '--yes'])
        const { isDone, said } = recover(box, way, newest)
        assert.deepEqual(state(), isDone ? before : after)
        const opposites = issues
          .writes('update_issue')
          .slice(calls)
          .filter(({ args }) => args.title === 'first')
        assert.ok(opposites.length <= 1, 'the opposite call was repeated')
        const isUnknown = /may or may not/.test(said)
        if (!isUnknown) assert.equal(title(), isDone ? 'first' : 'agent')
        if (isUnknown) box.backstep(['undo', '--last', '2', '--yes', '--force'])
        else if (!isDone) expect(box, 0, ['undo', '--last', '2', '--yes'])
        assert.deepEqual([state(), title()], [before, 'first'])
      })
    })
  }
})
