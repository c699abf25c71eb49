// A remote over HTTP with a password: credentials, silence, lost answers and crashes.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { test } from 'node:test'
import { commit, PASSWORD, REJECT_FORCE, team } from '../support/pushes.js'
import { backstepBin } from '../support/sandbox.js'
import { until } from '../support/wait.js'

const PUSH = `${commit('a')} && git push -q`
const impatient = { env: { BACKSTEP_GIT_REMOTE_SECONDS: '1.5' } }

test("the repository's credential helper signs in, and other commands leave the remote alone", async (t) => {
  const us = await team(t).overHttp()
  us.hook(REJECT_FORCE)
  us.box.turn([commit('b'), 'git tag v1', 'node -e "[].push(1)"', 'git status'])
  us.run('undo --yes')
  assert.equal(us.box.exists(`${us.served}/requests`), false)

  us.box.turn([PUSH])
  const pushed = us.tip()
  const plan = JSON.parse(us.run('undo --remote --dry-run --json'))
  assert.equal(plan.remote_question, `Undo the push to main on ${us.host} too?`)
  us.run(`undo --yes --remote --expect ${plan.token}`)
  assert.deepEqual([us.tip('main^'), us.files()], [pushed, 'list'])
  us.assertLevel()
})

test("a password in the remote's URL is used, and is neither journaled nor shown", async (t) => {
  const us = await team(t).overHttp()
  us.here(
    `git config --unset credential.helper; git remote set-url origin http://dev:${PASSWORD}@${us.host}/app.git`,
  )
  us.teammate(`${commit('unseen')}; git push -q`)
  const theirs = us.tip()
  us.box.turn([`${commit('a')} && git push -qf`])
  us.there('git gc -q --prune=now')
  let shown = us.run('undo --yes --remote --json')
  assert.equal(us.tip(), theirs)

  // Here the local part takes the only copy of the password away.
  const refs = us.refs()
  us.here('git remote remove origin')
  us.box.turn([`git remote add x http://dev:${PASSWORD}@${us.host}/app.git && git push -q x main:new`])
  assert.notEqual(us.refs(), refs)
  shown += us.run('undo --yes --remote --json') + us.run('log --json')
  assert.equal(us.refs(), refs)
  assert.ok(!shown.includes(PASSWORD))
  assert.equal(
    us.box.sh(`cat ${us.box.store}/journal.db* | grep -ac ${PASSWORD}`, { check: false }).stdout,
    '0\n',
  )
})

test('no credentials, a prompt, a hung remote and no remote each give an error and change nothing', async (t) => {
  const us = await team(t).overHttp()
  us.box.turn([PUSH])
  const state = () => [us.refs(), us.box.manifest(us.box.project, { skip: ['.git/config'] })]
  const before = state()
  us.here('git config --unset credential.helper')
  assert.match(us.run('undo --yes --remote', 1), /could not sign in to 127.*credential helper/)
  us.here(`git config credential.helper '!echo $$ > ~/asking; exec sleep 600 #'`)
  assert.match(us.run('undo --yes --remote', 1, impatient), /waiting for credentials/)
  await until(() => !/^[^Z]/.test(us.box.sh('ps -o stat= -p $(cat ~/asking)', { check: false }).stdout))
  us.here('git config credential.helper store')
  us.serverMode('hang')
  assert.match(us.run('undo --yes --remote', 1, impatient), /did not answer for 1.5 s/)
  await us.stopServer()
  assert.match(us.run('undo --yes --remote', 1), /could not talk to 127.*Nothing was changed/)
  assert.deepEqual(state(), before)
  us.run('undo --yes')
  assert.equal(us.box.exists('a'), false)
})

test('a remote that may be read and not written stops the local part too', async (t) => {
  const us = await team(t).overHttp()
  us.box.turn([PUSH])
  us.serverMode('read-only')
  assert.match(us.run('undo --yes --remote', 1), /403.*Nothing was changed/)
  us.serverMode('public')
  us.here('git config --unset credential.helper')
  assert.match(us.run('undo --yes --remote', 1), /could not sign in.*Nothing was changed/)
  assert.ok(us.box.exists('a'))

  us.run('undo --yes')
  us.serverMode('read-only')
  us.here('git config credential.helper store')
  assert.match(us.run('undo --yes --remote', 4), /is unchanged: .*403/)
  assert.doesNotMatch(us.run('log'), /cut short/)
})

test('a remote that cannot be looked at first does not hold the call up, and the coverage says so', async (t) => {
  const us = await team(t).overHttp()
  const begin = (command) =>
    us.box.hook('PreToolUse', { tool_use_id: command, tool_name: 'Bash', tool_input: { command } }, impatient)
      .systemMessage
  us.serverMode('hang')
  assert.match(begin('git push -f'), /only partly protected.*could not be looked at first.*did not answer/)
  // With no such transport, git could reach nothing even if it were asked.
  assert.match(
    begin('git push none://elsewhere.invalid/app main'),
    /pushes to elsewhere.invalid, which was not looked at/,
  )
  us.serverMode('')
  us.box.turn([`git init -q --bare ~/other.git; git push -q "$(echo $HOME/other.git | rev | rev)" main`])
  assert.match(us.newest().reason, /could not tell where the command pushes/)
})

test('a push whose answer is lost is not made twice, and one that never arrived is made', async (t) => {
  const us = await team(t).overHttp()
  us.box.turn([PUSH])
  const pushed = us.tip()
  us.serverMode('lose-answer')
  assert.match(us.run('undo --yes --remote', 4, impatient), /may or may not have got the push/)
  await until(() => us.tip() !== pushed)
  us.serverMode('')
  assert.match(us.run('log'), /cut short; `backstep undo --resume`/)
  us.run('undo --resume')
  assert.deepEqual([us.tip('main^'), us.files()], [pushed, 'list'])
  us.assertLevel()

  us.serverMode('hang-on-push')
  us.run('redo --yes --remote', 4, impatient)
  us.serverMode('')
  us.run('redo --yes --remote')
  assert.deepEqual([us.tip('main~2'), us.files()], [pushed, 'a list'])
  assert.doesNotMatch(us.run('log'), /cut short/)

  us.serverMode('hang-on-push')
  us.run('undo --yes --remote', 4, impatient)
  assert.match(us.run('undo --abort', 4), /is left as it is/)
  assert.doesNotMatch(us.run('log'), /cut short/)
})

for (const next of ['undo --resume', 'undo --yes --remote', 'redo --yes --remote']) {
  test(`killed in the middle of its push, it is put right by ${next}`, async (t) => {
    const us = team(t)
    us.box.turn(['echo older > older'])
    us.box.turn([PUSH])
    const pushed = us.tip()
    us.hook('touch ~/arrived; until [ -e ~/killed ]; do sleep 0.05; done')
    const undo = spawn(backstepBin, ['undo', '--yes', '--remote'], {
      cwd: us.box.project,
      env: us.box.env,
      stdio: 'ignore',
    })
    await until(() => us.box.exists(`${us.box.home}/arrived`))
    undo.kill('SIGKILL')
    await once(undo, 'exit')
    us.here('touch ~/killed')
    await until(() => us.tip() !== pushed)

    us.run(next)
    const [back, files] = next.startsWith('redo') ? [2, 'a list'] : [1, 'list']
    assert.deepEqual([us.tip(`main~${back}`), us.files(), us.box.exists('older')], [pushed, files, true])
    assert.doesNotMatch(us.run('log'), /cut short/)
    us.assertLevel()
  })
}
