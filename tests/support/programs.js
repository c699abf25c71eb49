// Skipping a test whose programs are not installed.
import { isInstalled } from '../../scripts/support/run.js'

/** Options for node:test that skip the test, and say why, unless all of `programs` are on PATH. */
export function needs(...programs) {
  const missing = programs.filter((name) => !isInstalled(name))
  return { skip: missing.length > 0 && `not installed: ${missing.join(', ')}` }
}
