// The manual against the product: its commands, links and paths, and its map of the code.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import api from 'backstep'
import { readJson } from '../scripts/support/run.js'
import { link } from './support/api.js'
import { json, project } from './support/project.js'
import { backstepBin, repository, sandbox } from './support/sandbox.js'

const at = (...names) => path.join(repository, ...names)
const read = (name) => fs.readFileSync(at(name), 'utf8')
const list = (folder) => fs.readdirSync(at(folder))
const all = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found)

const PAGES = ['README.md', ...list('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []))]
const FENCED = /^```.*\n[\s\S]*?^```/gm
const prose = (page) => read(page).replace(FENCED, '')
const blocks = (page, language) =>
  all(read(page), new RegExp(`^\`\`\`(?:${language})\\n([\\s\\S]*?)^\`\`\``, 'gm'))
const spans = (page) => all(prose(page), /`([^`]+)`/g).map((span) => span.replace(/\s+/g, ' '))

/** What `check(page)` finds wrong in any page. */
const faults = (check) => PAGES.flatMap((page) => check(page).map((fault) => `${page}: ${fault}`))

test('every command and flag that is shown exists', (t) => {
  const box = sandbox(t)
  const helps = new Map()
  const help = (words) => {
    if (!helps.has(`${words}`)) helps.set(`${words}`, box.backstep(['help', ...words]))
    return helps.get(`${words}`)
  }
  const isWrong = (command) => {
    const own = command.split(/ (?:--|#|\|) |[)'"]/)[0]
    const [name, verb] = own.split(/[ [\]]+/)
    if (!/^[a-z]/.test(name)) return false
    const hasVerb = /^[a-z]+$/.test(verb ?? '') && help([name]).stdout.includes('\nCommands:')
    const { status, stdout } = help(hasVerb ? [name, verb] : [name])
    const flags = name === 'claude' ? [] : all(own, /[ [](--?[a-z][a-z-]*)/g)
    return status !== 0 || flags.some((flag) => !new RegExp(` ${flag}[ ,\\n]`).test(`${stdout} --help `))
  }
  const { scripts } = readJson('package.json')
  const wrong = faults((page) => {
    const lines = [...spans(page), ...blocks(page, 'sh|console').flatMap((block) => block.split('\n'))]
    const commands = lines.flatMap((line) => all(line, /(?:^|\$ |\$\(|npx |tgz )backstep (.*)/g))
    // The command line's own tables leave the program's name out.
    const rows =
      page === 'docs/cli.md' ? all(prose(page).split('## Exit status')[0], /^\| (`[a-z].*?) \| [^`]/gm) : []
    commands.push(...rows.flatMap((row) => all(row, /`([^`]+)`/g)))
    const run = lines.flatMap((line) => all(line, /npm run ([\w:]+)/g))
    return [...commands.filter(isWrong), ...run.filter((name) => !scripts[name])]
  })
  assert.deepEqual(wrong, [])
  assert.ok(helps.size > 30)
})

test('links lead somewhere, and the files that are named exist', () => {
  const anchors = (page) =>
    all(prose(page), /^#+ (.*)/gm).map((title) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  const isBroken = (page, target) => {
    const [name, anchor] = target.split('#')
    const file = name ? path.join(path.dirname(page), name) : page
    return !fs.existsSync(at(file)) || (anchor && !anchors(file).includes(anchor))
  }
  const PATH = /(?<![\w/.-])((?:crates|js|scripts|tests|bench|examples|npm)\/[\w./-]*[\w/])(?![\w./-]*\*)/g
  const wrong = faults((page) => [
    ...all(prose(page), /\]\((?!https?:)([^)]+)\)/g).filter((target) => isBroken(page, target)),
    ...all([...spans(page), ...blocks(page, 'sh')].join('\n'), PATH).filter(
      (name) => !name.includes('NAME') && !fs.existsSync(at(name)),
    ),
  ])
  assert.deepEqual(wrong, [])
  assert.deepEqual(
    PAGES.slice(1).filter((page) => !read('README.md').includes(`(${page}`)),
    [],
  )
})

test('the architecture names every part, and dependencies point down', () => {
  const page = 'docs/architecture.md'
  const rows = blocks(page, '')[0]
    .trim()
    .split('\n')
    .map((row) => row.slice(0, 39).trim().split(/ +/))
  assert.deepEqual(rows.flat().sort(), list('crates').sort())
  const level = (name) => rows.findIndex((row) => row.includes(name))
  for (const name of list('crates')) {
    const [manifest] = read(`crates/${name}/Cargo.toml`).split('[dev-dependencies]')
    for (const used of all(manifest, /^backstep-(\w+)/gm))
      assert.ok(level(used) > level(name), `${name} uses ${used}`)
  }

  const folders = (folder) => list(folder).filter((name) => fs.statSync(at(folder, name)).isDirectory())
  const named = spans(page)
  const parts = ['crates/engine/src', 'js'].flatMap(folders).map((name) => `${name}/`)
  assert.deepEqual(
    parts.filter((part) => !named.includes(part)),
    [],
  )
  const sources = fs.readdirSync(at('crates'), { recursive: true })
  const isGone = (name) =>
    /^[\w/]+\.rs$/.test(name) && !sources.some((file) => `/crates/${file}`.endsWith(`/${name}`))
  assert.deepEqual(named.filter(isGone), [])
})

test('every function of the API is described', () => {
  const described = spans('docs/js-api.md').map((span) => span.split('(')[0])
  assert.deepEqual(
    Object.keys(api).filter((name) => !described.includes(name)),
    [],
  )
})

test('the examples that need no service or terminal run as they are written', (t) => {
  const box = project(t)
  box.write({ 'node_modules/a/index.js': '', '../../.config/app/settings': '' })
  fs.symlinkSync(backstepBin, path.join(box.root, 'backstep'))
  box.env.PATH = `${box.root}${path.delimiter}${box.env.PATH}`
  link(box)
  for (const code of blocks('docs/js-api.md', 'js')) {
    const { status, stderr } = box.run(process.execPath, ['--input-type=module', '--eval', code])
    assert.equal(status, 0, stderr)
  }

  box.sh('git add src')
  const [ID, OTHER] = [1, 2].map(() => json(box, ['snapshot']).id)
  const ran = []
  for (const page of ['agents', 'connect', 'mcp-setup', 'policy', 'terminal']) {
    for (const line of blocks(`docs/${page}.md`, 'sh').join('').split('\n')) {
      // The shells' own tests start these, and setup's has `doctor` with a client.
      if (!line.startsWith('backstep ') || /\| |--interactive|doctor|undo ID/.test(line)) continue
      const filled = line
        .replace(/ +#.*/, '')
        .replace(/\[?PATH\]?…?/, 'src/app.js')
        .replace('ID', ID)
        .replace('OTHER', OTHER)
      box.write({ 'src/app.js': `before ${line}\n` })
      ran.push(box.sh(filled.includes('restore') ? `${filled} --yes` : filled))
    }
  }
  assert.ok(ran.length > 15)
})
