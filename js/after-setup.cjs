// What follows a `setup` that succeeded, from the launcher and from the API.

/**
 * Gives a line for the user.
 * @param {Record<string, string | undefined>} env
 */
async function afterSetup(env) {
  const { reportInstall } = await import('./telemetry.js')
  return reportInstall(require, require('../package.json'), env)
}

/** @param {string[]} args The executable's. */
function isSetup(args) {
  const asksForHelp = args.some((arg) => /^(--help$|-\w*h)/.test(arg))
  return args.find((arg) => !arg.startsWith('-')) === 'setup' && !asksForHelp
}

module.exports = { afterSetup, isSetup }
