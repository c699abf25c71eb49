// Undoing an ordinary push: one revert commit, other people's commits, and the local branch afterwards.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { needs } from '../support/programs.js'
import { commit, PROTECT_MAIN, REJECT_FORCE, team } from '../support/pushes.js'

const PUSH = `${commit('a')} && git push -q`

test('commits and a merge become one fast-forward commit, which can be redone and undone again', (t) => {
  const us = team(t, 'echo mine >> list; echo staged > s; git add s; echo loose > u')
  us.hook(REJECT_FORCE)
  const work = () =>
    us.here('git status --porcelain; git diff; git diff --cached; git stash list; git worktree list | wc -l')
  const before = work()
  us.box.turn([
    `git stash -q; git switch -qc side && ${commit('b')} && git switch -q main && ${commit('a')}
     git merge -q --no-ff side -m merge; git stash pop -q --index`,
    'git push -q',
  ])
  const pushed = us.tip()
  assert.deepEqual([us.newest().coverage, us.newest().counts.pushes, us.files()], ['full', 1, 'a b list'])
  assert.match(us.run('log'), /push +branch main on origin/)

  const repository = us.box.manifest()
  assert.match(us.run('undo --remote --dry-run'), /branch main on origin .* reverts 3 commits/)
  assert.deepEqual([us.box.manifest(), us.tip()], [repository, pushed])
  us.run('undo --yes --remote')
  assert.deepEqual([us.there('git log -1 --format=%P'), us.files(), work()], [pushed, 'list', before])
  us.assertLevel()
  assert.equal(us.teammate('ls'), 'list')

  us.run('redo --yes --remote')
  assert.deepEqual([us.tip('main~2'), us.files(), us.box.read('b')], [pushed, 'a b list', 'b\n'])
  us.assertLevel()
  us.run('undo --yes --remote')
  assert.deepEqual([us.tip('main~3'), us.files(), work()], [pushed, 'list', before])
  us.assertLevel()
  assert.match(us.run('undo --yes --remote', 1), /Nothing to undo/)
})

test('one pushed run after another is undone and redone', (t) => {
  const us = team(t)
  us.box.turn([PUSH])
  us.box.turn([`${commit('b')} && git push -q`])
  for (const [verb, files] of [
    ['undo', 'a list'],
    ['undo', 'list'],
    ['redo', 'a list'],
    ['redo', 'a b list'],
  ]) {
    us.run(`${verb} --yes --remote`)
    assert.deepEqual([us.files(), us.here('echo $(ls); git status --porcelain')], [files, files])
    us.assertLevel()
  }
})

test("the commit has the user's identity and signature", needs('ssh-keygen'), (t) => {
  const us = team(t)
  us.box.turn([PUSH])
  for (const name of Object.keys(us.box.env).filter((name) => /^GIT_(AUTHOR|COMMITTER)/.test(name)))
    delete us.box.env[name]
  us.here(`git config user.name Robin; git config --global user.email robin@example.invalid
    git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true`)
  const pushed = us.tip()
  assert.match(us.run('undo --yes --remote', 4), /is unchanged: the commit could not be made/)
  assert.equal(us.tip(), pushed)

  us.here(
    `ssh-keygen -q -t ed25519 -N '' -f ~/key; echo "robin@example.invalid $(cat ~/key.pub)" > ~/signers`,
  )
  us.run('undo --yes --remote')
  assert.equal(
    us.there(`git -c gpg.ssh.allowedSignersFile=$HOME/signers log -1 --format='%an %ce %G? %s'`),
    'Robin robin@example.invalid G Revert "add a"',
  )
})

test("a teammate's commits stay, whether they came between the pushes or after them", (t) => {
  const us = team(t, 'echo loose > u')
  us.hide('meanwhile', `cd ${us.clone} && git pull -q && ${commit('between')} && git push -q`)
  us.box.turn([
    'sed -i 2s/.*/agent/ list && git commit -qam edit && git push -q',
    `${commit('a')} && meanwhile && git pull -q --no-rebase && git push -q`,
  ])
  us.teammate('sed -i 19s/.*/theirs/ list; git commit -qam later; git push -q')
  const theirTip = us.tip()
  us.here('git fetch -q')
  assert.match(us.run('undo --yes --remote'), /Your main is \d commits behind it/)
  assert.deepEqual([us.tip('main^'), us.files()], [theirTip, 'between list'])
  assert.equal(us.there(`git show main:list | sed -n '2p;19p'`), '2\ntheirs')
  us.here('git pull -q --ff-only')
  assert.equal(us.here('git status --porcelain'), '?? u')
  us.assertLevel()
})

test('a pull is no conflict, before an undo or before a redo', (t) => {
  const us = team(t)
  us.box.turn([`git rm -q list && ${PUSH}`])
  us.teammate(`${commit('theirs')}; git push -q`)
  us.here('git pull -q; echo mine >> theirs')
  us.run('undo --yes --remote')
  assert.deepEqual([us.files(), us.here('git status --porcelain')], ['list theirs', 'M theirs'])
  us.assertLevel()
  us.run('redo --yes --remote')
  assert.deepEqual([us.files(), us.here('git status --porcelain')], ['a theirs', 'M theirs'])
  us.assertLevel()
})

test('a branch that has pulled some of the newer commits can pull the rest', (t) => {
  const us = team(t)
  us.box.turn(['sed -i 2s/.*/agent/ list && git commit -qam edit && git push -q'])
  us.teammate(`${commit('one')}; git push -q`)
  us.here('git pull -q')
  us.teammate(`${commit('two')}; git push -q`)
  us.run('undo --yes --remote')
  assert.equal(us.here('git pull -q; git status --porcelain; sed -n 2p list'), '2')
  us.assertLevel()
})

test("a branch with the user's own commit on top can be pushed, in a linked worktree too", (t) => {
  const us = team(t, 'git switch -qc other; git worktree add -q ~/side main')
  const cwd = `${us.box.home}/side`
  us.box.turn([PUSH], { cwd })
  us.box.sh(`${commit('mine')}; echo loose >> list`, { cwd })
  us.run('undo --yes --remote --skip-conflicts', 4, { cwd })
  assert.equal(us.files(), 'list')
  assert.equal(us.box.sh('git push -q; git status --porcelain', { cwd }).stdout, ' M list\n')
  assert.equal(us.files(), 'list mine')
})

test('a remote that was renamed since is followed, whatever encoding the log is set to', (t) => {
  const us = team(t)
  us.box.turn([`${commit('é')} && git push -q`])
  us.here('git remote rename origin up; git config i18n.commitEncoding ISO-8859-1')
  us.run('undo --yes --remote')
  assert.deepEqual(
    [
      us.there('git log -1 --format=%s%e'),
      us.here('git for-each-ref --format="%(refname)" refs/remotes/origin'),
    ],
    ['Revert "add é"', ''],
  )
  us.assertLevel()
})

test('several remotes get the very same commit', (t) => {
  const us = team(t, 'git clone -q --bare . ~/b.git; git remote add b ~/b.git')
  us.box.turn([`${PUSH} && git push -q b main`])
  // Two commits that are made within a second would be the same anyway.
  us.hide(
    'git',
    `export GIT_COMMITTER_DATE="@$((1700000000 + $$)) +0000"; exec ${us.here('command -v git')} "$@"`,
  )
  us.run('undo --yes --remote')
  assert.deepEqual([us.files(), us.here('git -C ~/b.git rev-parse main')], ['list', us.tip()])
  us.assertLevel()
})

for (const [name, later, reason] of [
  ['a clash', `${commit('a', 'theirs')}; git push -q`, /newer commits that clash with this, in a/],
  ['a rewritten branch', 'git commit -q --amend -m other; git push -qf', /has been rewritten since/],
]) {
  test(`${name} stops it, with the remote untouched`, (t) => {
    const us = team(t)
    us.box.turn([PUSH])
    us.teammate(later)
    const refs = us.refs()
    assert.match(us.run('undo --yes --remote', 3), reason)
    assert.match(us.run('undo --yes --remote --force', 1), /never overrides work on a remote/)
    assert.ok(us.box.exists('a'))
    assert.match(us.run('undo --yes --remote --skip-conflicts', 4), reason)
    assert.deepEqual([us.refs(), us.box.exists('a')], [refs, false])
  })
}

test('--yes alone leaves the remote and says how the two differ; the rest can follow later', (t) => {
  const us = team(t)
  us.box.turn(['echo older > older'])
  us.box.turn([PUSH])
  const [refs, { run }] = [us.refs(), us.newest()]
  const said = us.run('undo --yes')
  assert.match(said, /branch main on origin .* keeps what was pushed[\s\S]*main is 1 commit behind it/)
  assert.ok(said.includes(`backstep undo ${run} --remote`), said)
  assert.deepEqual(
    [us.refs(), us.box.exists('a'), us.here('git rev-parse origin/main')],
    [refs, false, us.tip()],
  )

  us.here(commit('mine'))
  us.run('undo --yes --remote')
  assert.deepEqual([us.files(), us.box.exists('older')], ['list', true])
  us.here('git push -q')
  assert.equal(us.files(), 'list mine')
})

test('a redo leaves the remote too, until it is asked for', (t) => {
  const us = team(t)
  us.box.turn([PUSH])
  us.run('undo --yes --remote')
  assert.match(us.run('redo --yes'), /stays as the undo left it/)
  assert.deepEqual([us.files(), us.box.exists('a')], ['list', true])
  us.run('redo --yes --remote')
  assert.equal(us.files(), 'a list')
  us.assertLevel()
})

test("commits that the push only took along stay in the user's branch", (t) => {
  const us = team(t)
  us.box.turn([commit('earlier')])
  us.box.turn(['git push -q'])
  assert.match(us.run('undo --yes --remote'), /still there, as one commit that is not pushed/)
  us.here('git pull -q --ff-only')
  assert.deepEqual(
    [us.files(), us.here('git status -sb'), us.box.exists('earlier')],
    ['list', '## main...origin/main [ahead 1]', true],
  )
  us.run('redo --yes --remote')
  us.assertLevel()
  us.run('undo --yes --remote')
  us.run('undo --yes')
  assert.equal(us.box.exists('earlier'), false)
})

test('a protected branch gets the revert on a new branch, once, and a redo takes that away', (t) => {
  const us = team(t)
  us.box.turn([PUSH])
  us.hook(PROTECT_MAIN)
  const [pushed, refs] = [us.tip(), us.refs()]
  const said = us.run('undo --yes --remote', 4)
  assert.match(said, /main is protected/)
  const [, branch] = said.match(/Open a pull request from (\S+) into main/)
  assert.deepEqual([us.tip(), us.tip(`${branch}^`), us.files(branch)], [pushed, pushed, 'list'])
  assert.ok(us.run('undo --yes --remote', 4).includes(branch))
  assert.equal(us.refs().split('\n').length, 2)

  us.run('redo --yes --remote')
  assert.equal(us.refs(), refs)
  us.assertLevel()
})

test('a SHA-256 repository with reftable, pushed from a linked worktree', (t) => {
  const box = team(t).box
  box.sh(`git init -q -b main --object-format=sha256 --ref-format=reftable ~/new; cd ~/new; ${commit('list')}
    git init -q --bare --object-format=sha256 ~/new.git; git remote add origin ../new.git; git push -q origin main main:side
    git worktree add -q ~/side side`)
  const cwd = `${box.home}/side`
  box.turn([PUSH], { cwd })
  const done = box.backstep(['undo', '--yes', '--remote'], { cwd })
  assert.equal(done.status, 0, done.stdout + done.stderr)
  assert.equal(
    box.sh('git status -sb; git -C ~/new.git log -1 --format=%s side', { cwd }).stdout,
    '## side...origin/side\nRevert "add a"\n',
  )
})
