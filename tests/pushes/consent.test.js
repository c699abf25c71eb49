// Who may say yes to the remote part: a person at the undo key, a terminal, an MCP client or the JS API, and no agent.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js'
import { plan, redo, undo } from 'backstep'
import { bash, reply, scene } from '../support/claude-scene.js'
import { connect, textOf } from '../support/mcp.js'
import { commit, Team, team } from '../support/pushes.js'
import { backstepBin, repository } from '../support/sandbox.js'
import { inTerminal, Terminal } from '../support/terminal.js'

const PUSH = `${commit('a')} && git push -q`

test('the real client asks about the push by itself, and takes both answers', inTerminal, async (t) => {
  const script = {
    'ship it': [bash(PUSH), reply('Shipped.')],
    'take it back yourself': [bash('sneak 2> ../refusal'), reply('Tried.')],
  }
  const { box, client } = await scene(t, { script })
  const us = await new Team(box).overHttp()
  fs.writeFileSync(path.join(box.root, 'bin/sneak'), `#!/bin/sh\n${backstepBin} undo --yes --remote\n`, {
    mode: 0o755,
  })
  const [first, work] = [us.files(), us.here('git status --porcelain')]
  const terminal = await client.open()
  await client.ask('ship it', /Shipped/)
  const pushed = us.tip()

  terminal.press('C-z')
  await client.choose('Undo')
  await terminal.see(new RegExp(`Undo the push to main on ${us.host} too\\?`))
  await client.choose('No, leave the remote as it is')
  await terminal.see(/1 commit behind it[\s\S]*Undid this here, and not on the remote/)
  assert.deepEqual([us.tip(), box.exists('a')], [pushed, false])

  await client.say('/backstep redo')
  await client.choose('Redo')
  await terminal.see(/Redid/)
  terminal.press('C-z')
  await client.choose('Undo')
  await client.choose('Yes, undo the push')
  await terminal.see(/Undid this\. /)
  assert.deepEqual([us.tip('main^'), us.files(), us.here('git status --porcelain')], [pushed, first, work])
  us.assertLevel()

  await client.say('/backstep redo')
  await client.choose('Redo')
  await client.choose('Yes, redo the push')
  await terminal.see(/reapplies 1 commit[\s\S]*Redid this\. /)
  const redone = us.tip()
  assert.equal(us.tip('main~2'), pushed)

  await client.ask('take it back yourself', /Tried/)
  assert.match(box.read('../refusal'), /only a person can agree/)
  assert.equal(us.tip(), redone)
})

test(
  'a terminal asks twice, says that it would force, and Enter leaves the remote',
  inTerminal,
  async (t) => {
    const us = team(t)
    us.teammate(`${commit('unseen')}; git push -q`)
    const theirs = us.tip()
    us.box.turn([`${commit('a')} && git push -qf`])
    const [forced, { run }] = [us.tip(), us.newest()]
    const terminal = new Terminal(us.box, { columns: 250 })
    terminal.enter(`${backstepBin} undo; echo "status $?"`)
    await terminal.see(/Undo this\? \[Y\/n\]/)
    terminal.press('Enter')
    await terminal.see(/Undo the push to main on .* by a forced update\? \[y\/N\]/)
    terminal.press('Enter')
    await terminal.see(/left as it is[\s\S]*--remote` undoes the push too.*\nstatus 0/)
    assert.deepEqual([us.tip(), us.box.exists('a')], [forced, false])

    terminal.enter(`clear; ${backstepBin} undo ${run}; echo "ended $?"`)
    await terminal.see(/^(?![\s\S]*status)[\s\S]*forced update\? \[y\/N\]/)
    terminal.enter('y')
    await terminal.see(/ended 0/)
    assert.equal(us.tip(), theirs)
  },
)

test("in an agent's command, the remote part is put to the person", (t) => {
  const { box } = team(t)
  box.write({ 'back.sh': 'npx backstep redo -y --remote\n' })
  const answer = (command) =>
    box.hook('PreToolUse', { tool_use_id: command, tool_name: 'Bash', tool_input: { command } })
      .hookSpecificOutput
  for (const command of [
    'backstep undo --yes --remote',
    'sh back.sh',
    'backstep undo --force --remote -y',
    `node -e "require('backstep').undo({ remote: true })"`,
  ]) {
    assert.equal(answer(command)?.permissionDecision, 'ask', command)
    assert.match(answer(command).permissionDecisionReason, /change a git remote/)
  }
  assert.equal(answer('backstep undo --yes'), undefined)
  assert.equal(answer('backstep undo --remote --dry-run'), undefined)
})

test('a command that the person has allowed goes ahead', (t) => {
  const us = team(t)
  us.box.turn([PUSH])
  us.box.turn([`${backstepBin} undo ${us.newest().run} --yes --remote`], { env: { CLAUDECODE: '1' } })
  assert.equal(us.files(), 'list')
})

test("the JS API takes `remote`, except from an agent's script", async (t) => {
  const us = team(t)
  const here = { cwd: us.box.project, env: us.box.env }
  us.box.turn([PUSH])
  const [pushed, { run }] = [us.tip(), us.newest()]
  us.box.write({
    '../back.cjs': `require(${JSON.stringify(repository)}).undo({ id: '${run}', remote: true })`,
  })
  us.box.turn(['node ../back.cjs 2> ../refusal'])
  assert.match(us.box.read('../refusal'), /only a person can agree/)

  const steps = (report) => report.pushes.map(({ remote, ref, step }) => `${remote} ${ref} ${step}`).join()
  assert.equal(steps(await plan({ ...here, id: run, remote: true })), 'origin refs/heads/main revert')
  assert.equal(steps(await undo({ ...here, id: run })), 'origin refs/heads/main left')
  await assert.rejects(undo({ ...here, remote: true, paths: ['a'] }), /taken back whole/)
  assert.equal(us.tip(), pushed)
  assert.equal((await undo({ ...here, id: run, remote: true })).outcome, 'done')
  assert.equal(us.files(), 'list')
  await redo({ ...here, remote: true })
  assert.equal(us.files(), 'a list')
})

test('`backstep mcp` changes a remote only when the person ticks the box', async (t) => {
  const us = team(t)
  us.box.turn([PUSH])
  const [pushed, { run }] = [us.tip(), us.newest()]
  const questions = []
  const ask = async (remote, ticks) => {
    const answer = ({ params }) => {
      questions.push(params.message)
      return { action: 'accept', content: { undo: ticks } }
    }
    const prepare = (client) => client.setRequestHandler(ElicitRequestSchema, answer)
    const asking = ticks === undefined ? {} : { capabilities: { elicitation: {} }, prepare }
    const client = await connect(us.box, [backstepBin, 'mcp'], asking)
    return textOf(await client.callTool({ name: 'undo', arguments: { id: run, remote } }))
  }
  assert.match(await ask(true), /it changes a git remote.*backstep undo \S+ --remote/)
  assert.match(await ask(true, false), /did not agree/)
  assert.match(questions[0], /Undo the push to main on .*app\.git too\?/)
  assert.match(await ask(false, true), /Git remotes stay as they are/)
  assert.deepEqual([us.tip(), us.box.exists('a')], [pushed, false])
  assert.match(await ask(true, true), /Done/)
  assert.equal(us.files(), 'list')
})
