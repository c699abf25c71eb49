// Adding a rule with one condition, without writing JSON.
import { h } from '../lib/dom.js'
import { button, select } from '../lib/parts.js'

const EXAMPLES = {
  path: 'migrations/**',
  table: 'public.users',
  command: 'git push *',
  tool: 'send_*',
  server: 'stripe',
  agent: 'claude-code',
}

/** @param {string[]} words */
const options = (words) => words.map((word) => /** @type {[string, string]} */ ([word, word]))

/** @param {(rule: object) => Promise<void>} add */
export function ruleForm(add) {
  const value = h('input', {
    'aria-label': 'Pattern',
    placeholder: EXAMPLES.path,
    required: true,
    spellcheck: 'false',
  })
  const decision = select('Decision', options(['ask', 'deny', 'allow']), 'ask', () => {})
  const field = select('Condition', options(Object.keys(EXAMPLES)), 'path', (name) => {
    value.placeholder = EXAMPLES[/** @type {keyof typeof EXAMPLES} */ (name)]
  })
  const submit = button(
    'Add as first rule',
    () => value.reportValidity() && add({ decision: decision.value, [field.value]: value.value.trim() }),
  )
  value.addEventListener('keydown', (event) => event.key === 'Enter' && submit.click())
  return h('div', 'rule-form', decision, field, value, submit)
}
