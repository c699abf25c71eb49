// Calling the JS API inside a sandbox.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import api from 'backstep'
import { repository, sandbox } from './sandbox.js'

/** A sandbox with a few files, and the options that keep a call inside it. */
export function project(t) {
  const box = sandbox(t)
  box.write({ 'a.txt': 'one\n', 'src/b.txt': 'two\n', '.env': 'API_KEY=hunter2hunter2\n' })
  return { box, here: { cwd: box.project, env: box.env } }
}

/** Lets programs in the sandbox import the package by name. */
export function link(box) {
  fs.mkdirSync(path.join(box.root, 'node_modules'))
  fs.symlinkSync(repository, path.join(box.root, 'node_modules/backstep'))
}

/** Checks each `[function, result]` against its declared type. A field too many, or too few, does not compile. */
export function assertTyped(box, results) {
  const names = Object.keys(api).map((name) => `${name}: 0`)
  const source = [
    `import * as api from 'backstep'`,
    `export const names: Record<Exclude<keyof typeof api, 'default'>, 0> = { ${names} }`,
    ...results.map(
      ([name, result], at) =>
        `export const r${at}: Awaited<ReturnType<typeof api.${name}>> = ${JSON.stringify(result, null, 1)}`,
    ),
    '// @ts-expect-error',
    'api.undo({ dryrun: true })',
  ].join('\n')
  link(box)
  box.write({ 'check.mts': source, 'check.cts': source })
  const flags = ['--noEmit', '--strict', '--module', 'node16', 'check.mts', 'check.cts']
  const { status, stdout } = box.run(path.join(repository, 'node_modules/.bin/tsc'), flags)
  assert.deepEqual({ status, stdout }, { status: 0, stdout: '' })
}
