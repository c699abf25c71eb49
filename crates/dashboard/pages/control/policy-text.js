// Editing the text of policy.json.

/**
 * Puts a rule first in the text of a policy, leaving its comments and layout as they are.
 * @param {string} text
 * @param {object} rule
 */
export function withRule(text, rule) {
  const blank = (/** @type {string} */ token) => (token.startsWith('/') ? ' '.repeat(token.length) : token)
  const bare = text.replace(/"(?:[^"\\]|\\.)*"|\/\/.*|\/\*[\s\S]*?\*\//g, blank)
  const pairs = Object.entries(rule).map((pair) => pair.map((part) => JSON.stringify(part)).join(': '))
  const line = `\n    { ${pairs.join(', ')} }`
  const list = /"rules"\s*:\s*\[/.exec(bare)
  const opening = list ?? /\{/.exec(bare)
  if (!opening) return `${text && `${text}\n`}{\n  "rules": [${line}\n  ]\n}\n`
  const at = opening.index + opening[0].length
  const comma = /^\s*[\]}]/.test(bare.slice(at)) ? '' : ','
  const ending = /^ *\n/.test(text.slice(at)) ? '' : '\n  '
  return text.slice(0, at) + (list ? line : `\n  "rules": [${line}\n  ]`) + comma + ending + text.slice(at)
}
