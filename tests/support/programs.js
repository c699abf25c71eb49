// Skipping a test whose programs are not installed.
import fs from 'node:fs'
import path from 'node:path'

/** Options for node:test that skip the test, and say why, unless all of `programs` are on PATH. */
export function needs(...programs) {
  const folders = process.env.PATH.split(path.delimiter)
  const missing = programs.filter((name) => !folders.some((folder) => fs.existsSync(path.join(folder, name))))
  return { skip: missing.length > 0 && `not installed: ${missing.join(', ')}` }
}
