// Local git state, end to end: real git does the damage, and real git judges what an undo leaves.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { describe, test } from 'node:test'
import { sandbox } from './support/sandbox.js'

const CONFLICT = 3
const DONE_IN_PART = 4

// Two formats that share no code get every test. The others get those whose names say that the format matters.
const FORMATS = {
  plain: {},
  'SHA-256 reftable': { init: '--object-format=sha256 --ref-format=reftable' },
  reftable: { init: '--ref-format=reftable', only: /redoes.*(gc|reflogs|HEAD|stash entry)|turns/ },
  'SHA-256': { init: '--object-format=sha256', only: /redoes.*(gc|reflogs|HEAD|stash entry)|turns|pruned/ },
  'packed, split index v4': {
    tune: 'git gc -q; git update-index --index-version 4 --split-index',
    only: /stag|index|reset --hard|objects|gc|bookkeeping/,
  },
  sparse: {
    tune: 'git sparse-checkout set --sparse-index src',
    only: /stag|index|reset --hard|redoes.*(merge|worktree)/,
  },
}

// `git save TEXT [FILE]` commits a line, and `git scrub` destroys all that no ref keeps alive.
const GITCONFIG = `
[init]
defaultBranch = main
[protocol "file"]
allow = always
[gc]
auto = 0
[alias]
save = "!f() { echo $1 >> \${2:-$1} && git add \${2:-$1} && git commit -qm $1; }; f"
scrub = !git reflog expire --expire=now --all && git gc -q --prune=now
`
// With a sparse index, git takes the trees of what is staged for missing until something has written them.
const FSCK = `fsck() {
  said=$(git fsck --no-dangling 2>/dev/null) ||
    { git config index.sparse >/dev/null && test -n "$said" && ! grep -qv '^missing tree' <<<"$said"; }
}; fsck`
const IS = 'is() { test "$1" = "$2" || { echo "got: $1" >&2; false; }; }'
const TOPIC = 'git switch -qc topic; git save topic; git switch -q main'
const RIVAL = 'git switch -qc rival; git save theirs README; git switch -q main; git save ours README'
const STASHES = 'for n in 1 2 3; do echo $n >> README; git stash push -qm "stash $n"; done'
const PARTLY_STAGED = 'echo staged >> README; git add README; echo unstaged >> README'
const UPSTREAM = 'git init -q $INIT ~/up; (cd ~/up; git save one; git save two; git save three)'
const SUBMODULE = `${UPSTREAM}; git submodule -q add ~/up src/lib; git commit -qm lib`
const WORKTREE = 'git worktree add -q ../tree'

// What the agent does, and what was there before. `keeps` marks what a redo does not destroy again.
const UNDONE = {
  'a commit': { setup: PARTLY_STAGED, agent: ['git commit -qam mine'] },
  'reset --hard': { setup: PARTLY_STAGED, agent: ['git reset -q --hard HEAD~'] },
  'several commands': { agent: ['git switch -qc work', 'echo x > new; git add new', 'git commit -qm new'] },
  'a detached HEAD': { agent: ['git switch -q --detach HEAD~'] },
  'leaving a detached HEAD': {
    setup: 'git switch -q --detach; git save loose',
    agent: ['git switch -q main'],
  },
  'a renamed branch': { agent: ['git branch -m main main/old'] },
  'a deleted branch and tag, then gc': {
    setup: `${TOPIC}; git tag -am release v1 topic`,
    agent: ['git branch -qD topic; git tag -d v1', 'git scrub'],
  },
  'a branch whose name is not UTF-8': {
    setup: "git branch $'caf\\xe9'",
    agent: ["git branch -qD $'caf\\xe9'"],
  },
  'a stash': { setup: `${STASHES}; ${PARTLY_STAGED}; echo new > new`, agent: ['git stash -qu'] },
  'a dropped stash entry': { setup: STASHES, agent: ["git stash drop -q 'stash@{1}'"] },
  'a cleared stash, then gc': { setup: STASHES, agent: ['git stash clear; git scrub'] },
  'expired reflogs and pruned objects': {
    setup: `${STASHES}; git save lost; git reset -q --hard HEAD~`,
    agent: ['git scrub'],
  },
  'flags in the index': {
    setup:
      'echo new > new; git add -N new; git update-index --assume-unchanged README; git add --chmod=+x src',
    agent: ['rm .git/index; git reset -q'],
  },
  'an aborted merge': { setup: `${RIVAL}; git merge -q rival || true`, agent: ['git merge --abort'] },
  'an aborted cherry-pick': {
    setup: `${RIVAL}; git cherry-pick rival || true`,
    agent: ['git cherry-pick --abort; git branch -qD rival; git scrub'],
  },
  'a rebase left unfinished': { setup: RIVAL, agent: ['git rebase -q rival || true'] },
  'a removed remote': {
    setup: `${UPSTREAM}; git remote add up ~/up; git fetch -q up; git remote set-head up main`,
    agent: ['git remote remove up'],
  },
  'a shallow fetch': {
    setup: UPSTREAM,
    agent: ['git fetch -q --depth 1 file://$HOME/up main:theirs; git switch -q theirs'],
    ignore: ['state'],
  },
  'hooks and excludes': {
    setup: 'echo "exit 0" > .git/hooks/pre-push; chmod +x .git/hooks/pre-push',
    agent: ['rm -rf .git/hooks; echo "*" >> .git/info/exclude'],
  },
  'rm -rf .git': { setup: `${STASHES}; ${PARTLY_STAGED}`, agent: ['rm -rf .git'] },
  'an emptied .git': { agent: ['rm -rf .git/*'] },
  'rm -rf .git/objects': { agent: ['rm -rf .git/objects'] },
  'an emptied objects folder': { agent: ['rm -rf .git/objects/*'], keeps: true },
  'truncated objects': {
    agent: ['chmod -R u+w .git/objects; find .git/objects -type f | xargs truncate -s 5'],
  },
  'garbage in HEAD': { agent: ['echo garbage > .git/HEAD'] },
  'garbage in the index and config': { agent: ['echo garbage > .git/index; echo [ > .git/config'] },
  'a new repository in one command': {
    setup: TOPIC,
    agent: ['rm -rf .git; git init -q $INIT; git add .; git commit -qm fresh'],
  },
  'a new repository of another format, over several commands': {
    setup: TOPIC,
    agent: ['git branch -qD topic', 'rm -rf .git', 'git init -q $OTHER', 'git add .; git commit -qm fresh'],
  },
  'a nested repository': { agent: ['git init -q $INIT inner', 'cd inner; git save one'], look: ['inner'] },
  'a deleted bare repository': {
    setup: 'git clone -q --bare . src/copy.git',
    agent: ['git -C src/copy.git branch -m main other', 'rm -rf src/copy.git'],
    look: ['src/copy.git'],
  },
  'an added submodule': { setup: UPSTREAM, agent: ['git submodule -q add ~/up src/lib'], look: ['src/lib'] },
  'a reset in a submodule': {
    setup: `${SUBMODULE}; (cd src/lib; git save mine)`,
    agent: ['cd src/lib; git reset -q --hard HEAD~2; git scrub'],
    look: ['src/lib'],
  },
  'a removed submodule': {
    setup: SUBMODULE,
    agent: ['git submodule -q deinit -f src/lib; git rm -q src/lib; rm -rf .git/modules'],
    look: ['src/lib'],
  },
  'an added worktree': { agent: ['git worktree add -q src/tree'], look: ['src/tree'] },
  'a removed worktree': {
    setup: `git worktree add -q src/tree; (cd src/tree; git save one; ${PARTLY_STAGED})`,
    agent: ['git worktree remove -f src/tree; git branch -qD tree; git scrub'],
    look: ['src/tree'],
  },
  'work in a linked worktree': {
    setup: `${WORKTREE}; cd ../tree; ${PARTLY_STAGED}`,
    agent: ['git switch -qc other; git commit -qam other'],
    cwd: '../tree',
    look: ['../tree'],
  },
}

// The person acts `later`, and the undo must give a world in which only the person acted.
const MERGED = {
  'git status': { setup: PARTLY_STAGED, agent: ['git add README'], later: 'touch src/a; git status' },
  'another branch and tag': {
    setup: TOPIC,
    agent: ['git branch -qD topic'],
    later: 'git branch b; git tag t',
  },
  'a commit': { setup: TOPIC, agent: ['git branch -qD topic'], later: 'git save mine' },
  'gc of a deleted branch': { setup: TOPIC, agent: ['git branch -qD topic'], later: 'git scrub' },
  'gc of what was staged': { setup: PARTLY_STAGED, agent: ['git reset -q'], later: 'git scrub' },
  'a stash': {
    setup: STASHES,
    agent: ["git stash drop -q 'stash@{1}'"],
    later: 'echo mine >> src/a; git stash push -qm mine',
  },
  'another staged path': {
    setup: `${PARTLY_STAGED}; echo new > new; git add -N new`,
    agent: ['git reset -q; git rm -q --cached --sparse docs/b'],
    later: 'echo mine >> src/a; git add src/a',
  },
  'a commit of what the agent staged': {
    setup: 'echo more >> README',
    agent: ['git add README; git tag agent'],
    later: 'git commit -qam mine',
  },
  'another config key': {
    setup: 'git remote add up ~/up',
    agent: ['git remote remove up; git config core.editor ed'],
    later: 'git config core.pager cat; git config user.name me',
  },
  'putting a branch back by hand': {
    setup: `${TOPIC}; git tag kept topic`,
    agent: ['git branch -qD topic'],
    later: 'git branch -f topic kept',
  },
  'a branch in a repository made again': {
    agent: ['mv .git "$TMPDIR/git"', 'mv "$TMPDIR/git" .git; git tag agent'],
    later: 'git branch mine',
  },
}

// `skipped` and `forced` are scripts that succeed on what each flag should leave.
const CONFLICTS = {
  'a commit on top': {
    agent: ['git save agent README; git tag agent'],
    later: 'git save mine',
    names: /branch main/,
    skipped: 'is "$(git log -1 --format=%s)$(git tag)" mine; git diff --cached --quiet',
    forced: 'is "$(git log -1 --format=%s)" second; is "$(git status -s)" "A  mine"',
  },
  'a checkout of the new branch': {
    agent: ['git branch agent'],
    later: 'git switch -q agent',
    names: /branch agent.*checked out/s,
    skipped: 'git rev-parse -q --verify HEAD',
    forced: 'git rev-parse -q --verify HEAD',
  },
  'a worktree on the new branch': {
    agent: ['git branch tree'],
    later: WORKTREE,
    names: /branch tree.*checked out/s,
    forced: 'git -C ../tree rev-parse -q --verify HEAD',
  },
  'deleting the branch that HEAD left': {
    agent: ['git switch -qc agent'],
    later: 'git branch -qD main',
    names: /branch main is gone/,
    forced: 'is "$(git branch --show-current)" agent; git rev-parse -q --verify HEAD',
  },
  'a branch in the way': {
    setup: TOPIC,
    agent: ['git branch -qD topic'],
    later: 'git branch topic/mine',
    names: /clashes with branch topic\/mine/,
    forced: 'git rev-parse -q --verify topic/mine',
  },
  'staging the same path': {
    setup: 'echo one >> README',
    agent: ['git add README'],
    later: 'echo two >> README; git add README',
    names: /staged README/,
    skipped: 'is "$(git status -s)" "M  README"',
    forced: 'is "$(git status -s)" " M README"',
  },
  'setting the same key': {
    agent: ['git config a.b agent; git config a.c agent'],
    later: 'git config a.b mine',
    names: /config a\.b/,
    skipped: 'is "$(git config --get-regexp "^a\\.")" "a.b mine"',
    forced: 'is "$(git config --get-regexp "^a\\.")" ""',
  },
  'a commit after an aborted merge': {
    setup: `${RIVAL}; git merge -q rival || true`,
    agent: ['git merge --abort'],
    later: 'git save mine',
    names: /unfinished merge/,
    skipped: 'test ! -e .git/MERGE_HEAD',
  },
  'work in a repository that the agent created': {
    agent: ['git init -q $INIT src/inner'],
    later: 'cd src/inner; git commit -q --allow-empty -m mine',
    names: /worked in since/,
    skipped: 'is "$(git -C src/inner log --format=%s)" mine',
    forced: 'test ! -e src/inner',
  },
  'work in a repository that replaced the deleted one': {
    agent: ['rm -rf .git'],
    later: 'git init -q $OTHER; git add .; git commit -qm mine',
    names: /worked in since/,
    forced: 'is "$(git log -1 --format=%s)" second',
  },
}

const BOOKKEEPING = [
  'git update-index --really-refresh --force-write-index',
  'git pack-refs --all',
  // The scene's dates are old enough for a plain gc to expire its reflogs, which is a loss.
  'git -c gc.reflogExpire=never -c gc.reflogExpireUnreachable=never gc -q',
  'git hash-object -w --stdin <<<x',
]

const FACTS = {
  head: 'git symbolic-ref -q HEAD; git rev-parse HEAD',
  refs: "git for-each-ref --format='%(refname) %(objectname) %(symref)' | cat -v",
  index: 'git ls-files --stage -v',
  status: 'git status --porcelain=v2',
  stash: "git stash list --date=raw --format='%gd %H %gs'",
  config: 'git config --local --list | sort',
  worktrees: 'git worktree list --porcelain',
  state: `for name in MERGE_HEAD CHERRY_PICK_HEAD REBASE_HEAD; do git rev-parse -q --verify $name; done
    cd "$(git rev-parse --git-dir)" && { ls -d rebase-* shallow hooks/*; cat info/exclude; }`,
  // A missing reflog object fails this too.
  fsck: `${FSCK}; echo $?`,
}

/** A project with two commits, in one of `FORMATS`, and the ways to act on it and look at it. */
function scene(t, format, { setup = '', cwd = '.', look = [], ignore = [] } = {}) {
  const box = sandbox(t)
  const { init = '', tune = '' } = FORMATS[format]
  box.write({
    [`${box.home}/.gitconfig`]: GITCONFIG,
    README: 'readme\n',
    'src/a': 'a\n',
    'docs/b': 'b\n',
    'docs/deep/c': 'c\n',
  })
  Object.assign(box.env, {
    INIT: init,
    OTHER: init ? '' : FORMATS['SHA-256 reftable'].init,
    GIT_AUTHOR_DATE: '1700000000 -0830',
    GIT_COMMITTER_DATE: '1700000000 -0830',
  })
  box.sh(`git init -q $INIT; git add .; git commit -qm first; git save second README\n${tune}\n${setup}`)

  const ask = (folder, script) =>
    box.sh(script, { cwd: folder, check: false, env: { GIT_OPTIONAL_LOCKS: '0' } })
  const factsOf = (folder) => {
    const names = Object.keys(FACTS).filter((name) => !ignore.includes(name))
    const { stdout } = ask(folder, names.map((name) => `(${FACTS[name]}); printf '\\0'`).join('\n'))
    const answers = stdout.replaceAll(box.root, '').split('\0')
    return Object.fromEntries(names.map((name, at) => [name, answers[at]]))
  }
  return {
    box,
    state: () =>
      Object.fromEntries(['.', ...look].map((folder) => [folder, box.exists(folder) && factsOf(folder)])),
    reflog: () => ask('.', "git log -g --all --date=raw --format='%gD %H %gs' | cat -v").stdout.split('\n'),
    agent(commands) {
      const { mock } = t.mock.method(box, 'sh')
      box.turn(
        commands.map((command) => `set -e; ${command}`),
        { cwd },
      )
      // A turn goes on past a failed command, and the test would then prove nothing.
      for (const { result } of mock.calls) assert.equal(result.status, 0, result.stderr)
      mock.restore()
    },
    backstep(args, status = 0, env = {}) {
      const done = box.backstep([...args, '--yes'], { cwd, env })
      assert.equal(done.status, status, `${args.join(' ')}:\n${done.stdout}${done.stderr}`)
      return done.stdout + done.stderr
    },
  }
}

for (const format of Object.keys(FORMATS)) {
  const inFormat = (name, body) => (FORMATS[format].only?.test(name) ?? true) && test(name, body)
  describe(`git, ${format}`, () => {
    for (const [name, example] of Object.entries(UNDONE)) {
      inFormat(`undoes and redoes ${name}`, (t) => {
        const { agent, backstep, reflog, state } = scene(t, format, example)
        const [before, logged] = [state(), reflog()]
        assert.equal(before['.'].fsck, '0\n')
        agent(example.agent)
        const after = state()
        assert.notDeepEqual(after, before)

        backstep(['undo'])
        assert.deepEqual(state(), before)
        const kept = reflog()
        assert.deepEqual(
          logged.filter((line) => !kept.includes(line)),
          [],
        )
        if (example.keeps) return
        backstep(['redo'])
        assert.deepEqual(state(), after)
        backstep(['undo'])
        assert.deepEqual(state(), before)
      })
    }

    for (const [name, example] of Object.entries(MERGED)) {
      inFormat(`keeps a person's later work: ${name}`, (t) => {
        const alone = scene(t, format, example)
        alone.box.sh(example.later)
        const { agent, backstep, box, state } = scene(t, format, example)
        agent(example.agent)
        box.sh(example.later)
        backstep(['undo'])
        assert.deepEqual(state(), alone.state())
      })
    }

    for (const [name, example] of Object.entries(CONFLICTS)) {
      for (const [flag, check] of [
        ['--skip-conflicts', example.skipped],
        ['--force', example.forced],
      ].filter(([, check]) => check)) {
        inFormat(`stops at ${name}, until ${flag}`, (t) => {
          const { agent, backstep, box } = scene(t, format, example)
          agent(example.agent)
          box.sh(example.later)
          const untouched = box.manifest()
          assert.match(backstep(['undo'], CONFLICT), example.names)
          assert.deepEqual(box.manifest(), untouched)

          const { status, stdout, stderr } = box.backstep(['undo', '--yes', flag])
          assert.ok([0, DONE_IN_PART].includes(status), stdout + stderr)
          box.sh(`${IS}; ${check}; ${FSCK}`)
        })
      }
    }

    inFormat('walks back and forth over several turns', (t) => {
      const { agent, backstep, state } = scene(t, format, { setup: `${TOPIC}; ${PARTLY_STAGED}` })
      const states = [state()]
      for (const turn of [
        'git stash -q',
        'git merge -q topic; git branch -qd topic',
        'rm -rf .git',
        'git init -q',
      ]) {
        agent([turn])
        states.push(state())
      }
      let at = states.length - 1
      for (const step of [-1, -1, -1, -1, 1, 1, -1, 1, 1, 1]) {
        backstep([step < 0 ? 'undo' : 'redo'])
        at += step
        assert.deepEqual(state(), states[at], `at turn ${at}`)
      }
    })

    inFormat('restores the index byte for byte', (t) => {
      const { agent, backstep, box } = scene(t, format, { setup: PARTLY_STAGED })
      const bytes = fs.readFileSync(box.path('.git/index'))
      agent(['git add README'])
      box.sh('touch src/a; git status')
      backstep(['undo'])
      assert.deepEqual(fs.readFileSync(box.path('.git/index')), bytes)
    })

    inFormat('does not take bookkeeping for a change', (t) => {
      const { agent, backstep, state } = scene(t, format, { setup: TOPIC })
      const before = state()
      agent(['git branch -qD topic'])
      agent(BOOKKEEPING)
      backstep(['undo'])
      assert.deepEqual(state(), before)
    })

    inFormat("runs no hook and ignores the caller's GIT_DIR", (t) => {
      const { agent, backstep, box, state } = scene(t, format, { setup: TOPIC })
      box.sh('git init -q ~/other')
      const [before, other] = [state(), box.manifest(`${box.home}/other`)]
      agent(['git branch -qD topic'])
      const hook = box.path('.git/hooks/reference-transaction')
      fs.writeFileSync(hook, '#!/bin/sh\nexit 1\n', { mode: 0o755 })
      backstep(['undo'], 0, { GIT_DIR: `${box.home}/other/.git`, GIT_NAMESPACE: 'elsewhere' })
      fs.rmSync(hook)
      assert.deepEqual([state(), box.manifest(`${box.home}/other`)], [before, other])
    })

    inFormat('restores a staged file whose blob has been pruned', (t) => {
      const { backstep, box } = scene(t, format, { setup: PARTLY_STAGED })
      const { id } = JSON.parse(box.backstep(['snapshot', '--json']).stdout)
      box.sh('git reset -q --hard; git scrub')
      backstep(['restore', id, 'README', '--staged'])
      assert.equal(box.read('README'), 'readme\nsecond\nstaged\n')
    })
  })
}

test('brings back Git LFS contents, and never removes them', (t) => {
  const setup = 'mkdir -p .git/lfs/objects/ab/cd; echo old > .git/lfs/objects/ab/cd/abcd'
  const { agent, backstep, box } = scene(t, 'plain', { setup })
  agent(['rm -r .git/lfs/objects/ab; echo new > .git/lfs/objects/ef'])
  backstep(['undo'])
  assert.equal(box.read('.git/lfs/objects/ab/cd/abcd') + box.read('.git/lfs/objects/ef'), 'old\nnew\n')
})

test('leaves a ref that git has locked, and finishes on a second try', (t) => {
  const { agent, backstep, box, state } = scene(t, 'plain')
  const before = state()
  agent(['git commit -q --allow-empty -m agent'])
  box.write({ '.git/refs/heads/main.lock': '' })
  assert.match(backstep(['undo'], DONE_IN_PART), /main\.lock/)
  fs.rmSync(box.path('.git/refs/heads/main.lock'))
  backstep(['undo'])
  assert.deepEqual(state(), before)
})
